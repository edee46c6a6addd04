"""Transfer functions for volumes, which files hold as XML or as a pickle in hexadecimal."""

from __future__ import annotations

import pickletools
from dataclasses import dataclass, replace
from typing import Any
from xml.etree import ElementTree

from ..calls import Call, ModuleError
from ..kinds import Kind, Port
from .toolkit import bare, checked, data_of, vtk

_NUMBERS = ("FLOAT", "BINFLOAT", "INT", "BININT", "BININT1", "BININT2", "LONG")
_TEXTS = ("STRING", "SHORT_BINSTRING", "BINSTRING", "UNICODE")


@dataclass(frozen=True)
class TransferFunction:
    """Each point is a position from 0 to 1 in `span`, an opacity, and red, green and blue."""

    points: tuple[tuple[float, ...], ...] = ((0, 0, 0, 0, 0), (1, 0, 0, 0, 0))
    span: tuple[float, float] = (0.0, 1.0)

    def get_vtk_transfer_functions(self) -> tuple[Any, Any]:
        opacities, colours = vtk.vtkPiecewiseFunction(), vtk.vtkColorTransferFunction()
        low, high = self.span
        for position, opacity, *colour in self.points:
            opacities.AddPoint(low + position * (high - low), opacity)
            colours.AddRGBPoint(low + position * (high - low), *colour)
        return opacities, colours

    def set_on_vtk_volume_property(self, volume_property: Any) -> None:
        opacities, colours = self.get_vtk_transfer_functions()
        volume_property.SetScalarOpacity(opacities)
        volume_property.SetColor(colours)


def read(value: TransferFunction | str) -> TransferFunction:
    """ValueError if the text is no transfer function."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if not text:
        return TransferFunction()
    try:
        return _from_xml(text) if text.startswith("<") else _from_pickle(bytes.fromhex(text))
    except (ElementTree.ParseError, KeyError, IndexError, ValueError) as error:
        raise ValueError("this is not a transfer function, as XML or as a pickle") from error


def _from_xml(text: str) -> TransferFunction:
    if "<!" in text or (root := ElementTree.fromstring(text)).tag != "transfer_function":
        raise ValueError(text)
    points = (
        (point.attrib["scalar"], point.get("opacity", 1), *(point[0].get(c, 0) for c in "RGB"))
        for point in root.iter("point")
    )
    span = float(root.get("min_range", 0)), float(root.get("max_range", 1))
    return TransferFunction(tuple(sorted(tuple(map(float, point)) for point in points)), span)


def _from_pickle(data: bytes) -> TransferFunction:
    """Nothing is unpickled: the numbers are read off its instructions, under each attribute's name.

    A colour that several points share is stored once and then fetched by its number.
    """
    attributes: dict[str, list[float]] = {}
    numbers: list[float] = []
    colours: dict[Any, list[float]] = {}
    for code, argument, _ in pickletools.genops(data):
        if code.name in _TEXTS:
            numbers = attributes.setdefault(str(argument), [])
        elif code.name in _NUMBERS:
            numbers.append(float(argument or 0))
        elif code.name.endswith("PUT"):
            colours[argument] = numbers[-3:]
        elif code.name.endswith("GET"):
            numbers += colours[argument]
    flat = attributes["_pts"]
    if len(flat) % 5:
        raise ValueError(flat)
    points = sorted(tuple(flat[start : start + 5]) for start in range(0, len(flat), 5))
    return TransferFunction(
        tuple(points), (attributes["_min_range"][0], attributes["_max_range"][0])
    )


def _given(call: Call, port: str) -> TransferFunction:
    try:
        return read(call.get(port))
    except ValueError as error:
        raise ModuleError(call, f"the port {port} has a bad value: {error}") from error


def _constant(call: Call) -> None:
    call.set("value", _given(call, "value"))


def _scale(call: Call) -> None:
    call.keep = False
    with checked(call):
        if call.has("Input"):
            span = data_of(bare(call.get("Input"))).GetScalarRange()
        elif call.has("Dataset"):
            span = bare(call.get("Dataset")).GetScalarRange()
        else:
            span = call.get("Range")
    function = replace(_given(call, "TransferFunction"), span=span)
    opacities, colours = function.get_vtk_transfer_functions()
    call.set("TransferFunction", function)
    call.set("vtkPiecewiseFunction", opacities)
    call.set("vtkPicewiseFunction", opacities)
    call.set("vtkColorTransferFunction", colours)


_FUNCTION = Port("TransferFunction")
KINDS = (
    Kind("TransferFunction", _constant, {"value": _FUNCTION}, {"value": _FUNCTION}),
    Kind(
        "vtkScaledTransferFunction",
        _scale,
        {
            "Input": Port("vtkAlgorithmOutput"),
            "Dataset": Port("vtkDataSet"),
            "Range": Port("Float,Float"),
            "TransferFunction": _FUNCTION,
        },
        {
            "TransferFunction": _FUNCTION,
            "vtkPiecewiseFunction": Port("vtkPiecewiseFunction"),
            "vtkPicewiseFunction": Port("vtkPiecewiseFunction"),  # As the old package spelt it.
            "vtkColorTransferFunction": Port("vtkColorTransferFunction"),
        },
        doc="Stretches a transfer function over the range of some data.",
    ),
)
