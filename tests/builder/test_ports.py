"""The builder's type check agrees with what real vistrails connect."""

import pytest

from support import shared
from vt_publish.legacy.runtime import palette
from vt_publish.sources import vistrails
from vt_publish_server.service.building.palette import Shelf, key_of
from vt_publish_server.service.building.ports import Wiring


def wiring_of(pipeline, shelf):
    plain = {key_of(module) for module in pipeline["modules"] if "pipeline" not in module}
    if unknown := sorted(plain - shelf.described.keys()):
        answer = palette.compile_graph({"modules": unknown}).notes["palette"]
        shelf.lineages |= answer["lineages"]
        shelf.described |= {key_of(item): item for item in answer["modules"]}
    return Wiring(pipeline, shelf)


def test_every_connection_of_the_sample_files_is_one_that_the_builder_accepts():
    shelf, checked = Shelf(), 0
    for path in (shared("vistrails") / "files").glob("*.vt"):
        history = vistrails.read(path.read_bytes(), path.name)
        for name in {history.head, *(tag.version for tag in history.tags.values())}:
            pipeline = history.version(name).pipeline
            wiring, modules = wiring_of(pipeline, shelf), {m["id"]: m for m in pipeline["modules"]}
            for source, out, target, into in pipeline["connections"]:
                wanted = wiring.port(modules[target], "inputs", into).type
                assert wiring.fits(wiring.offers(modules[source], wanted)[out].type, wanted)
                checked += 1
    assert checked > 500


@pytest.mark.parametrize(
    ("given", "wanted", "fits"),
    [
        ("Integer", "Float", True),
        ("Float", "Integer", False),
        ("String", "Table", False),
        ("vtkActor", "vtkProp", True),
        ("vtkActor", "vtkMapper", False),
        ("Float", "Float,Float", False),
    ],
)
def test_types_fit_if_one_can_stand_for_the_other(given, wanted, fits):
    lineages = {"vtkActor": ["vtkActor", "vtkProp"], "vtkMapper": ["vtkMapper"]}
    assert vistrails.fits(given, wanted, lineages) == fits
