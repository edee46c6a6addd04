"""A damaged or hostile file gets a clear refusal, and does nothing."""

import base64
import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from legacy.test_reading import sample
from support import shared
from vt_publish.errors import VtError
from vt_publish.sources import vistrails


def vistrail(*actions, version="1.0.4", after=""):
    """Each action follows the one before it."""
    steps = (f'<action id="{n + 1}" prevId="{n}">{body}</action>' for n, body in enumerate(actions))
    return f'<vistrail version="{version}">{"".join(steps)}{after}</vistrail>'.encode()


def bundle(members, method=zipfile.ZIP_DEFLATED):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", method, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def use(name, number=0):
    module = f'<abstraction id="{number}" name="{name}" internalVersion="1"/>'
    return f'<add what="abstraction">{module}</add>'


def groups(depth):
    nested = '<group id="0"><workflow>' * depth + "</workflow></group>" * depth
    return vistrail(f'<add what="group">{nested}</add>')


def doubling(levels):
    members = {f"abstraction_{n}.xml": vistrail(use(n + 1) + use(n + 1, 1)) for n in range(levels)}
    return bundle({"vistrail": vistrail(use(0)), **members})


def latest(data):
    history = vistrails.read(data, "old.vt")
    return history.version(history.head).pipeline


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
CASES = {
    "is empty": lambda: b"",
    "neither a zip nor XML": lambda: b"version 1\noid sha256:00",
    "truncated or damaged zip": lambda: bundle({"vistrail": vistrail("")})[:-30],
    "cannot be unpacked": lambda: bundle({"vistrail": vistrail("")}, 0).replace(
        b"prevId", b"prevID"
    ),
    'no member "vistrail"': lambda: bundle({"old/vistrail": vistrail("")}),
    "not packed as": lambda: bundle({"vistrail": vistrail("")}, zipfile.ZIP_BZIP2),
    "not well-formed XML.*line 1": lambda: vistrail("")[:-4],
    "not a vistrail": lambda: b"<html/>",
    'unknown schema "1.0.5"': lambda: vistrail("", version="1.0.5"),
    "version 5 follows version 9": lambda: vistrail(after='<action id="5" prevId="9"/>'),
    "broken action chain": lambda: vistrail(
        after='<action id="1" prevId="2"/><action id="2" prevId="1"/>'
    ),
    "second version 1": lambda: vistrail("", after='<action id="1" prevId="0"/>'),
    "not a number": lambda: vistrail(after='<action id="x" prevId="0"/>'),
    "version 1 .* module 3, which is not there": lambda: vistrail(
        '<delete what="module" objectId="3"/>'
    ),
    "unpacked, is larger than 64 MB": lambda: bundle({"vistrail": bytes(65 << 20)}),
    "XML entities": lambda: (
        f'<!DOCTYPE v [<!ENTITY e0 "ha">{LAUGHS}]>'.encode() + vistrail(version="&e10;")
    ),
    "declares XML": lambda: b'<!DOCTYPE v [<!ENTITY e SYSTEM "other.txt">]>' + vistrail("&e;"),
    "3000000 tags": lambda: vistrail("<a/>" * 3_000_000),
    "more than 256 elements": lambda: groups(5000),
    "more than 32 deep": lambda: groups(33),
    "contains itself": lambda: bundle(
        {"vistrail": vistrail(use("A")), "abstraction_A.xml": vistrail(use("A"))}
    ),
    "holds more than 5000 modules": lambda: doubling(30),
    "not a plain dictionary": lambda: vistrail(
        after='<annotation key="__vistrail_vars__" value="exit()"/>'
    ),
    "not whole base64": lambda: b'<vtlink vtcontent="abcde"/>',
    "in a database, which is never asked": lambda: b'<vtlink host="localhost" vtid="3"/>',
    "link to nothing": lambda: b'<vtlink version="None"/>',
}


@pytest.mark.parametrize("message", CASES)
def test_a_bad_file_is_refused_with_its_fault_named(message):
    with pytest.raises(VtError, match=message) as refusal:
        latest(CASES[message]())

    assert refusal.value.remedy


def test_the_modules_of_all_groups_count_together(monkeypatch):
    monkeypatch.setattr("vt_publish.legacy.operations.MOST_MODULES", 100)

    with pytest.raises(VtError, match="hold more than 100 modules"):
        latest(doubling(6))


def test_a_broken_branch_leaves_the_other_versions_usable():
    broken = '<action id="2" prevId="0"><delete what="module" objectId="3"/></action>'
    history = vistrails.read(vistrail(use("Lost"), after=broken), "old.xml")

    assert [node.id for node, _ in history.walk()] == ["0", "1"]
    assert history.version("1").pipeline["modules"][0]["missing"]
    with pytest.raises(VtError, match="version 2"):
        vistrails.write_bundle(history)


def test_member_names_reach_neither_the_disk_nor_a_written_file(project):
    names = [
        "../out.txt",
        f"{project.root}/out.txt",
        "thumbs/../../out.txt",
        "abstraction_/../out.xml",
    ]
    project.write("in/old.vt", bundle({"vistrail": vistrail("")} | dict.fromkeys(names, "x")))
    project.vt("checkout", "old.vt", "-o", "new.vt", cwd="in")

    assert zipfile.ZipFile(project / "in/new.vt").namelist() == ["vistrail"]
    assert not list(project.root.parent.rglob("out.*"))


def test_the_command_names_the_file_and_shows_no_traceback(project):
    cut = base64.b64encode(bundle({"vistrail": vistrail("")})[:50]).decode()
    project.write("cut.vtl", f'<vtlink vtcontent="{cut}"/>')

    for command in ("show", "run"):
        assert "cut.vtl is a truncated" in project.vt(command, "cut.vtl", expect=1).stderr


@pytest.fixture(scope="module")
def documents():
    plain = [
        (shared("vistrails/files") / name).read_bytes()
        for name in ("tests_test_alias.xml", "tests_pythonsource.xml")
    ]
    return [*plain, vistrails.write_xml(vistrails.single(sample("primes.vt"), "30"))]


@settings(max_examples=150)
@given(st.data())
def test_any_damage_to_a_document_gives_a_pipeline_or_a_refusal(documents, data):
    root = etree.fromstring(documents[data.draw(st.integers(0, 2))])
    for _ in range(3):
        items = list(root.iterdescendants("*"))
        item = items[data.draw(st.integers(0, len(items) - 1))]
        text = data.draw(st.sampled_from(["", "-1", "0", "2", "nan", "module", "9" * 30, None]))
        if text is None or not item.keys():
            item.getparent().remove(item)
        else:
            item.set(data.draw(st.sampled_from(sorted(item.keys()))), text)
    try:
        history = vistrails.read(etree.tostring(root), "old.xml")
        written = vistrails.read(vistrails.write_bundle(history), "old.vt")
    except VtError as error:
        assert "old.xml" in error.message or "line" in error.message
    else:
        assert written.version(written.head).pipeline == history.version(history.head).pipeline
