"""Results in Word documents that people keep editing."""

from copy import deepcopy

import docx
import pytest
from docx.shared import Cm

from office import helpers
from office.helpers import (
    BLUE,
    BODY,
    FIGURE,
    NEW_TABLE,
    OLD_TABLE,
    RED,
    TABLE,
    VALUE,
    append,
    build,
    editing,
    paragraphs,
    run,
    select,
    xml,
)
from support import shared

ANNA = 'w:author="Anna" w:date="2020-01-01T00:00:00Z"'


def sizes(path, name=BODY):
    extents = select(xml(path, name), "//wp:inline/wp:extent")
    return [(int(extent.get("cx")), int(extent.get("cy"))) for extent in extents]


def in_every_story(lab):
    """A file with the same results in a header, a footer, both kinds of note and a table."""
    path = lab.copy(shared("office") / "poi-Bug54849.docx")
    typed = f"<w:p>{run(f'Mean {VALUE} m')}</w:p><w:p>{run(FIGURE[:-2] + ', width=2cm}}')}</w:p>"
    for name in ("header1", "footer1", "footnotes", "endnotes"):
        with editing(path, f"word/{name}.xml") as root:
            (root[-1] if "notes" in name else root).extend(helpers.fragment(typed))
    with editing(path) as root:
        select(root, "//w:tc")[0].extend(helpers.fragment(typed))
    return path


def in_a_text_box(lab, *texts):
    path = lab.copy(shared("office") / "mammoth-text-box.docx")
    with editing(path) as root:
        for content in select(root, "//w:txbxContent"):
            content.extend(helpers.fragment("".join(f"<w:p>{run(text)}</w:p>" for text in texts)))
    return path


def in_content_controls(lab):
    path = lab.document()
    control = (
        '<w:sdt><w:sdtPr><w:tag w:val="theirs"/>{}</w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>'
    )
    append(path, f"<w:p>{run('A ')}{control.format('', run(VALUE))}</w:p>")
    append(path, f"<w:p>{run('B ')}{control.format('<w:text/>', run(VALUE))}</w:p>")
    append(path, control.format("", f"<w:p>{run('C ' + VALUE)}</w:p><w:p>{run(FIGURE)}</w:p>"))
    append(path, control.format("", f"<w:p>{run(TABLE)}</w:p>"))
    return path


def test_a_placeholder_split_over_runs_is_found_and_its_neighbours_keep_their_look(lab):
    append(
        path := lab.document(),
        f"<w:p>{run('The ', '<w:i/>')}{run('mean {', '<w:b/>')}<w:proofErr w:type='spellStart'/>"
        f"{run('{vtvalue: [filename=st')}<w:proofErr w:type='spellEnd'/>"
        f"{run('ats.py] mean:.2f}} and ' + VALUE + ' {{other}}', '<w:strike/>')}</w:p>",
    )
    build(path)
    lab.change()

    report = build(path)

    shown = [
        (r.text, r.italic, r.bold, r.font.strike) for r in docx.Document(path).paragraphs[0].runs
    ]
    assert [item for item in shown if item[0]] == [
        ("The ", True, None, None),
        ("mean ", None, True, None),
        ("1.02", None, True, None),
        (" and ", None, None, True),
        ("1.02", None, None, True),
        (" {{other}}", None, None, True),
    ]
    assert [answer.before[0].text for answer in report.answers] == ["0.81", "0.81"]


def test_results_in_headers_footers_notes_and_cells_are_refreshed(lab):
    build(path := in_every_story(lab))
    lab.change()

    report = build(path)

    assert paragraphs(path).count("Mean 1.02 m") == 5
    assert helpers.colours(path) == [BLUE] * 5
    assert len(helpers.media(path)) == 1
    assert report.answers[2].reference.origin.place.startswith("header, paragraph")


def test_both_copies_of_a_text_box_agree_and_a_picture_fits_in_it(lab):
    build(path := in_a_text_box(lab, f"Mean {VALUE}", FIGURE, TABLE))
    lab.change()

    report = build(path)

    assert paragraphs(path).count("Mean 1.02") == 2
    assert helpers.tables(path) == [NEW_TABLE] * 2
    first, second = sizes(path)
    assert first == second and first[0] < int(select(xml(path), "//wp:anchor/wp:extent/@cx")[0])
    assert len(report.answers) == 3


