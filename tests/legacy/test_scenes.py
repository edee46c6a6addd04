"""The VTK package runs old scenes, and never passes off a failure as a picture."""

import ctypes.util
import json
import pickle
import struct
import sys

import pytest
from PIL import Image

import vt_publish as vt
from legacy.building import Flow, Raw, one_project
from vt_publish_client.local import address_file

pytest.importorskip("vtkmodules")

TRIANGLE = """\
# vtk DataFile Version 3.0
a triangle
ASCII
DATASET POLYDATA
POINTS 3 float
0 0 0 1 0 0 0 1 0
POLYGONS 1 4
3 0 1 2
"""
RAMP = (
    '<transfer_function><point scalar="0" opacity="0"><color R="1" G="0" B="0"/></point>'
    '<point scalar="1" opacity="1"><color R="1" G="0" B="0"/></point></transfer_function>'
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    yield from one_project(tmp_path_factory)


def numbers(*values):
    return [Raw("Integer" if isinstance(value, int) else "Float", str(value)) for value in values]


class Scene(Flow):
    def vtk(self, name, feed=None, /, **inputs):
        more = {"SetInputConnection0": feed["GetOutputPort0"]} if feed else {}
        return self.add(f"vtk:vtk{name}", **more, **inputs)

    def actor(self, feed=None, **inputs):
        return self.vtk("Actor", SetMapper=self.vtk("DataSetMapper", feed, **inputs)["self"])

    def renderer(self, *props, **inputs):
        return self.vtk("Renderer", AddViewProp=tuple(prop["self"] for prop in props), **inputs)

    def cell(self, *props, **inputs):
        return self.add("vtk:VTKCell", AddRenderer=self.renderer(*props)["self"], **inputs)

    def volume(self, mapper, function=RAMP, **inputs):
        data = self.vtk("RTAnalyticSource")
        scaled = self.vtk(
            "ScaledTransferFunction",
            Input=data["GetOutputPort0"],
            TransferFunction=Raw("TransferFunction", function),
        )
        look = self.vtk("VolumeProperty", SetTransferFunction=scaled["TransferFunction"])
        mapper = self.vtk(mapper, data, **inputs)
        return self.vtk("Volume", SetMapper=mapper["self"], SetProperty=look["self"])


def covered(path):
    """The share of the picture that is not black."""
    with Image.open(path) as picture:
        return 1 - picture.convert("L").histogram()[0] / (picture.width * picture.height)


def pixels(path):
    with Image.open(path) as picture:
        return picture.tobytes()


def write_plot3d(project):
    """A box of 5 by 5 by 5 points, in which the flow is 1 along x."""
    points = [(x, y, z) for z in range(5) for y in range(5) for x in range(5)]
    head = struct.pack(">3i", 5, 5, 5)
    xyz = [point[axis] for axis in range(3) for point in points]
    q = [*[1] * 4, *[1] * 250, *[0] * 250, *[9] * 125]
    project.write("xyz.bin", head + struct.pack(">375f", *xyz))
    project.write("q.bin", head + struct.pack(">629f", *q))


def test_old_and_new_ports_draw_the_same_bytes_each_time(project):
    scene = Scene()
    old = scene.vtk("ConeSource", SetResolution_1=9.0, CappingOff=True, SetCenter=numbers(1, 0, 0))
    look = scene.vtk("Property", SetColorWidget=Raw("Color", "1,0,0"), SetRepresentation=1)
    mapper = scene.vtk("PolyDataMapper", SetInput=old["GetOutput"], ImmediateModeRenderingOn=True)
    scene.cell(scene.vtk("Actor", SetMapper=mapper["self"], SetProperty=look["self"]))
    new = scene.vtk("ConeSource", Resolution=9, Capping=False, Center_2=numbers(1.0, 0.0, 0.0))
    look = scene.vtk("Property", Color=Raw("Color", "1,0,0"), Representation="Wireframe")
    mapper = scene.vtk("PolyDataMapper", InputData=new["Output"])
    actor = scene.vtk("Actor", Mapper=mapper["Instance"], Property=look["Instance"])
    scene.vtk("RendererOutput", value=scene.renderer(actor)["Instance"])
    path = scene.save(project, "cones.xml")

    first, second = (image.read_bytes() for image in vt.run(path).images)
    again = vt.run(path, force=True).images[0]

    assert first == second == again.read_bytes()
    assert 0 < covered(again) < 0.05


def test_a_renderer_resets_its_camera_after_it_has_its_actors(project):
    scene = Scene()
    far = scene.actor(scene.vtk("SphereSource", SetCenter=numbers(50.0, 0.0, 0.0)))
    renderer = scene.renderer(far, ResetCamera=True, SetActiveCamera=scene.vtk("Camera")["self"])
    scene.add("vtk:VTKCell", AddRenderer=renderer["self"])

    assert covered(vt.run(scene.save(project, "reset.xml")).images[0]) > 0.1


def test_the_old_packages_own_ports_and_wrappers_work(project):
    write_plot3d(project)
    scene = Scene()
    files = {"XYZFile": Raw("File", "xyz.bin"), "QFile": Raw("File", "q.bin")}
    new, old = (scene.vtk("MultiBlockPLOT3DReader", **files) for _ in range(2))
    old.element.set("version", "0.9.5")
    wrapping = """
        import vtk
        from core.modules.module_registry import get_module_registry
        assert registry is get_module_registry()
        made = registry.get_descriptor_by_name('edu.utah.sci.vistrails.vtk', 'vtkActor').module()
        made.vtkInstance = vtk.vtkActor()
        made.vtkInstance.SetMapper(mapper.vtkInstance)
    """
    mapper = scene.vtk("DataSetMapper", InputData=new["FirstBlock"])["Instance"]
    script = scene.script(wrapping, {"mapper": "Variant"}, {"made": "Variant"}, mapper=mapper)
    scene.add("vtk:VTKCell", AddRenderer=scene.vtk("Renderer", AddActor=script["made"])["self"])
    scene.cell(scene.actor(old))
    scene.cell(scene.vtk("TextActor", InputData="Any SetInput had this name"))

    images = vt.run(scene.save(project, "wrappers.xml")).images

    assert [covered(image) > 0 for image in images] == [True] * 3


def test_removed_classes_and_methods_still_draw(project):
    write_plot3d(project)
    scene = Scene()
    for name in ("CompositeFunction", "MIPFunction", "IsosurfaceFunction"):
        level = {"SetIsoValue": 200.0} if name.startswith("Iso") else {}
        function = scene.vtk(f"VolumeRayCast{name}", **level)["self"]
        scene.cell(scene.volume("VolumeRayCastMapper", SetVolumeRayCastFunction=function))
    scene.cell(scene.volume("VolumeTextureMapper2D", SetMaximumNumberOfPlanes=20))
    hot = scene.vtk("Threshold", scene.vtk("RTAnalyticSource"), ThresholdByUpper=200.0)
    scene.cell(scene.actor(hot, SetScalarRange=numbers(200.0, 280.0)))
    scene.cell(scene.vtk("TextActor", SetInput="Old", ScaledTextOn=True))
    flow = scene.vtk("PLOT3DReader", SetXYZFileName="xyz.bin", SetQFile=Raw("File", "q.bin"))
    line = scene.vtk(
        "StreamLine",
        flow,
        SetStartPosition=numbers(0.5, 2.0, 2.0),
        SetMaximumPropagationTime=2.0,
        SetStepLength=0.1,
        SpeedScalarsOn=True,
    )
    outline = scene.actor(scene.vtk("StructuredGridOutlineFilter", SetInput=flow["GetOutput"]))
    tube = scene.vtk("TubeFilter", line, SetRadius=0.1)
    camera = scene.vtk("Camera", SetPosition=numbers(9, 7, 14), SetFocalPoint=numbers(2, 2, 2))
    axes = scene.vtk(
        "CubeAxesActor2D", SetProp=outline["self"], SetCamera=camera["self"], SetLabelFormat="%6.4g"
    )
    renderer = scene.renderer(
        outline, scene.actor(tube), SetActiveCamera=camera["self"], AddActor2D=axes["self"]
    )
    scene.add("vtk:VTKCell", AddRenderer=renderer["self"])
    extent = scene.vtk("DataSetInspector", tube)
    path = scene.save(project, "removed.xml")

    images = vt.run(path).images

    assert len(set(map(pixels, images))) == 7 and all(map(covered, images))
    assert vt.run(path, output=extent.at("GetBounds")).value[1] == pytest.approx(2.4, abs=0.25)


def test_a_script_written_for_release_5_renders_to_a_file(project):
    scene = Scene()
    code = """
        import vtk
        window = vtk.vtkRenderWindow()
        window.OffScreenRenderingOn()
        window.AddRenderer(renderer.vtkInstance)
        window.Render()
        grab, writer = vtk.vtkWindowToImageFilter(), vtk.vtkPNGWriter()
        grab.SetInput(window)
        grab.Update()
        writer.SetInput(grab.GetOutput())
        image = self.interpreter.filePool.create_file(suffix='.png')
        writer.SetFileName(image.name)
        writer.Write()
        window.Finalize()
    """
    renderer = scene.renderer(scene.actor(scene.vtk("SphereSource")))["self"]
    script = scene.script(code, {"renderer": "vtkRenderer"}, {"image": "File"}, renderer=renderer)
    module = scene.add("vtk:VTKRenderOffscreen", renderer=renderer, width=300, height=300)
    for maker in (script, module):
        scene.add("spreadsheet:ImageViewerCell", File=maker["image"])

    first, second = vt.run(scene.save(project, "offscreen.xml")).images

    assert covered(first) > 0.1 and covered(first) == pytest.approx(covered(second), abs=0.01)


def test_a_cell_takes_a_camera_for_its_own_picture_and_tells_which_it_used(project):
    scene = Scene()
    renderer = scene.renderer(scene.actor(scene.vtk("ConeSource")))["self"]
    scene.add("vtk:VTKCell", AddRenderer=renderer, CameraPosition=numbers(5.0, 0.0, 0.0))
    plain = scene.add("vtk:VTKCell", AddRenderer=renderer)
    path = scene.save(project, "camera.xml")

    turned, _ = vt.run(path).images

    with Image.open(turned) as picture:
        assert json.loads(picture.info["camera"])["position"] == [5, 0, 0]
    assert vt.run(path, output=plain.at("camera")).value["position"][:2] == [0, 0]


def test_a_writers_file_feeds_a_reader_and_a_loop_feeds_one_renderer(project):
    scene = Scene()
    written = scene.vtk("PolyDataWriter", scene.vtk("SphereSource"))
    reader = scene.vtk("PolyDataReader", SetFile=written["file"])
    places = scene.script("at = [(0, 0, 0), (2, 0, 0)]", outs={"at": "Variant*"})
    mapper = scene.vtk("PolyDataMapper", reader)
    maker = scene.script(
        "import vtk; actor = vtk.vtkActor(); actor.SetPosition(at); actor.SetMapper(mapper)",
        {"at": "Variant", "mapper": "vtkMapper"},
        {"actor": "vtkActor"},
        at=places["at"],
        mapper=mapper["self"],
    )
    scene.add("vtk:VTKCell", AddRenderer=scene.vtk("Renderer", AddActor=maker["actor"])["self"])

    (image,) = vt.run(scene.save(project, "loop.xml")).images

    with Image.open(image) as picture:
        left, top, right, bottom = picture.convert("L").getbbox()
    assert (right - left) / (bottom - top) == pytest.approx(3, abs=0.3)


def test_a_file_that_vtk_reads_is_an_input_even_where_native_reads_go_unseen(project, tmp_path):
    data = tmp_path / "shape.vtk"
    data.write_text(TRIANGLE)
    scene = Scene()
    scene.cell(scene.actor(scene.vtk("DataSetReader", SetFileName=str(data))))
    scene.save(project, "reads.xml")
    project.env = {"VT_PUBLISH_PORTABLE": "seccomp"}
    try:
        before = project.json("run", "reads.xml")
        data.write_text(TRIANGLE.replace("0 1 0\n", "0 3 0\n"))
        after = project.json("run", "reads.xml")
    finally:
        project.env = {}

    assert [item["path"] for item in after["inputs"]] == ["shape.vtk"]
    assert covered(project / after["images"][0]) < covered(project / before["images"][0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read broken.vtk"),
        ("<html>Not found</html>", "Unrecognized file type"),
        (TRIANGLE[:-5], "Error reading"),
        (TRIANGLE.replace("ASCII", "BINARY")[:-25], "Error reading binary"),
    ],
    ids=["absent", "another kind", "cut short", "binary cut short"],
)
def test_a_bad_data_file_is_an_error_and_not_a_blank_picture(project, content, message):
    (project / "broken.vtk").unlink(missing_ok=True)
    if content:
        project.write("broken.vtk", content)
    scene = Scene()
    scene.cell(scene.actor(scene.vtk("DataSetReader", SetFileName="broken.vtk")))

    with pytest.raises(vt.VtError, match=rf"vtkDataSetReader \(module 1\).*{message}"):
        vt.run(scene.save(project, "broken.xml"))


def test_a_pickle_that_would_run_code_is_refused_unrun(project):
    class Writes:
        def __reduce__(self):
            return open, (str(project / "unpickled"), "w")

    scene = Scene()
    scene.cell(scene.volume("SmartVolumeMapper", pickle.dumps(Writes(), 0).hex()))

    with pytest.raises(vt.VtError, match="not a transfer function"):
        vt.run(scene.save(project, "pickle.xml"))
    assert not (project / "unpickled").exists()


def test_a_crash_inside_vtk_takes_down_only_its_kernel(project):
    fine, crashing = Scene(), Scene()
    fine.cell(fine.actor(fine.vtk("CubeSource")))
    crashing.vtk("Matrix4x4", SetElement=numbers(2_000_000_000, 0, 1.0))
    fine.save(project, "fine.xml")
    crashing.save(project, "crash.xml")
    project.vt("run", "fine.xml")
    server = address_file(project.root).read_bytes()

    failed = project.vt("run", "crash.xml", expect=1).stderr

    assert "[kernel-died]" in failed
    assert project.json("run", "fine.xml", "--force")["executed"]
    assert address_file(project.root).read_bytes() == server


def test_an_actor_without_data_is_an_error_only_if_nothing_else_shows(project):
    alone, beside = Scene(), Scene()
    alone.cell(alone.actor(alone.vtk("ContourFilter")))
    beside.cell(beside.actor(), beside.actor(beside.vtk("ConeSource")))

    assert covered(*vt.run(beside.save(project, "beside.xml")).images)
    with pytest.raises(vt.VtError, match="vtkContourFilter has 0 connections"):
        vt.run(alone.save(project, "alone.xml"))


@pytest.mark.skipif(
    sys.platform != "linux" or bool(ctypes.util.find_library("OSMesa")),
    reason="hides OpenGL by hiding EGL's drivers",
)
def test_without_opengl_the_error_says_what_to_install(project, monkeypatch):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", str(project / "none.json"))
    monkeypatch.delenv("DISPLAY", raising=False)
    scene = Scene()
    scene.cell(scene.actor(scene.vtk("DiskSource")))

    with pytest.raises(vt.VtError, match="no OpenGL library") as raised:
        vt.run(scene.save(project, "blind.xml"))
    assert "apt install libegl1" in raised.value.remedy
