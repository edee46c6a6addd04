"""A tagged draft stays as it was, and `diff` says what has changed since, and why."""

import hashlib
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from provenance.planted import DOCUMENTS
from vt_publish.provenance.changes import compare
from vt_publish.provenance.differences import differences
from vt_publish.results import Input, Record, Result
from vt_publish.store.database import Store
from vt_publish.store.drafts import Use

STATS = """
import helper
scale = 1
mean = helper.twice(float(open("tides.csv").read())) * scale
"""
PLOT = """
import random
from PIL import Image
Image.new("RGB", (9, 9), (int(float(open("tides.csv").read())), 0, 0)).save("plot.png")
"""
MEAN = '<vistrail filename="stats.py" value="mean:.1f"/>\n\n'
FIXED = '<vistrail filename="fixed.py" value="{}"/>\n\n'
FIGURE = '<vistrail filename="plot.py"/>\n\n'


@pytest.fixture
def notes(project):
    project.write("vt-publish.toml", 'archive_limit_mb = 0\nlink_base = "https://example.org/"')
    project.write("tides.csv", "1.5")
    project.write("helper.py", "def twice(x): return 2 * x")
    project.write("stats.py", STATS + project.mark("stats"))
    project.write("fixed.py", "one, two = 1, 2")
    project.write("plot.py", PLOT)
    project.write("notes.md", MEAN + FIGURE + FIXED.format("one"))
    project.vt("build", "notes.md")
    project.vt("tag", "notes.md", "Round 1/2")
    project.ran()
    return project


def changes(project, document="notes.md", expect=0):
    report = project.json("diff", document, "round 1/2", expect=expect)
    return {item["name"]: item for item in report["changes"]}


def test_a_new_drawing_of_a_source_is_not_taken_for_its_figure(notes):
    notes.edit("notes.md", FIGURE, FIGURE.replace("/>", ' query="Image"/>') + FIGURE)
    notes.vt("build", "notes.md")

    found = notes.json("diff", "notes.md", "round 1/2")["changes"]
    assert [item["change"] for item in found] == ["new"]


def test_diff_lists_what_changed_came_and_went_and_why(notes):
    assert changes(notes) == {}
    notes.write("tides.csv", "4")
    stale = changes(notes, expect=1)
    assert [item["change"] for item in stale.values()] == ["stale", "stale"]
    assert stale["mean"]["reasons"] == ["tides.csv changed"]
    assert notes.ran() == []

    notes.write("helper.py", "def twice(x): return x + x")
    mean = MEAN.replace("/>", ' params="scale=10"/>')
    notes.write("notes.md", FIXED.format("two") + FIGURE + mean)
    notes.vt("build", "notes.md")
    found = changes(notes)

    assert {name: (item["kind"], item["change"]) for name, item in found.items()} == {
        "two": ("number", "new"),
        "plot.py": ("figure", "changed"),
        "mean": ("number", "changed"),
        "one": ("number", "gone"),
    }
    why = {(item["kind"], item["name"]) for item in found["mean"]["differences"]}
    assert {("code", "helper.py"), ("parameter", "scale"), ("input", "tides.csv")} <= why
    assert (notes / found["plot.py"]["before"]).is_file()
    assert "mean 3.0 -> 80.0" in notes.vt("diff", "notes.md", "Round 1/2").stdout


def test_a_draft_outlives_builds_and_clean_and_keeps_its_links_good(notes):
    old_link = re.search(r"\w+\.html", (notes / "notes.built.md").read_text())[0]
    notes.write("tides.csv", "4")
    notes.vt("build", "notes.md")
    drafts = notes / "vistrails-results/notes-md/drafts"
    shutil.move(drafts, notes.root.with_name("on-another-branch"))
    notes.vt("clean")
    shutil.move(notes.root.with_name("on-another-branch"), drafts)
    notes.vt("export", "notes.md", "--to", "site", "-o", "pages")

    assert Store(notes.root).read(hashlib.sha256(b"1.5").hexdigest()) == b"1.5"
    assert old_link not in (notes / "notes.built.md").read_text()
    picture = re.search('src="(.*?)"', (notes / "pages" / old_link).read_text())[1]
    assert (notes / "pages" / picture).is_file()

    shutil.rmtree(notes / ".vt-publish")  # As in a clone.
    assert changes(notes)["mean"]["before"] == "3.0"