def test_results_inside_other_peoples_content_controls_leave_the_controls(lab):
    build(path := in_content_controls(lab))
    lab.change()

    build(path)

    assert paragraphs(path)[:3] == ["A 1.02", "B 1.02", "C 1.02"]
    contents = select(xml(path), "//w:sdt[w:sdtPr/w:tag/@w:val='theirs']/w:sdtContent")
    assert select(xml(path), "//w:sdtPr/w:text")
    assert list(map(helpers.text_of, contents[:3])) == ["1.02", "1.02", "C 1.02"]


def test_results_in_every_place_are_found_again_after_libreoffice(lab):
    tracked = lab.document(f"Mean {VALUE} m", TABLE)
    printed = lab.document("{{vistrail: filename=stats.py, output=stdout}}")
    files = [
        in_every_story(lab),
        in_a_text_box(lab, f"Mean {VALUE}", FIGURE),
        in_content_controls(lab),
    ]
    for path in (*files, tracked, printed):
        build(path)
    lab.data(mean=5, table=[*OLD_TABLE[:2], ["Ayr", "1", "0.1"], ["Uig", "2", "0.2"]])
    build(tracked, track=True)
    helpers.through_libreoffice(*files, tracked, printed)
    lab.change()

    for path in (*files, tracked, printed):
        assert not [note for note in build(path).notes if "no longer" in note]
        assert not [text for text in paragraphs(path) if "0.81" in text]
        assert RED not in helpers.colours(path)

    assert paragraphs(files[0]).count("Mean 1.02 m") >= 5
    assert paragraphs(files[1]).count("Mean 1.02") == 2
    assert paragraphs(files[2])[:3] == ["A 1.02", "B 1.02", "C 1.02"]
    assert helpers.tables(files[2]) == [NEW_TABLE]
    assert paragraphs(tracked)[0] == "Mean 1.02 m" and helpers.tables(tracked) == [NEW_TABLE]


def test_an_inserted_placeholder_counts_a_deleted_one_does_not_and_both_marks_survive(lab):
    deleted = run("{{vtvalue: [filename=gone.py] x}}").replace("w:t", "w:delText")
    append(
        path := lab.document(),
        f'<w:p><w:del w:id="1" {ANNA}>{deleted}</w:del>'
        f'<w:ins w:id="2" {ANNA}>{run(f"About {VALUE} m")}</w:ins></w:p>',
    )
    build(path)
    assert helpers.text_of(select(xml(path), "//w:ins[@w:author='Anna']")[0]) == "About 0.81 m"
    lab.change()

    build(path, track=True)

    assert paragraphs(path) == ["About 1.02 m"]
    assert "gone.py" in select(xml(path), "string(//w:del[@w:author='Anna'])")
    helpers.settle(path, accept=False, only="//*[@w:author='vt-publish']")
    assert select(xml(path), "//w:ins[@w:author='Anna']//w:t/text()") == ["About ", "0.81", " m"]


@pytest.mark.parametrize("accept", [True, False])
def test_tracked_changes_to_values_and_tables_stay_live_whether_accepted_or_not(lab, accept):
    build(path := lab.document(VALUE, TABLE))
    with editing(path, "word/settings.xml") as root:
        select(root, "w:defaultTabStop")[0].addprevious(*helpers.fragment("<w:trackRevisions/>"))
    changed = [OLD_TABLE[0], ["Leith", "9", "3.2"], ["Oban", "12", "1.7"]]
    lab.data(mean=1.0213, table=changed)
    build(path)
    assert select(xml(path), "//w:delText/text()") == ["0.81", "1.5", "Wick", "7", "2.5"]
    assert not build(path).written

    helpers.settle(path, accept=accept)

    assert helpers.tables(path) == [changed if accept else OLD_TABLE]
    assert paragraphs(path)[0] == ("1.02" if accept else "0.81")
    assert build(path).written != accept
    lab.data(mean=3, table=NEW_TABLE)
    build(path)
    assert paragraphs(path)[0] == "3.00" and helpers.tables(path) == [NEW_TABLE]
    assert select(xml(path), "//w:delText/text()")[0] == ("1.02" if accept else "0.81")


