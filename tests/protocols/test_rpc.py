"""The original's XML-RPC methods."""

import base64
import random
import xmlrpc.client
from datetime import datetime

import pytest
from lxml import etree

from protocols.speaking import DB, failure, payload, picture, proxy, saved
from support import Project
from vt_publish.sources import vistrails
from vt_publish.workflows.versions import Tag, pipeline_version

# What each method takes after the database and the workflow's id.
READING = {
    "run_from_db": ("", 44),
    "get_tag_version": ("final",),
    **dict.fromkeys(("get_wf_graph_png", "get_wf_graph_pdf", "get_wf_xml"), (44,)),
    **dict.fromkeys(("get_wf_vt_zip", "get_wf_modules"), (44,)),
    **dict.fromkeys(("get_vt_graph_png", "get_vt_graph_pdf", "get_vt_xml", "get_vt_zip"), ()),
    **dict.fromkeys(("get_vt_tagged_versions", "get_runnable_workflows"), ()),
}


@pytest.fixture
def anyone(server):
    with proxy(server) as calls:
        yield calls


@pytest.fixture
def owner(server):
    with proxy(server, server.token) as calls:
        yield calls


def sizes(calls, wfid, parameters=""):
    reply = calls.run_from_db(*DB, wfid, "", "", False, "", False, parameters, False)
    return [picture(content) for _, content in sorted(payload(reply).items())]


def test_a_ping_is_a_bare_one_and_a_wrong_call_says_what_is_right(anyone):
    assert anyone.try_ping() == 1
    assert "db_name, vt_id" in failure(anyone.get_vt_xml(1))
    assert "vt_id must be" in failure(anyone.get_vt_xml(*DB, [1]))
    with pytest.raises(xmlrpc.client.Fault, match="get_vt_xml"):
        anyone.get_vt_xmll()


def test_a_run_gives_pngs_whether_numbers_come_as_numbers_or_as_text(anyone, ids, runs):
    images = payload(anyone.run_from_db(*DB, ids.bars, "", 44, False, "", False, "", False))

    assert [min(picture(content)) > 100 for content in images.values()] == [True]
    assert payload(anyone.run_from_db(*DB, str(ids.bars), "", "0", True, "44")) == images
    assert payload(anyone.run_from_db(*DB, ids.strip, "", "", False, "Updated"))
    assert sizes(anyone, ids.script) == [(150, 50), (150, 100)]
    before = runs.stat().st_size
    for always in ("False", 0, True):
        payload(anyone.run_from_db(*DB, ids.script, "", 1, False, "", always))
    assert runs.stat().st_size == before + 1


def test_aliases_set_parameters_but_the_public_only_those_that_are_open(anyone, owner, ids):
    assert sizes(anyone, ids.script, "width=5$&$unknown=1")[0] == (250, 50)
    assert sizes(owner, ids.script, "site=a=b & c$&$ width = 8$&$")[0] == (400, 50)
    for text, cause in {"width=8": "at most 6", "site=x": "not open", "width": "no value"}.items():
        assert cause in failure(anyone.run_from_db(*DB, ids.script, "", 1, False, "", False, text))


def test_a_vistrails_alias_changes_its_figure(server, owner, files, tmp_path):
    project = server.serve(Project(tmp_path / "project"))
    address = "http://www.vistrails.org/download/download.php?type=DATA&id=head.120.vtk"
    project.write("vt-publish.toml", f'[mirrors]\n"{address}" = "head.vtk"\n')
    project.write("head.vtk", (files / "data/head.120.vtk").read_bytes())
    project.write("skull.vt", (files / "head.vt").read_bytes())
    wfid = project.json("add", "skull.vt", "--server", server.url, "--data", "head.vtk")["wfid"]
    sent = server.store / f"workflows/{wfid}/vt-publish.toml"
    assert address in sent.read_text()  # Nothing is fetched.

    bone, skin = (
        payload(owner.run_from_db(*DB, wfid, "", 15, False, "", False, text, False))
        for text in ("", "isovalue=30$&$diffuse_color=1.0,0.5,0.5")
    )

    assert bone.keys() == skin.keys() and bone != skin


