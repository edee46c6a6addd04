"""insert, list, retarget and detach, on the command line and from Python."""

import re

import docx
import pptx
import pytest

import vt_publish_office as office
from office import helpers
from office.helpers import (
    BLUE,
    FIGURE,
    NEW_TABLE,
    OLD_TABLE,
    RED,
    TABLE,
    VALUE,
    build,
    colours,
    paragraphs,
    select,
    tables,
    xml,
)
from vt_publish.errors import VtError

either = pytest.mark.parametrize("kind", ["docx", "pptx"])


def report_with_headings():
    opened = helpers.blank_document()
    for title in ("Author’s results", "Discussion"):
        opened.add_heading(title)
        last = opened.add_paragraph("Prose")
    mark = '<w:bookmarkStart w:id="1" w:name="Summary"/><w:bookmarkEnd w:id="1"/>'
    last._p.extend(helpers.fragment(mark))
    return opened


def test_insert_puts_results_after_a_heading_or_bookmark_or_at_the_end(lab):
    before = (path := lab.save(report_with_headings())).read_bytes()

    lab.vt("insert", path, "stats.py", "--value", "mean:.1f")
    lab.vt("insert", path, "plots.py, width=5cm", "--after", "author's results")
    lab.vt("insert", path, "filename=stats.py, output=summary", "--after", "Summary")

    blocks = select(xml(path), "w:body/w:p | w:body/w:tbl")
    assert [helpers.text_of(block)[:6] for block in blocks] == [
        *("Author", "", "Prose", "Discus", "Prose", "sitenh", "0.8")
    ]
    assert colours(path) == [RED]
    assert [item["kind"] for item in lab.json("list", path)] == ["source", "source", "value"]
    helpers.assert_as_valid(path, before)


def test_insert_uses_a_slides_empty_placeholder_a_named_shape_or_its_free_room(lab):
    deck = pptx.Presentation()
    for layout in (1, 5):
        deck.slides.add_slide(deck.slide_layouts[layout]).shapes.title.text = "Tides"
    before = (path := lab.save(deck)).read_bytes()

    lab.vt("insert", path, "plots.py", "--slide", "1")
    office.insert(path, TABLE, slide=2)
    office.insert(path, VALUE, slide=2, shape="title 1")

    (_, picture), (title, table) = (slide.shapes for slide in pptx.Presentation(path).slides)
    assert picture.is_placeholder and colours(path) == [RED]
    assert table.top >= title.top + title.height and tables(path) == [OLD_TABLE]
    assert title.text_frame.text == "Tides\n0.81"
    helpers.assert_as_valid(path, before)


def test_a_mistake_in_a_command_names_the_nearest_match_and_changes_nothing(lab):
    office.insert(path := lab.save(report_with_headings()), VALUE)
    before = path.read_bytes()

    for call, words in (
        (lambda: office.insert(path, "plots.py", after="Discusion"), '"Discussion"'),
        (lambda: office.insert(path, "stats.py", value="maen"), '"mean"'),
        (lambda: office.insert(path, "plots.py", slide=1), "no slides"),
        (lambda: office.insert(lab.deck("A"), "plots.py", slide=2), "has 1 slide"),
        (lambda: office.retarget(path, "mean", params={"scael": 2}), '"scale"'),
        (lambda: office.retarget(path, "mean", unset=["scael"]), "scael"),
        (lambda: office.detach(path, "maen"), '"mean"'),
    ):
        with pytest.raises(VtError, match=words):
            call()

    assert path.read_bytes() == before


@either
def test_retarget_changes_the_parameters_of_the_chosen_result_only(lab, kind):
    build(path := lab.either(kind, VALUE, VALUE))

    done = lab.vt("retarget", path, "2", "--param", "scale=2")

    assert "mean 0.81 -> 1.62" in done.stdout and paragraphs(path) == ["0.81", "1.62"]
    assert not build(path).written
    assert "params={scale=2}" in office.results(path)[1].placeholder
    office.retarget(path, "mean", unset=["scale"])
    assert paragraphs(path) == ["0.81", "0.81"]


def test_retarget_goes_to_an_earlier_version_and_back(lab):
    lab.write("versions.py", "n = 1")
    version = (
        build(path := lab.document("{{vtvalue: [filename=versions.py] n}}"))
        .answers[0]
        .result.version
    )
    lab.write("versions.py", "n = 2")
    build(path)

    lab.vt("retarget", path, "versions.py", "--version", version)

    assert paragraphs(path) == ["1"] and not build(path).written
    lab.vt("retarget", path, "n", "--latest")
    assert paragraphs(path) == ["2"]