def test_revisions_that_are_only_partly_accepted_are_not_taken_for_typing(lab):
    build(path := lab.document(TABLE))
    lab.change()
    build(path, track=True)
    helpers.settle(path, accept=False, only="//w:tr[2]//w:ins | //w:tr[2]//w:del")

    build(path)

    assert helpers.tables(path) == [NEW_TABLE]


def test_a_number_that_moves_back_leaves_no_revision(lab):
    build(path := lab.document(VALUE, TABLE))
    lab.change()
    build(path, track=True)
    lab.data()

    build(path, track=True)

    assert not select(xml(path), "//w:ins | //w:del")
    assert paragraphs(path)[0] == "0.81" and helpers.tables(path) == [OLD_TABLE]


def test_a_comment_on_a_value_or_on_a_row_that_goes_is_kept(lab):
    build(path := lab.document(VALUE, TABLE))
    opened = docx.Document(path)
    opened.add_comment([r for r in opened.paragraphs[0].runs if r.text], "Sure?", author="Anna")
    opened.add_comment(opened.tables[0].cell(2, 1).paragraphs[0].runs, "Few", author="Anna")
    opened.save(path)
    lab.data(mean=1.0213, table=OLD_TABLE[:2])

    build(path)

    root = xml(path)
    for name in ("commentRangeStart", "commentRangeEnd", "commentReference"):
        assert len(select(root, f"//w:{name}")) == 2
    assert select(root, "(//w:commentRangeStart)[1]/following::w:t[1]/text()") == ["1.02"]


def test_a_value_whose_field_was_stripped_is_found_by_its_bookmark(lab):
    build(path := lab.document(f"Mean {VALUE} m", TABLE))
    with editing(path) as root:
        for holder in select(root, "//w:r[w:fldChar or w:instrText] | //w:tblCaption"):
            holder.getparent().remove(holder)
    lab.change()

    build(path)

    assert paragraphs(path)[0] == "Mean 1.02 m" and helpers.tables(path) == [NEW_TABLE]
    assert len(select(xml(path), "//w:instrText")) == 2


def test_results_copied_within_a_file_and_into_another_folder_stay_live(lab):
    build(path := lab.document(f"Mean {VALUE}", FIGURE, TABLE))
    source, other = docx.Document(path), helpers.blank_document()
    for block in list(source.element.body)[:-1]:
        other.element.body.sectPr.addprevious(copy := deepcopy(block))
        helpers.relink(copy, source.part, other.part, lambda d: other.part.get_or_add_image(d)[0])
    source.element.body.sectPr.addprevious(deepcopy(source.paragraphs[0]._p))
    source.save(path)
    other.save(elsewhere := lab.write("letters/letter.docx", b""))
    lab.change()

    build(path)
    build(elsewhere)

    assert paragraphs(path).count("Mean 1.02") == 2
    assert len(set(select(xml(path), "//w:bookmarkStart/@w:name"))) == 3
    assert paragraphs(elsewhere)[0] == "Mean 1.02" and helpers.tables(elsewhere) == [NEW_TABLE]
    assert helpers.colours(elsewhere) == [BLUE]


