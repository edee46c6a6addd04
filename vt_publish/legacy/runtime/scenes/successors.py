"""Removed classes and methods of VTK whose work takes more than a new name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .toolkit import kept_alive, vtk

_UNLIMITED = 1e12


class vtkPLOT3DReader(vtk.vtkMultiBlockPLOT3DReader):  # type: ignore[misc]
    """Gives the first grid, where its successor gives a collection."""

    def GetOutput(self) -> Any:
        return _first_grid(self)

    def GetOutputPort(self, index: int = 0) -> Any:
        return _port_for(_first_grid(self))


def _first_grid(reader: Any) -> Any:
    reader.Update()
    return reader.GetOutputDataObject(0).GetBlock(0)


def _port_for(data: Any) -> Any:
    producer = vtk.vtkTrivialProducer()
    producer.SetOutput(data)
    return kept_alive(producer.GetOutputPort(), producer)


class vtkStreamLine(vtk.vtkStreamTracer):  # type: ignore[misc]
    """Traces for a span of time, where its successor traces for a distance."""

    duration = 100.0
    speed_scalars = False

    def __init__(self) -> None:
        self.SetMaximumPropagation(_UNLIMITED)
        self.SetInitialIntegrationStep(0.2)
        self.AddObserver("EndEvent", _finish_streamlines)

    def SetMaximumPropagationTime(self, duration: float) -> None:
        self.duration = duration

    def SetSpeedScalars(self, wanted: bool) -> None:
        self.speed_scalars = wanted

    def SpeedScalarsOn(self) -> None:
        self.speed_scalars = True

    def SpeedScalarsOff(self) -> None:
        self.speed_scalars = False

    def SetIntegrationStepLength(self, cells: float) -> None:
        self.SetInitialIntegrationStep(cells)

    def SetIntegrationDirectionToIntegrateBothDirections(self) -> None:
        self.SetIntegrationDirectionToBoth()

    def _implied(self, *arguments: Any) -> None:
        """Each step of the integration gives a point, and the vorticity is always there."""

    SetStepLength = SetSavePointInterval = SetNumberOfThreads = SetEpsilon = _implied
    SetVorticity = VorticityOn = VorticityOff = _implied


def _finish_streamlines(tracer: Any, event: str) -> None:
    output = tracer.GetOutputDataObject(0)
    points = output.GetPointData()
    times = points.GetArray("IntegrationTime")
    if times is None:
        return
    lines, ids = vtk.vtkCellArray(), vtk.vtkIdList()
    for line in range(output.GetNumberOfLines()):
        output.GetLines().GetCellAtId(line, ids)
        along = map(ids.GetId, range(ids.GetNumberOfIds()))
        kept = [point for point in along if abs(times.GetValue(point)) <= tracer.duration]
        lines.InsertNextCell(len(kept), kept)
    output.SetLines(lines)
    output.DeleteCells()  # Only the index of them.
    if tracer.speed_scalars:
        norm = vtk.vtkVectorNorm()
        norm.SetInputData(copy_of(output))
        norm.Update()
        points.SetScalars(norm.GetOutput().GetPointData().GetScalars())


def copy_of(original: Any) -> Any:
    copy = original.NewInstance()
    copy.DeepCopy(original)
    return copy


class vtkVolumeRayCastCompositeFunction(vtk.vtkObject):  # type: ignore[misc]
    """Mappers now do the work of these functions themselves."""

    blend_mode = vtk.vtkVolumeMapper.COMPOSITE_BLEND
    iso_value: float | None = None

    def _implied(self, *arguments: Any) -> None:
        pass

    SetCompositeMethod = SetMaximizeMethod = _implied
    SetCompositeMethodToInterpolateFirst = SetCompositeMethodToClassifyFirst = _implied
    SetMaximizeMethodToScalarValue = SetMaximizeMethodToOpacity = _implied


class vtkVolumeRayCastMIPFunction(vtkVolumeRayCastCompositeFunction):
    blend_mode = vtk.vtkVolumeMapper.MAXIMUM_INTENSITY_BLEND


class vtkVolumeRayCastIsosurfaceFunction(vtkVolumeRayCastCompositeFunction):
    iso_value = 0.0

    def SetIsoValue(self, value: float) -> None:
        self.iso_value = value


def _set_ray_function(mapper: Any, function: Any) -> None:
    mapper.SetBlendMode(function.blend_mode)
    mapper.iso_value = function.iso_value  # For the renderer, which knows the volume's property.


def _threshold(function: str, *setters: str) -> Callable[..., None]:
    def select(threshold: Any, *limits: float) -> None:
        threshold.SetThresholdFunction(getattr(vtk.vtkThreshold, f"THRESHOLD_{function}"))
        for setter, limit in zip(setters, limits):
            getattr(threshold, setter)(limit)

    return select


def _threshold_cells(threshold: Any) -> None:
    cells, scalars = vtk.vtkDataObject.FIELD_ASSOCIATION_CELLS, vtk.vtkDataSetAttributes.SCALARS
    threshold.SetInputArrayToProcess(0, 0, 0, cells, scalars)


def _set_transfer_function(volume_property: Any, function: Any) -> None:
    from . import transfer

    transfer.read(function).set_on_vtk_volume_property(volume_property)


def _map_color_scalars(texture: Any, wanted: bool) -> None:
    texture.SetColorMode(vtk.VTK_COLOR_MODE_MAP_SCALARS if wanted else vtk.VTK_COLOR_MODE_DEFAULT)


def _import_bytes(importer: Any, data: str | bytes) -> None:
    data = data.encode("latin-1") if isinstance(data, str) else data
    importer.CopyImportVoidPointer(data, len(data))


CLASSES = (
    vtkPLOT3DReader,
    vtkStreamLine,
    vtkVolumeRayCastCompositeFunction,
    vtkVolumeRayCastIsosurfaceFunction,
    vtkVolumeRayCastMIPFunction,
)

# With those that the old package added to VTK's own.
METHODS: dict[str, dict[str, Callable[..., Any]]] = {
    "vtkCell": {"SetPointIds": lambda cell, ids: cell.GetPointIds().DeepCopy(ids)},
    "vtkDataObject": {"Update": lambda data: None, "GetProducerPort": _port_for},
    "vtkDataSet": {
        "SetPointData": lambda data, values: data.GetPointData().ShallowCopy(values),
        "SetCellData": lambda data, values: data.GetCellData().ShallowCopy(values),
    },
    "vtkFixedPointVolumeRayCastMapper": {"SetVolumeRayCastFunction": _set_ray_function},
    "vtkImageImport": {"CopyImportString": _import_bytes, "CopyImportVoidString": _import_bytes},
    "vtkMultiBlockPLOT3DReader": dict.fromkeys(("GetStructuredGrid", "GetFirstBlock"), _first_grid),
    "vtkTexture": {"SetMapColorScalarsThroughLookupTable": _map_color_scalars},
    "vtkThreshold": {
        "ThresholdBetween": _threshold("BETWEEN", "SetLowerThreshold", "SetUpperThreshold"),
        "ThresholdByLower": _threshold("LOWER", "SetLowerThreshold"),
        "ThresholdByUpper": _threshold("UPPER", "SetUpperThreshold"),
        "SetAttributeModeToUseCellData": _threshold_cells,
    },
    "vtkVolumeProperty": {"SetTransferFunction": _set_transfer_function},
}
