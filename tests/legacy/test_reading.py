"""Real vistrails of every schema are read as the original reads them."""

import codecs
import json

import pytest

from support import shared
from vt_publish.cli import main
from vt_publish.sources import vistrails
from vt_publish.workflows.pipelines import aliases, assemble


def sample(name):
    return vistrails.read((shared("vistrails/files") / name).read_bytes(), name)


def comparable(pipeline, ignore):
    """Where ids are not to be compared, a module goes by what it is and what feeds it."""
    modules = [
        {key: part for key, part in module.items() if key not in ignore}
        for module in pipeline["modules"]
    ]
    if "module_ids" not in ignore:
        return modules, pipeline["connections"]
    text = {module.pop("id"): json.dumps(module, sort_keys=True) for module in modules}
    links = [[text[a], out, text[b], into] for a, out, b, into in pipeline["connections"]]
    return sorted(text.values()), sorted(links)


def test_show_gives_every_expected_structure(project, capsys, monkeypatch):
    monkeypatch.chdir(project.root)
    paths = sorted(shared("vistrails/expected").glob("*.json"))
    assert len(paths) >= 46
    for expected in (json.loads(path.read_text()) for path in paths):
        name, ignore = expected.pop("file"), expected.pop("ignore", ())
        project.write(name, (shared("vistrails/files") / name).read_bytes())
        del expected["upstream_path"]
        for version, pipeline in expected.pop("pipelines").items():
            assert main(["show", name, "--version", version, "--json"]) == 0
            shown = json.loads(capsys.readouterr().out)

            assert shown["version"] == int(version)
            assert {key: shown[key] for key in expected} == expected, name
            assert comparable(shown, ignore) == comparable(pipeline, ignore), (name, version)


@pytest.mark.parametrize("name", ["triangle_area.vt", "tests_dummy.xml", "primes.vt"])
def test_walking_gives_what_building_each_version_alone_gives(name):
    walked = {node.id: assemble(objects) for node, objects in sample(name).walk()}
    history = sample(name)

    assert walked == {key: history.version(key).pipeline for key in reversed(history.nodes)}


def test_users_dates_thumbnails_and_aliases_are_read():
    head, oldest = sample("head.vt"), sample("tests_dummy.xml")

    assert (head.nodes["1"].user, head.nodes["1"].date) == ("emanuele", "2010-11-22T13:11:36")
    assert oldest.nodes["2"].date == "2006-11-09T11:11:45"
    assert head.thumbnail("7").startswith(b"\x89PNG") and head.thumbnail("8") is None
    assert aliases(head.version("15").pipeline)["isovalue"] == ("67", "Float")


def test_a_subworkflow_has_its_body_and_a_variable_its_value():
    area, variables = sample("triangle_area.vt"), sample("global_variables.vt")
    (inner,) = [
        m for m in area.version("127").pipeline["modules"] if m.get("kind") == "abstraction"
    ]
    values = [m["variable"] for m in variables.version("60").pipeline["modules"] if "variable" in m]

    assert {"InputPort", "OutputPort"} <= {
        module["name"] for module in inner["pipeline"]["modules"]
    }
    assert [(item["name"], item["value"][-4:]) for item in values] == [("Filename1", ".zip")]


def test_a_version_is_also_found_by_the_id_of_its_content():
    history = sample("head.vt")

    assert history.find(history.version("10").content) == "10"


def test_notes_from_the_editor_become_plain_text():
    page = (
        "<html><head><style>p {}</style></head><body><p>Höhe &amp; <b>x</b></p>\n<p>two</p></body>"
    )
    quoted = page.replace("&", "&amp;").replace("<", "&lt;")
    text = f"""<vistrail version="1.0.0"><action id="1" prevId="0">
        <annotation key="__notes__" value="{quoted}"/></action></vistrail>"""

    assert vistrails.read(text.encode(), "a.xml").nodes["1"].notes == "Höhe & x\ntwo"


def test_the_earliest_schema_counts_functions_by_their_places():
    def setting(function, name, parameter, value):
        given = f'functionId="{function}" function="{name}" parameterId="{parameter}"'
        return "changeParameter", f'<set moduleId="0" {given} type="Float" value="{value}"/>'

    steps = [
        ("addModule", '<object id="0" name="vtkActor" x="1" y="2"/>'),
        setting(0, "Gone", 0, 1),
        setting(7, "Off", -1, ""),
        setting(2, "Size", 0, 1),
        setting(2, "Size", 1, 2),
        ("deleteFunction", '<function moduleId="0" functionId="0"/>'),
        setting(1, "Size", 0, 5),
        ("moveModule", '<move id="0" dx="1" dy="-2"/>'),
    ]
    actions = [
        f'<action time="{number + 1}" parent="{number}" what="{what}">{body}</action>'
        for number, (what, body) in enumerate(steps)
    ]
    history = vistrails.read(
        f'<visTrail version="0.3.1">{"".join(actions)}</visTrail>'.encode(), "a"
    )
    (actor,) = history.version(history.head).pipeline["modules"]

    assert [(item["name"], item["params"]) for item in actor["functions"]] == [
        ("Off", []),
        ("Size", ["5", "2"]),
    ]
    assert (actor["package"], actor["location"]) == ("edu.utah.sci.vistrails.vtk", [2, 0])


@pytest.mark.parametrize(
    "save",
    [
        lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: b'\n<?xml version="1.0"?>\n<!-- Licence -->' + data,
    ],
)
def test_xml_is_read_however_an_editor_saved_it(save):
    history = sample("spx.vt")
    again = vistrails.read(save(vistrails.write_xml(history)), "spx.xml")

    assert again.version(again.head).pipeline == history.version(history.head).pipeline
