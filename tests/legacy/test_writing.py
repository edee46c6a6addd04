"""What is written as .vt or .vtl is read back as it was."""

import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

import vt_publish as vt
from legacy.test_reading import sample
from support import shared
from vt_publish.sources import vistrails
from vt_publish.workflows.pipelines import assemble
from vt_publish.workflows.versions import History, Tag, pipeline_version

TEXT = st.text("a<&\"' \n\t%é=", max_size=4)
NAME = st.sampled_from(["a", "b c", "é"])
TYPE = st.sampled_from(["Float", "org.x:Y", "org.x:Y:p|q"])


def whole(history):
    """All that must survive."""
    nodes = {
        node.id: {
            **node.to_json(),
            "actions": assemble(objects),
            "picture": history.thumbnail(node.id),
        }
        for node, objects in history.walk()
    }
    return nodes, history.tags, history.head, history.facts["variables"]


def test_every_real_history_survives_a_server_and_being_written():
    names = [
        path.name for path in shared("vistrails/files").iterdir() if path.suffix in (".vt", ".xml")
    ]
    for history in map(sample, names):
        sent = History.from_json(json.loads(json.dumps(history.to_json())))
        bundle = vistrails.write_bundle(sent)

        assert whole(vistrails.read(bundle, history.workflow)) == whole(history), history.workflow
        with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
            documents = [name for name in archive.namelist() if not name.endswith(".png")]
            assert {etree.fromstring(archive.read(n)).get("version") for n in documents} == {
                "1.0.4"
            }


@pytest.mark.parametrize("name", ["spx.vt", "head.vt", "primes.vt", "tests_dummy_new.vt"])
def test_written_connections_have_the_signatures_that_the_original_gave_them(name):
    def signatures(bundle):
        root = etree.fromstring(zipfile.Path(io.BytesIO(bundle), "vistrail").read_bytes())
        return {
            (*map(port.get, ("type", "moduleId", "name")), port.get("signature", port.get("spec")))
            for port in root.iter("port")
        }

    original = signatures((shared("vistrails/files") / name).read_bytes())

    written = signatures(vistrails.write_bundle(sample(name)))

    assert written and written <= original


@st.composite
def functions(draw):
    rows = draw(st.lists(st.tuples(TEXT, TYPE, st.sampled_from(["", "x"])), max_size=2))
    values, types, aliases = ([row[column] for row in rows] for column in range(3))
    return {"name": draw(NAME), "params": values, "types": types} | (
        {"aliases": aliases} if any(aliases) else {}
    )


@st.composite
def pipelines(draw, depth=0):
    port = st.fixed_dictionaries(
        {
            "name": NAME,
            "side": st.sampled_from(["input", "output"]),
            "types": st.lists(TYPE, min_size=1, max_size=1),
            "defaults": st.lists(TEXT, min_size=1, max_size=1),
            "depth": st.integers(0, 1),
            "optional": st.booleans(),
        }
    )
    details = {
        "ports": st.lists(port, min_size=1, max_size=2),
        "label": NAME,
        "location": st.lists(st.floats(-9, 9), min_size=2, max_size=2),
        "control_parameters": st.dictionaries(NAME, TEXT, min_size=1),
    }
    modules = []
    for number in sorted(draw(st.sets(st.integers(0, 2), min_size=1))):
        module = draw(
            st.fixed_dictionaries(
                {"functions": st.lists(functions(), max_size=3)}, optional=details
            )
        )
        module |= {"id": number, "name": draw(NAME), "package": "p", "namespace": "", "version": ""}
        if depth < 2 and draw(st.integers(0, 5)) == 5:
            module |= {"kind": "group", "pipeline": draw(pipelines(depth + 1))}
        modules.append(module)
    ends = st.sampled_from([module["id"] for module in modules])
    links = draw(st.lists(st.tuples(ends, st.just("out"), ends, NAME).map(list), max_size=4))
    return {
        "dialect": "vistrails",
        "modules": modules,
        "connections": sorted(links, key=lambda link: link[2]),
    }


@settings(max_examples=60)
@given(st.lists(st.tuples(pipelines(), st.integers(0, 3)), min_size=1, max_size=4))
def test_any_tree_of_pipelines_survives_with_its_order_and_repeats(steps):
    history, wanted = History(workflow="a.vt"), {}
    for pipeline, place in steps:
        parents = [None, *history.nodes]
        node = history.add(pipeline_version("a.vt", pipeline), parents[place % len(parents)])
        history.tags[node.id], wanted[node.id] = Tag(node.id), pipeline
    again = vistrails.read(vistrails.write_bundle(history), "a.vt")

    assert {name: again.version(tag.version).pipeline for name, tag in again.tags.items()} == wanted


def test_tags_notes_and_edits_made_here_are_checked_out_with_the_file(project):
    original = (shared("vistrails/files") / "head.vt").read_bytes()
    history = vt.history(project.write("head.vt", original))
    edit = history.edit("aliases")
    (contour,) = [m["id"] for m in edit.pipeline["modules"] if m["name"] == "vtkContourFilter"]
    edit.set(contour, "SetValue", (0, 30))
    edit.commit("Shows the skin", tag="skin")
    project.vt("prune", "head.vt", "--version", "8")
    project.vt("checkout", "head.vt", "-o", "new.vt")
    project.vt("checkout", "head.vt", "--tag", "skin", "-o", "all.vtl")
    project.vt("checkout", "head.vt", "--tag", "skin", "--single", "-o", "one.vtl")

    assert (project / "head.vt").read_bytes() == original
    assert project.json("show", "head.vt")["latest"] == history.latest == 43
    log = {item["version"]: item for item in project.json("log", "new.vt")}
    assert (log[44]["parent"], log[44]["tags"], log[44]["notes"]) == (
        15,
        ["skin"],
        "Shows the skin",
    )
    assert 7 in log and log[7]["user"] == "emanuele"
    whole_link, one = project.json("show", "all.vtl"), project.json("show", "one.vtl")
    assert (whole_link["version"], whole_link["pruned"], one["tags"]) == (
        44,
        [8],
        {"Imported workflow": 1},
    )
    function = {"name": "SetValue", "params": ["0", "30"], "aliases": ["", "isovalue"]}
    assert one["modules"] == whole_link["modules"]
    assert [function] in [module["functions"] for module in one["modules"]]


def test_a_pipeline_made_in_python_can_be_written_but_a_script_cannot(project):
    edit = vt.history("sums", project=project.root).edit()
    edit.output("n", edit.add("Integer", value=4))
    edit.commit(tag="four")
    project.write("stats.py", "n = 4")
    project.vt("checkout", "sums", "-o", "sums.vt")

    assert project.json("run", "sums.vt", "--tag", "four", "--output", "n")["value"] == 4
    assert "[not-a-pipeline]" in project.vt("checkout", "stats.py", "-o", "s.vt", expect=1).stderr


def test_a_single_version_takes_its_subworkflows_along_as_groups():
    history = sample("triangle_area.vt")
    alone = vistrails.read(vistrails.link_to(history, "127", embed=True), "a.vtl")
    exported = vistrails.read(vistrails.write_workflow(history.version("127").pipeline), "a.xml")

    def bodies(history, version):
        return [m["pipeline"] for m in history.version(version).pipeline["modules"] if "kind" in m]

    assert bodies(alone, "1") == bodies(exported, "1") == bodies(history, "127") != []