def test_a_path_that_a_caller_names_is_never_touched(owner, ids, files, tmp_path):
    (tmp_path / "thesis.png").write_text("mine")

    for folder in (tmp_path, tmp_path / "new"):
        images = payload(owner.run_from_db(*DB, ids.bars, str(folder), 44, False, "", True, "", 1))
        assert list(images) == ["figure-001.png"]
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("thesis.png", "mine")
    ]
    refusals = {
        failure(reply)
        for path in (str(files / "head.vt"), str(tmp_path / "absent.vt"))
        for reply in (
            owner.add_vt_to_db(*DB, "me", path, "head.vt", -1, "me", True),
            owner.merge_vt(*DB, "me", path, ids.head, True),
        )
    }
    assert len(refusals) == 1 and "binary" in refusals.pop()


def test_a_drawing_is_binary_or_a_path_under_the_media_address(server, anyone, ids):
    for kind, start in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
        for name, rest, path in (
            ("wf", ("7",), f"workflows/graph_{ids.head}_7.{kind}"),
            ("vt", (), f"vistrails/graph_{ids.head}.{kind}"),
        ):
            method = getattr(anyone, f"get_{name}_graph_{kind}")
            content = payload(method(*DB, ids.head, *rest, False))
            assert content.startswith(start) and method(*DB, ids.head, *rest) == [path, 1]
            assert [*saved(server, [f"{server.url}/media/{path}"]).values()] == [content]


def test_a_vistrail_comes_back_as_the_original_reads_it(anyone, ids, stored):
    expected = stored("head.vt")
    names = [(item["name"], item["package"]) for item in expected["pipelines"]["7"]["modules"]]

    text = payload(anyone.get_vt_xml(*DB, ids.head))
    for content in (text.encode(), base64.b64decode(payload(anyone.get_vt_zip(*DB, ids.head)))):
        tags = vistrails.read(content, "head.vt").tags
        assert {name: int(tag.version) for name, tag in tags.items()} == expected["tags"]
    workflow = etree.fromstring(payload(anyone.get_wf_xml(*DB, ids.head, "7")))
    assert [(item.get("name"), item.get("package")) for item in workflow.iter("module")] == names
    modules = payload(anyone.get_wf_modules(*DB, ids.head, 7))
    assert [(item["name"], item["package"]) for item in modules] == names
    alone = base64.b64decode(payload(anyone.get_wf_vt_zip(*DB, ids.head, 7)))
    assert alone.startswith(b"<vistrail") and b"Imported workflow" in alone
    assert "is code" in failure(anyone.get_vt_xml(*DB, ids.script))


def test_tags_are_found_and_described(server, anyone, owner, ids, stored):
    expected = stored("head.vt")
    server.http.post(f"/api/workflows/{ids.head}/notes", json={"version": 7, "notes": "<é>\x1b&"})

    assert anyone.get_tag_version(*DB, ids.head, "volume rendering") == [42, 1]
    assert anyone.get_tag_version(*DB, ids.head, "7") == [-1, 1]
    tagged = {row["id"]: row for row in payload(owner.get_vt_tagged_versions(*DB, ids.head, 0))}
    assert {row["name"]: number for number, row in tagged.items()} == expected["tags"]
    assert tagged[7]["notes"] == "<é>\ufffd&" and tagged[7]["user"]
    assert datetime.strptime(tagged[7]["date"], "%d %b %Y %H:%M:%S").year > 2000
    local = next(r for r in payload(anyone.get_vt_tagged_versions(*DB, ids.head)) if r["thumbnail"])
    (content,) = saved(server, [f"{server.url}/media/{local['thumbnail']}"]).values()
    assert picture(content) and content == tagged[local["id"]]["thumbnail"]


def test_runnable_versions_are_those_whose_packages_are_here(server, anyone, ids, files):
    history = vistrails.read((files / "head.vt").read_bytes(), "mixed.vt")
    for number, changes in enumerate(({"name": "PythonSource"}, {"package": "org.example.x"}), 1):
        pipeline = history.version("7").pipeline
        pipeline["modules"][0] = pipeline["modules"][0] | changes
        added = history.add(pipeline_version("mixed.vt", pipeline), "7")
        history.tags[f"changed {number}"] = Tag(added.id)
    wfid = server.upload("mixed.vt", vistrails.write_bundle(history), public=True)
    with_code = payload(anyone.get_tag_version(*DB, wfid, "changed 1"))

    assert payload(anyone.get_runnable_workflows(*DB, wfid)) == [[7, 10, 15, 42], [with_code]]
    assert "org.vistrails.vistrails.vtk" in payload(anyone.get_package_list())