@either
def test_retarget_can_resize_a_figure_and_turn_it_into_a_table(lab, kind):
    build(path := lab.either(kind, FIGURE))

    office.retarget(path, 1, width="4cm", alt="Smaller")

    assert select(xml(path), "//a:xfrm/a:ext/@cx")[-1] == "1440000"
    assert "Smaller" in select(xml(path), "//@descr")
    before = path.read_bytes()
    office.retarget(path, 1, filename="stats.py", output="summary")
    assert tables(path) == [OLD_TABLE] and not helpers.media(path)
    helpers.assert_as_valid(path, before)


@either
def test_detach_leaves_ordinary_content_with_no_trace(lab, kind):
    path = lab.either(kind, f"Mean {VALUE} m", TABLE, FIGURE[:-2] + ", embedworkflow}}")
    names = helpers.members(path).keys()
    build(path)
    lab.change()
    build(path, track=True)
    before = path.read_bytes()

    lab.vt("detach", path, "-o", copy := lab.name(path.suffix))

    assert path.read_bytes() == before
    lab.data()
    assert not build(copy).answers
    assert (paragraphs(copy)[0], tables(copy), colours(copy)) == (
        "Mean 1.02 m",
        [NEW_TABLE],
        [BLUE],
    )
    assert helpers.members(copy).keys() - names <= {
        *helpers.media(copy),
        "word/_rels/document.xml.rels",
    }
    for name, data in helpers.members(copy).items():
        assert not re.search(rb"vt-publish|vt1[._]|vistrail|ADDIN|bmk=|\.py\b", data), name
    helpers.assert_as_valid(copy, before)


@either
def test_detaching_one_typed_over_result_keeps_the_text_and_the_others_live(lab, kind):
    build(path := lab.either(kind, VALUE, TABLE))
    helpers.type_over(path, "0.81", "nearly 1")
    lab.change()

    office.detach(path, 1)

    assert not [note for note in build(path).notes if "no longer" in note]
    assert paragraphs(path)[0] == "nearly 1" and tables(path) == [NEW_TABLE]


def test_the_api_edits_an_open_document_and_the_callers_objects_stay_good(lab):
    opened, path = report_with_headings(), lab.name(".docx")
    sentence = opened.add_paragraph(f"Mean {VALUE}")
    office.insert(opened, "plots.py", after="Discussion", path=path)
    office.insert(opened, TABLE, path=path)
    lab.change()

    office.refresh(opened, path=path)

    sentence.add_run(" m")
    assert sentence.text == "Mean 1.02 m" and opened.tables[0].cell(2, 0).text == "Leith"
    assert [entry.text for entry in office.results(opened, path=path)] == [None, "1.02", None]
    opened.add_picture(helpers.png())
    opened.save(path)
    assert colours(path) == [BLUE, (0, 128, 0)] and len(helpers.media(path)) == 2
    assert not build(path).written
    helpers.assert_as_valid(path, lab.document().read_bytes())
    office.detach(opened := docx.Document(path), path=path)
    opened.save(path)
    assert office.results(path) == [] and "docProps/custom.xml" not in helpers.members(path)


def test_the_api_edits_an_open_presentation(lab, monkeypatch):
    monkeypatch.chdir(lab.root)
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = VALUE
    office.insert(deck, "plots.py, format=svg", slide=1)
    lab.change()

    office.retarget(deck, "mean", params={"scale": 2})

    slide.shapes.add_picture(helpers.png(), 0, 0)
    assert slide.shapes.title.text == "2.04"
    path = lab.save(deck)
    assert colours(path) == [BLUE, (0, 128, 0)] and len(helpers.media(path)) == 3
    helpers.assert_as_valid(path, lab.deck().read_bytes())


def test_building_a_copy_leaves_the_original_and_links_from_the_copys_folder(lab):
    before = (path := lab.document(FIGURE)).read_bytes()

    lab.vt("build", path, "-o", copy := lab / "to send" / "copy.docx")

    link = helpers.target(copy, helpers.BODY, select(xml(copy), "//a:hlinkClick/@r:id")[0])
    assert path.read_bytes() == before and (copy.parent / link).exists()


def test_insert_says_that_it_mended_the_index_even_when_it_fails(lab):
    other = helpers.Lab(lab.root.with_name("damaged"))
    other.write(".vt-publish/store/index.sqlite", "not a database" * 100)
    other.write("sum.py", "total = 3")
    try:
        done = other.vt("insert", other.document(), "sum.py", "--value", "totl", expect=1)
    finally:
        other.stop()

    assert "the private index was damaged" in done.stderr


def test_a_parameter_that_a_syntax_error_hides_is_not_just_called_unknown(lab):
    lab.write("slip.py", "year = 2020\nprint(year")
    path = lab.document("{{vtvalue: [filename=slip.py, params={year=2021}] year}}")

    (error,) = helpers.errors(build(path, failing=["unknown-parameter"]))

    assert "syntax error" in error.remedy