def test_pictures_fit_their_column_or_cell_without_distortion(lab):
    lab.data(figures=[("red", (20, 10))])
    opened = helpers.blank_document()
    opened.add_paragraph(FIGURE)
    opened.add_paragraph(FIGURE[:-2] + ", width=5cm, alt=Tides at Oban}}")
    opened.add_paragraph(FIGURE[:-2] + ", width=50%}}")
    opened.add_table(1, 3).cell(0, 1).text = FIGURE

    build(path := lab.save(opened))

    column = Cm(15.24)
    widths = [column, Cm(5), column // 2, column // 3 - 137160]
    assert sizes(path) == [(width, width // 2) for width in widths]
    assert select(xml(path), "//wp:docPr/@descr")[:2] == ["Figure: plots", "Tides at Oban"]
    link = helpers.target(path, BODY, select(xml(path), "//a:hlinkClick/@r:id")[0])
    assert "plots.py" in (lab / link).read_text()


def test_a_picture_keeps_the_authors_size_crop_and_alt_text(lab):
    build(path := lab.document(FIGURE))
    with editing(path) as root:
        for extent in select(root, "//wp:extent | //a:xfrm/a:ext"):
            extent.attrib.update({"cx": "1000000", "cy": "1500000"})
        select(root, "//a:blip")[0].addnext(*helpers.fragment('<a:srcRect l="50000"/>'))
        select(root, "//wp:docPr")[0].attrib.update({"descr": "My words", "name": "Mine"})
    lab.change()
    build(path)
    assert sizes(path) == [(1000000, 1500000)] and helpers.colours(path) == [BLUE]
    lab.data(figures=[("red", (4, 2))])

    build(path)

    assert sizes(path) == [(1000000, 1000000)]
    assert select(xml(path), "//wp:docPr/@descr | //a:srcRect/@l") == ["My words", "50000"]


def test_a_placeholder_in_alt_text_takes_over_that_picture_alone(lab):
    path = lab.copy(sample := shared("office") / "sdk-svg.docx")
    with editing(path) as root:
        select(root, "//wp:docPr")[0].set("descr", f"Tides. {FIGURE}")

    build(path)

    assert helpers.colours(path) == [RED] and len(helpers.media(path)) == 1
    assert select(xml(path), "//wp:docPr/@descr") == ["Tides."]
    assert sizes(path)[0][0] == sizes(sample)[0][0]
    assert sizes(path)[0][0] / sizes(path)[0][1] == pytest.approx(4 / 3, rel=0.001)


def test_drawing_ids_are_unique_across_all_parts(lab):
    append(
        path := lab.copy(shared("office") / "pydocx-having-images.docx"),
        f"<w:p>{run(FIGURE * 9)}</w:p>",
    )

    build(path)

    ids = [n for root in helpers.stories(path).values() for n in select(root, "//wp:docPr/@id")]
    assert len(set(ids)) == len(ids) == 15


def test_a_table_keeps_its_paragraphs_section_and_does_not_touch_another_table(lab):
    opened = helpers.blank_document()
    opened.add_table(1, 1).cell(0, 0).text = TABLE
    opened.add_paragraph(TABLE)
    opened.add_paragraph(TABLE)
    append(path := lab.save(opened), f"<w:p><w:pPr><w:sectPr/></w:pPr>{run('See ' + TABLE)}</w:p>")

    build(path)

    root = xml(path)
    assert helpers.tables(path)[1:] == [OLD_TABLE] * 4
    assert not select(root, "//w:tbl[following-sibling::*[1][not(self::w:p)]]")
    assert select(root, "/*/w:body/w:tbl[last()]/following-sibling::w:p/w:pPr/w:sectPr")


def test_a_placeholder_where_no_result_can_stand_is_reported(lab):
    path = lab.copy(shared("office") / "poi-61745.docx")
    with editing(path, "word/charts/chart1.xml") as root:
        select(root, "//a:p")[0].insert(1, *helpers.fragment(f"<a:r><a:t>{VALUE}</a:t></a:r>"))

    assert not build(path, failing=["bad-place"]).written


@pytest.mark.parametrize("fixed", [False, True])
def test_a_column_widens_for_longer_numbers_unless_the_author_fixed_its_width(lab, fixed):
    def widths():
        return [int(width) for width in select(xml(path), "//w:gridCol/@w:w")]

    lab.data(table=[["site", "n"], ["Oban", "5"]])
    build(path := lab.document(TABLE))
    if fixed:
        with editing(path) as root:
            select(root, "//w:tblBorders")[0].addnext(
                *helpers.fragment('<w:tblLayout w:type="fixed"/>')
            )
    before = widths()

    lab.data(table=[["site", "n"], ["Oban", "123456"]])
    build(path)

    assert widths()[0] == before[0]
    assert widths() == before if fixed else widths()[1] > 2 * before[1]
    assert list(map(int, select(xml(path), "//w:tr[2]//w:tcW/@w:w"))) == widths()