def test_lists_hold_only_what_the_caller_may_see(anyone, owner, ids):
    public, everything = (payload(calls.get_db_vt_list(*DB)) for calls in (anyone, owner))

    assert [row[:2] for row in everything if row not in public][:1] == [
        [ids.private, "mpl_scatter"]
    ]
    listed = etree.fromstring(payload(anyone.get_db_vt_list_xml(*DB)))
    assert [[item.get(name) for name in ("id", "name", "mod_time")] for item in listed] == [
        list(map(str, row)) for row in public
    ]


def test_a_private_workflow_and_a_missing_one_answer_alike(server, anyone, ids):
    for name, rest in READING.items():
        hidden, missing = (getattr(anyone, name)(*DB, wfid, *rest) for wfid in (ids.private, 9876))
        assert failure(hidden) == failure(missing), name
    call = xmlrpc.client.dumps((*DB, ids.private), "get_vt_xml")
    assert payload(*xmlrpc.client.loads(server.http.post("/", data=call).text)[0])  # As Bearer.
    with proxy(server, "wrong") as calls, pytest.raises(xmlrpc.client.ProtocolError, match="401"):
        calls.get_vt_xml(*DB, ids.private)


def test_adding_merging_and_removing_need_the_right_to_publish(server, anyone, owner, ids, files):
    content = (files / "head.vt").read_bytes()
    history = vistrails.read(content, "head.vt")
    pipeline = history.version("7").pipeline
    pipeline["modules"][0] = pipeline["modules"][0] | {"label": "Changed"}
    history.tags["newer"] = Tag(history.add(pipeline_version("head.vt", pipeline), "7").id)
    newer = vistrails.write_bundle(history)
    with proxy(server, server.new_token("Ruth", "run")) as runner:
        for calls in (anyone, runner):
            assert "token" in failure(calls.add_vt_to_db(*DB, "me", content, "x", -1, "", False))
            assert "token" in failure(calls.merge_vt(*DB, "me", newer, ids.head, False))
            assert "token" in failure(calls.remove_vt_from_db(*DB, "me", ids.head))

    wfid = payload(owner.add_vt_to_db(*DB, "me", content, "../head", -1, "me", False))
    assert wfid != ids.head and failure(anyone.get_vt_xml(*DB, wfid))
    assert owner.merge_vt(*DB, "me", newer, str(wfid), False) == [1, 1]
    assert payload(owner.get_tag_version(*DB, wfid, "newer")) > 43
    assert failure(owner.merge_vt(*DB, "me", content[:500], wfid, False))
    assert owner.remove_vt_from_db(*DB, "me", wfid) == [1, 1]
    assert "no such" in failure(owner.get_vt_xml(*DB, wfid))
    assert anyone.get_tag_version(*DB, ids.head, "newer") == [-1, 1]


def call_with(value, prologue=""):
    params = f"<params><param><value>{value}</value></param></params>"
    return f"{prologue}<methodCall><methodName>try_ping</methodName>{params}</methodCall>"


def test_what_is_not_a_call_is_refused(server):
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    bomb = call_with("&e10;", f'<!DOCTYPE m [<!ENTITY e0 "ha">{laughs}]>')
    for body, cause in (
        (bomb, "DOCTYPE"),
        (bomb.encode("utf-16"), "DOCTYPE"),
        (call_with("<array><data><value>" * 10_000), "elements"),
        (call_with("<int>many</int>"), "many"),
        (call_with("<struct><member><name>x</name></member></struct>"), "not an XML-RPC call"),
        (call_with("", '<?xml version="1.0" encoding="none"?>'), "encoding"),
        ("<html/>", "not an XML-RPC call"),
        ("", "not an XML-RPC call"),
    ):
        reply = server.anyone.post("/", data=body)
        assert reply.status_code == 400 and cause in reply.text
    assert server.anyone.post("/", data=call_with("x" * (1 << 20))).status_code == 413


def test_no_mix_of_arguments_makes_the_server_fail(server, ids):
    chance = random.Random(9)
    values = ["", "None", "-1", "9" * 5000, "é}{,=", "../x", 0, True, None, 1.5, b"\0", [], {}]
    for name in chance.choices([*READING], k=150):
        wfid = chance.choice([ids.notebook, ids.bars, ids.bars, chance.choice(values)])
        rest = chance.choices(values, k=len(READING[name]) + chance.choice((0, 0, 1)))
        call = xmlrpc.client.dumps((*DB, wfid, *rest), name, allow_none=True)

        reply = server.anyone.post("/", data=call.encode())

        assert reply.ok and xmlrpc.client.loads(reply.content)[0][0][1] in (0, 1), call[:600]
