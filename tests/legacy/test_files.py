"""Vistrails and links as the sources of documents: staleness, clones, and what must not leak."""

import subprocess
import sys

import pytest

import vt_publish as vt
from core.helpers import (
    build,
    clone,
    commit,
    failure,
    pictures,
    published,
    source,
    status,
    texts,
    value,
)
from legacy.building import Flow
from support import shared
from vt_publish.catalogue import Catalogue
from vt_publish.errors import Location
from vt_publish.provenance.pages import reproduce_command
from vt_publish.references import make_reference
from vt_publish.sources import vistrails
from vt_publish_client import Build

N = value("n", "filename=flow.xml, tag=first")


def save(project, number, name="flow.xml"):
    flow = Flow()
    flow.add("OutputPort", name="n", InternalPipe=flow.add("Integer", value=number)["value"])
    flow.save(project, name)
    project.edit(name, 'prevId="0"', 'prevId="0" user="someone-private"')


def copy(project, *names):
    for name in names:
        project.write(name, (shared("vistrails/files") / name).read_bytes())


def named(project, options):
    session = Build(project.root, look=True)
    reference = make_reference(options, origin=Location("paper"), folder=project.root)
    return Catalogue(session.settings, session.store, session.disk).source(reference)


def test_a_result_is_stale_only_when_its_own_pipeline_changes(project, make_project):
    save(project, 4)
    assert texts(project, N) == ["4"]
    place = '<location id="0" x="1" y="2"/>'
    move = f'<add what="location" parentObjId="1" parentObjType="module">{place}</add>'
    project.edit("flow.xml", "</action>", f'</action><action id="2" prevId="1">{move}</action>')
    project.edit("flow.xml", 'actionId="1"', 'actionId="2"')
    commit(project)
    other = clone(project, make_project, "clone")

    assert status(project, N)[0][0] == "fresh"
    assert texts(other, N, frozen=True) == ["4"]
    save(project, 5)
    assert status(project, N)[0][0] == "stale"
    assert texts(project, N) == ["5"]


def test_tags_and_versions_made_here_travel_but_users_and_dates_do_not(project, make_project):
    save(project, 4)
    history = vt.history(project / "flow.xml")
    history.tag("ours", 1)
    edit = history.edit(1)
    edit.set(1, "value", 6)
    edit.commit(tag="six")
    blocks = [value("n", f"filename=flow.xml, tag={tag}") for tag in ("ours", "six")]
    assert texts(
        project, *blocks, source("filename=flow.xml, showtree, format=svg"), formats=("png", "svg")
    )[:2] == ["4", "6"]
    commit(project)
    other = clone(project, make_project, "clone")

    assert texts(other, *blocks, frozen=True) == ["4", "6"]
    assert other.json("tags", "flow.xml").keys() == {"first", "ours", "six"}
    everything = b"".join(published(project).values())
    assert b"someone-private" not in everything and b"2015-01-01" not in everything
    save(project, 9)  # A version made here does not lean on the file.
    assert texts(project, *blocks) == ["9", "6"]


def test_a_file_whose_packages_are_absent_can_be_drawn(project):
    copy(project, "r_stats.vt")
    blocks = [source(f"filename=r_stats.vt, {kind}") for kind in ("showworkflow", "showtree")]
    graph, tree = (pictures(item)[0] for item in build(project, *blocks, formats=("svg",)))

    assert b"RSource" in graph and b"%20" not in graph
    assert b"significance test" in tree


def test_a_version_tree_is_made_again_as_a_tree(project):
    copy(project, "r_stats.vt")
    (answer,) = build(project, source("filename=r_stats.vt, showtree"), formats=("svg",))

    assert reproduce_command(answer.result).endswith(" --showtree")


@pytest.mark.parametrize(
    ("link", "workflow", "version"),
    [
        ('filename="@examples/deep/spx.vt"', "spx.vt", "33"),
        (r'filename="C:\Users\a\head.vt" version="bone"', "head.vt", "7"),
        ('filename="head.vt" version="9" tag="aliases"', "head.vt", "15"),
        ('filename="head.vt" version="None" tag=""', "head.vt", "43"),
        ('host="localhost" vtid="119" filename="spx.vt" version="10"', "head.vt", "10"),
        ('host="localhost" vtid="5" filename="spx.vt" version="3"', "spx.vt", "3"),
    ],
)
def test_a_link_finds_its_vistrail_and_version(project, link, workflow, version):
    copy(project, "head.vt", "spx.vt")
    project.write("vt-publish.toml", '[workflows]\n119 = "head.vt"')
    project.write("LINK.VTL", f"<vtlink {link}/>")
    found = named(project, "filename=LINK.VTL").version

    assert (found.workflow, found.id) == (workflow, version)
    assert named(project, "filename=LINK.VTL, version=2").version.id == "2"


def test_the_real_links_open(project):
    names = ["cfassistant.vt", "cfassistant1.vtl", "global_variables.vt", "global_variables1.vtl"]
    copy(project, *names)

    assert [named(project, f"filename={name}").version.id for name in names[1::2]] == ["34", "60"]


def test_a_link_that_anyone_may_have_named_stays_in_the_project(project, make_project):
    save(make_project("outside"), 4)
    project.write("link.vtl", '<vtlink filename="../outside/flow.xml"/>')
    drawing = source("filename=link.vtl, showworkflow")

    assert failure(project, drawing, trusted=False).code == "outside-project"
    assert pictures(build(project, drawing)[0])


def test_a_registered_vistrail_has_a_wfid(project):
    copy(project, "head.vt")
    project.vt("add", "head.vt", "--name", "119")

    assert named(project, "vtid=119, tag=bone").version.id == "7"
    assert project.json("list", "119", "--tag", "aliases")["params"]["isovalue"] == "67"


def test_a_deleted_file_can_be_checked_out_again(project):
    copy(project, "head.vt")
    tags = project.json("tags", "head.vt")
    assert not (project / ".vt-publish").exists()  # Looking works in a folder that is read-only.
    build(project, source("filename=head.vt, showtree"))
    (project / "head.vt").unlink()
    project.vt("checkout", "head.vt", "--tag", "bone", "-o", "back.vt")

    assert project.json("tags", "back.vt") == tags


def test_embedworkflow_carries_a_link_with_no_users_or_dates(project):
    copy(project, "head.vt")
    head = named(project, "filename=head.vt, tag=bone")
    one, whole = (
        vistrails.read(head.embedded(flags)["head.vtl"].encode(), "head.vtl")
        for flags in ({"embedworkflow"}, {"embedworkflow", "includefulltree"})
    )

    assert one.version("1").pipeline == whole.version("7").pipeline == head.version.pipeline
    assert {(node.user, node.date) for node in whole.nodes.values()} == {("", "")}
    project.write("out/plain.vtl", head.link({"getvtl"}, project / "out"))
    assert named(project, "filename=out/plain.vtl").version == head.version


def test_the_core_does_not_load_the_code_for_old_files():
    code = "import sys, vt_publish.editing; sys.exit('vt_publish.legacy' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
