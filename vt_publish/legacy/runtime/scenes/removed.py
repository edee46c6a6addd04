"""Tables of what VTK has renamed or dropped since its release 5."""

from __future__ import annotations

RENAMED_CLASSES = {
    "vtkDecimate": "vtkDecimatePro",
    "vtkHAVSVolumeMapper": "vtkProjectedTetrahedraMapper",
    "vtkHierarchicalDataSetGeometryFilter": "vtkCompositeDataGeometryFilter",
    "vtkIdFilter": "vtkGenerateIds",
    "vtkKitwareContourFilter": "vtkContourFilter",
    "vtkMultiGroupDataGeometryFilter": "vtkCompositeDataGeometryFilter",
    "vtkOpenGLVolumeTextureMapper2D": "vtkSmartVolumeMapper",
    "vtkOpenGLVolumeTextureMapper3D": "vtkSmartVolumeMapper",
    "vtkPainterPolyDataMapper": "vtkPolyDataMapper",
    "vtkVolumeRayCastMapper": "vtkFixedPointVolumeRayCastMapper",
    "vtkVolumeTextureMapper2D": "vtkSmartVolumeMapper",
    "vtkVolumeTextureMapper3D": "vtkSmartVolumeMapper",
}

# Per class: the old method, and the one that does its work now.
RENAMED_METHODS = {
    "vtkCubeAxesActor2D": {"SetProp": "SetViewProp"},
    "vtkDataArray": {
        f"{verb}TupleValue": f"{verb}Tuple" for verb in ("Set", "Insert", "InsertNext")
    },
    "vtkGenerateIds": {"SetIdsArrayName": "SetPointIdsArrayName"},
    "vtkImporter": {"Read": "Update"},
    "vtkRenderViewBase": {"SetupRenderWindow": "SetRenderWindow"},
    "vtkTextActor": {
        "ScaledTextOn": "SetTextScaleModeToProp",
        "ScaledTextOff": "SetTextScaleModeToNone",
        "SetScaledText": "SetTextScaleMode",
    },
    "vtkTexture": {
        "MapColorScalarsThroughLookupTableOn": "SetColorModeToMapScalars",
        "MapColorScalarsThroughLookupTableOff": "SetColorModeToDefault",
    },
    "vtkViewport": {
        "AddActor2D": "AddViewProp",
        "AddProp": "AddViewProp",
        "RemoveActor2D": "RemoveViewProp",
        "RemoveProp": "RemoveViewProp",
    },
    "vtkWindowToImageFilter": {"SetMagnification": "SetScale"},
    "vtkXYPlotActor": {"AddInput": "AddDataSetInput"},
}

# Settings that only tuned speed or memory, or that no longer have anything to act on. Each stands
# for its Set, On and Off methods.
DROPPED_SETTINGS = {
    "vtkCamera": "ViewPlaneNormal",
    "vtkDataObject": "WholeExtent UpdateExtent MaximumNumberOfPieces",
    "vtkDataSetSurfaceFilter": "UseStrips",
    "vtkFixedPointVolumeRayCastMapper": "GradientEstimator",
    "vtkMapper": "ImmediateModeRendering GlobalImmediateModeRendering ForceCompileOnly",
    "vtkSmartVolumeMapper": (
        "TargetTextureSize MaximumNumberOfPlanes MaximumStorageSize GradientEstimator "
        "UseCompressedTexture PreferredRenderMethod PreferredMethodToNVidia "
        "PreferredMethodToFragmentProgram"
    ),
    "vtkStreamTracer": (
        "MaximumPropagationUnit MaximumPropagationUnitToLengthUnit "
        "InitialIntegrationStepUnitToCellLengthUnit MinimumIntegrationStepUnitToCellLengthUnit "
        "MaximumIntegrationStepUnitToCellLengthUnit MaximumPropagationUnitToTimeUnit"
    ),
    "vtkTextProperty": "AntiAliasing",
    "vtkThreshold": (
        "AttributeModeToDefault AttributeModeToUsePointData PointsDataTypeToFloat "
        "PointsDataTypeToDouble"
    ),
}
