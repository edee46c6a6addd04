"""The modules that offer the getters of a data set, or of its parts, as output ports."""

from __future__ import annotations

import functools

from ..calls import Call
from ..kinds import Kind, Port
from . import methods
from .toolkit import bare, checked, data_of, vtk

_DATA_SET = "Bounds ScalarRange Length Center NumberOfPoints NumberOfCells PointData CellData"
_INSPECTED = {
    "vtkDataSet": _DATA_SET,
    "vtkPolyData": f"{_DATA_SET} Verts Lines Polys Strips Points NumberOfVerts NumberOfLines "
    "NumberOfPolys NumberOfStrips",
    "vtkDataSetAttributes": "Scalars Vectors Normals TCoords Tensors GlobalIds PedigreeIds",
    "vtkDataArray": "MaxNorm Range",
}


def _inspect(listed: list[str], call: Call) -> None:
    call.keep = False
    with checked(call):
        if call.has("SetInputConnection0"):
            inspected = data_of(bare(call.get("SetInputConnection0")))
        else:
            inspected = bare(call.get("SetInput"))
        for port in {*listed, *call.wanted}:
            if methods.getter(type(inspected), port):
                call.set(port, methods.get(inspected, port))


def _inspector(name: str, getters: str) -> Kind:
    typed = functools.partial(methods.output_port, getattr(vtk, name))
    listed = [f"Get{getter}" for getter in getters.split()]
    return Kind(
        f"{name}Inspector",
        functools.partial(_inspect, listed),
        {"SetInput": Port(name), "SetInputConnection0": Port("vtkAlgorithmOutput")},
        {port: typed(port) or Port() for port in listed},
        other_outputs=typed,
        doc=f"Facts about a {name}.",
    )


KINDS = tuple(_inspector(name, getters) for name, getters in _INSPECTED.items())