def test_tag_refuses_a_taken_name_and_a_stale_document(notes):
    assert "--move" in notes.vt("tag", "notes.md", "ROUND 1/2", expect=1).stderr
    assert "Round 1/2" in notes.vt("diff", "notes.md", "round 12", expect=1).stderr
    notes.write("tides.csv", "4")
    assert "tides.csv changed" in notes.vt("tag", "notes.md", "second", expect=1).stderr
    assert notes.ran() == []

    notes.vt("build", "notes.md")
    notes.vt("tag", "notes.md", "Round 1/2", "--move")
    assert changes(notes) == {}
    next((notes / "vistrails-results").glob("*/drafts/*/results.jsonl")).write_text("")
    assert "damaged" in notes.vt("diff", "notes.md", "Round 1/2", expect=1).stderr
    notes.vt("tag", "notes.md", "Round 1/2", "--delete")
    assert "no draft" in notes.vt("diff", "notes.md", "Round 1/2", expect=1).stderr


def test_a_page_shows_both_samples_when_a_draft_has_its_id(project):
    project.write("plot.py", PLOT.replace('int(float(open("tides.csv").read()))', "0"))
    project.edit("plot.py", "(0, 0, 0)", "tuple(random.randbytes(3))")
    project.write("notes.md", FIGURE)
    project.vt("build", "notes.md")
    project.vt("tag", "notes.md", "round 1/2")
    project.vt("build", "notes.md", "--force")
    project.vt("export", "notes.md", "--to", "site")

    assert changes(project)["plot.py"]["reasons"] == ["it ran again, and came out differently"]
    (page,) = (project / "notes-site").glob("*.html")
    assert len(set(re.findall('src="(.*?)"', page.read_text()))) == 2


@pytest.mark.parametrize("document", DOCUMENTS[:4])
def test_each_type_of_document_equals_its_own_draft(planted, document):
    report = planted.json("diff", document, "submitted")
    assert report["changes"] == []
    assert {"number", "figure", "table"} <= {item["kind"] for item in report["unchanged"]}


def test_a_drafts_name_also_tags_the_documents_cells(planted):
    for name in ("paper.tex", "site/index.rst"):
        assert planted.json("tags", name)["submitted"]
    assert planted.json("tags", "report.docx") == {"submitted": None}


def result(name="r", **record):
    step = Record(id=name, **{"key": "k", **record})
    return Result(id=name, workflow="a.py", version="v", records=(step,), outputs=())


def test_differences_name_packages_and_inputs():
    old = result(packages={"numpy": "1.26"}, inputs=(Input("file", "a.csv", "1"),))
    new = result("s", packages={"numpy": "2.0"}, inputs=(Input("file", "b.csv", "1"),))

    assert differences(old, old) == []
    assert list(map(str, differences(old, new))) == [
        "a.csv is no longer used",
        "b.csv is now used",
        "numpy 1.26 -> 2.0",
    ]


def use(subject, text, session=""):
    shown, made = [{"text": text}], result(subject + text)
    known = {"subject": subject, "variant": "", "look": "", "session": session}
    return Use(label=subject, place="", result=made, shown=shown, linked=False, **known)


def test_an_edited_block_is_changed_and_not_gone():
    old = [use("a", "1", "s"), use("b", "2", "s"), use("c", "3", "s")]
    new = [use("z", "0", "s"), old[0], use("edited", "4", "s"), old[2]]

    assert [change.state for change in compare(old, new, {})] == ["new", "same", "changed", "same"]


USES = st.lists(
    st.builds(use, st.sampled_from("abcd"), st.sampled_from("12"), st.sampled_from(["", "s"]))
)


@given(USES, USES)
def test_each_use_is_accounted_for_once_and_the_same_ones_look_the_same(old, new):
    found = compare(old, new, {})

    assert sorted(id(change.old) for change in found if change.old) == sorted(map(id, old))
    assert [change.new for change in found if change.new] == new
    assert all(c.old.shown == c.new.shown for c in found if c.state == "same")
