"""What holds for results in Word and PowerPoint alike."""

import shutil
import sys
from copy import deepcopy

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
    editing,
    paragraphs,
    select,
    tables,
    type_over,
    xml,
)

pytestmark = pytest.mark.parametrize("kind", ["docx", "pptx"])


def test_a_build_prints_old_and_new_values_and_status_knows_when_one_is_due(lab, kind):
    path = lab.either(kind, f"Mean {VALUE}", TABLE, FIGURE)
    assert "stale" in lab.vt("status", path, expect=1).stdout
    lab.vt("build", path)
    emailed = path.read_bytes()
    lab.change()
    lab.vt("build", path)
    lab.vt("status", path)
    path.write_bytes(emailed)
    assert "earlier result" in lab.vt("status", path, expect=1).stdout

    done = lab.call(sys.executable, "-X", "importtime", "-m", "vt_publish", "build", path)

    assert "mean 0.81 -> 1.02" in done.stdout and "[Oban, height] 1.5 -> 1.7" in done.stdout
    assert "1 row added" in done.stdout and "the picture changed" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "lxml" in imported and not imported & {"docx", "pptx", "PIL", "numpy"}


def test_refreshing_does_not_make_the_file_grow_and_no_change_writes_nothing(lab, kind):
    build(path := lab.either(kind, VALUE, TABLE, FIGURE))
    first = helpers.members(path)
    for step in (lab.change, lab.data):
        step()
        assert build(path).written
    status = path.stat()

    assert not build(path).written

    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (status.st_ino, status.st_mtime_ns)
    assert helpers.members(path).keys() == first.keys()
    assert sum(map(len, helpers.members(path).values())) < sum(map(len, first.values())) + 200


def test_typed_over_text_is_kept_until_overwrite_and_the_rest_is_refreshed(lab, kind):
    build(path := lab.either(kind, f"Mean {VALUE} m", TABLE))
    type_over(path, "0.81", "0.9")
    type_over(path, "7", "seven", None if kind == "docx" else "ppt/slides/slide2.xml")
    lab.change()

    for _ in range(2):
        report = build(path, failing=["typed-over"] * 2)

    assert 'it reads "0.9", and the result is "1.02"' in report.errors[0].message
    assert 'row 4, column 2 reads "seven", and the result is "7"' in report.errors[1].message
    assert paragraphs(path)[0] == "Mean 0.9 m"
    assert tables(path) == [[*NEW_TABLE[:3], ["Wick", "seven", "2.5"]]]
    lab.vt("status", path, expect=1)
    lab.vt("build", path, "--overwrite")
    assert paragraphs(path)[0] == "Mean 1.02 m" and tables(path) == [NEW_TABLE]


def test_a_table_is_left_whole_if_it_was_reshaped_or_a_typed_cell_would_go(lab, kind):
    build(typed := lab.either(kind, TABLE))
    with editing(reshaped := lab.copy(typed)) as root:
        row = root.findall(".//{*}tr")[-1]
        row.addnext(deepcopy(row))
    type_over(typed, "7", "seven")
    lab.data(table=OLD_TABLE[:2])

    for path in (typed, reshaped):
        before = tables(path)
        build(path, failing=["typed-over"])
        assert tables(path) == before
        build(path, overwrite=True)
        assert tables(path) == [OLD_TABLE[:2]]


def test_styling_follows_rows_and_columns_as_they_come_and_go(lab, kind):
    build(path := lab.either(kind, TABLE))
    shade = '<w:shd w:val="clear" w:fill="ABCDEF"/>'
    fill = '<a:solidFill><a:srgbClr val="ABCDEF"/></a:solidFill>'
    with editing(path) as root:
        cell = root.findall(".//{*}tc")[-1]
        cell.find("{*}tcPr").extend(helpers.fragment(shade if kind == "docx" else fill))
    shaded = "//*[local-name()='tc'][.//@*='ABCDEF']"
    wider = [["site", "depth", "n", "height"], ["Ayr", "3", "4", "5.5"]]
    wider += [["Oban", "1", "12", "1.5"], ["Wick", "2", "7", "9.9"]]

    for table in (wider, [["site", "height"], ["Wick", "9.9"]]):
        lab.data(table=table)
        build(path)

        assert tables(path) == [table]
        assert list(map(helpers.text_of, select(xml(path), shaded))) == ["9.9"]
        assert len(xml(path).findall(".//{*}gridCol")) == len(table[0])


def test_any_table_can_become_any_other_with_spanning_headers_and_a_caption(lab, kind):
    grouped, captioned = (TABLE.replace("summary", name) for name in ("grouped", "captioned"))
    build(path := lab.either(kind, grouped, captioned, TABLE))
    wide = [["site", "a", "b", "c"], ["Ayr", "1", "2", "3"]]

    for mean, table in enumerate([wide, OLD_TABLE[:1], [["site", "a"], ["Uig", "4"]], OLD_TABLE]):
        lab.data(mean=mean, table=table)
        build(path, track=mean > 1)
        build(clean := lab.either(kind, grouped, captioned, TABLE))

        assert tables(path) == tables(clean) and tables(path)[1] == table
        assert f"Mean {mean}" in paragraphs(path)
    assert tables(path)[0][0] == ["", "Measured"]


def test_a_script_can_draw_more_figures_or_fewer(lab, kind):
    build(path := lab.either(kind, FIGURE))
    lab.data(figures=[("red", (4, 3)), ("blue", (4, 3))])
    build(path)
    assert colours(path) == [RED, BLUE] and len(office.results(path)) == 1
    lab.change()

    build(path)

    assert colours(path) == [BLUE] and len(helpers.media(path)) == 1


def test_svg_has_a_png_fallback_and_a_refresh_replaces_both(lab, kind):
    build(path := lab.either(kind, FIGURE[:-2] + ", format=svg}}"))
    lab.change()

    build(path)

    png, svg = sorted(helpers.media(path), key=lambda name: name[-3:])
    assert b"#0000ff" in helpers.members(path)[svg] and png.endswith(".png")
    assert colours(path) == [BLUE] and len(xml(path).findall(".//{*}svgBlip")) == 1


@pytest.mark.parametrize("image_format", ["png", "jpg"])
def test_a_picture_is_found_by_its_image_or_its_name_alone(lab, kind, image_format):
    build(by_name := lab.either(kind, FIGURE[:-2] + f", format={image_format}}}}}"))
    with editing(by_name) as root:
        for holder in root.findall(".//{*}anchors/../.."):
            holder.getparent().remove(holder)
    with editing(by_image := lab.copy(by_name)) as root:
        for properties in root.iter("{*}docPr", "{*}cNvPr"):
            properties.set("name", "Picture")
    (image,) = helpers.media(by_name)
    helpers.write_members(by_name, helpers.members(by_name) | {image: helpers.png().read()})
    lab.change()

    for path in (by_name, by_image):
        build(path)
        assert colours(path) == [pytest.approx(BLUE, abs=3)]


def test_text_stays_text_whatever_it_holds(lab, kind):
    word = "{{vtvalue: [filename=stats.py] word}}"
    build(path := lab.either(kind, f"({word})", "{{vistrail: filename=stats.py, output=stdout}}"))

    for text, shown in (("", ""), (f"<b>&\x00{FIGURE}", f"<b>&{FIGURE}"), ("a\nb", "a\nb")):
        lab.data(word=text)
        build(path)

        assert not build(path).written and not colours(path)
        value, printed = paragraphs(path)
        assert value.replace("\u200b", "") == f"({shown})"
        assert printed == "mean\t0.8125\n  <done> & dusted"


def test_a_failing_result_keeps_its_old_content_and_the_others_refresh(lab, kind):
    lab.write(script := f"{kind}_renamed.py", "total = 5")
    typed = f"Total {{{{vtvalue: [filename={script}] total}}}}"
    build(path := lab.either(kind, typed, VALUE))
    lab.write(script, "totals = 6")
    lab.change()

    done = lab.vt("build", path, expect=1)

    assert '"total"' in done.stderr and ("paragraph 1" in done.stderr or "slide 1" in done.stderr)
    assert paragraphs(path) == ["Total 5", "1.02"]
    lab.write(script, "total = 7")
    build(path)
    assert paragraphs(path) == ["Total 7", "1.02"]


def test_references_that_reach_beyond_the_project_or_into_code_are_refused(lab, kind):
    outside = lab.root.with_name("outside.py")
    outside.write_text(f"{lab.mark('outside')}\nx = 1")
    refused = [
        "{{vtvalue: [filename=../outside.py] x}}",
        f"{{{{vtvalue: [filename={outside}] x}}}}",
        "{{vtvalue: [filename=stats.py, inputs={../outside.py}] mean}}",
        "{{vtvalue: [filename=stats.py] pd.io.common.os.environ}}",
        "{{vtvalue: [filename=stats.py] open('numbers.json').read()}}",
        "{{vtvalue: 1 + 1}}",
        "{{vistrail: filename=plots.py, width=wide}}",
        "{{vistrail: filename=plots.py, format=pdf}}",
        "{{vistrail: filename=plots.py",
    ]

    report = office.refresh(path := lab.either(kind, *refused, VALUE))

    assert len(helpers.errors(report)) == len(refused) and not lab.ran()
    assert sorted(paragraphs(path)) == sorted([*refused, "0.81"])


def test_a_file_is_live_after_moving_with_its_project_or_coming_back_by_email(lab, kind, tmp_path):
    folder = lab / f"{kind} study"
    lab.write(folder / "count.py", "n = 1")
    typed = lab.either(kind, "{{vtvalue: [filename=count.py] n}}")
    build(path := typed.rename(folder / typed.name))
    emailed = shutil.copyfile(path, tmp_path / f"Copy (2).{kind.upper()}")
    lab.write(folder / "count.py", "n = 2")

    lab.vt("build", emailed, "--project", lab.root)

    assert paragraphs(emailed) == ["2"]
    moved = shutil.copytree(folder, lab / f"{kind} next year")
    lab.write(moved / "count.py", "n = 3")
    build(path := (moved / path.name).rename(moved / f"renamed.{kind}"))
    assert paragraphs(path) == ["3"]


def test_the_file_alone_tells_how_each_result_was_made_and_holds_code_only_on_request(lab, kind):
    path = lab.either(kind, VALUE, TABLE, FIGURE, FIGURE[:-2] + ", embedworkflow}}")
    report = build(path)

    found = office.embedded(path)

    for item, answer in zip(found, report.answers, strict=True):
        assert item.items() >= answer.result.summary().items()
    code = {"plots.py": (lab / "plots.py").read_text()}
    assert [item.get("files") for item in found] == [None, None, None, code]
    assert not any(lab.root.parent.name.encode() in d for d in helpers.members(path).values())


def test_code_that_a_file_carries_is_never_run(lab, kind):
    script = lab.write(f"{kind}_carried.py", f"{lab.mark('carried')}\nx = 1")
    build(path := lab.either(kind, f"{{{{vtvalue: [filename={script.name}, embedworkflow] x}}}}"))
    assert lab.ran() == ["carried"] and office.embedded(path)[0]["files"]
    script.unlink()

    done = lab.vt("build", "--force", path, expect=1)

    assert script.name in done.stderr and not lab.ran() and paragraphs(path) == ["1"]


def test_a_value_that_was_deleted_with_its_anchors_and_typed_anew_is_noticed(lab, kind):
    build(
        path := lab.either(kind, f"The mean height at Oban was {VALUE} m, as in the year before.")
    )
    with editing(path) as root:
        for holder in select(
            root,
            "//w:r[w:fldChar | w:instrText] | //w:bookmarkStart | //w:bookmarkEnd | //a:rPr[@bmk]",
        ):
            holder.getparent().remove(holder)
    type_over(path, "0.81", "about one")
    lab.change()

    build(path, failing=["typed-over"])

    assert "was about one m" in paragraphs(path)[0]
    build(path, overwrite=True)
    assert "was 1.02 m" in paragraphs(path)[0]


def test_a_placeholder_typed_over_a_value_takes_its_place(lab, kind):
    build(
        path := lab.either(kind, f"The mean height at Oban was {VALUE} m, as in the year before.")
    )
    type_over(path, "0.81", VALUE.replace(".2f", ".1f"))

    build(path)

    assert "was 0.8 m" in paragraphs(path)[0] and len(office.results(path)) == 1


def test_editing_prose_near_a_value_is_no_reason_to_write(lab, kind):
    build(path := lab.either(kind, f"Mean {VALUE}"))
    type_over(path, "Mean ", "Average ")

    assert not build(path).written


def test_a_value_is_found_as_autocorrect_leaves_it(lab, kind):
    typed = "{{Vtvalue:\u00a0[Filename=“stats.py”, params={scale=–2}] Mean:.2f}}"

    build(path := lab.either(kind, typed))

    assert paragraphs(path) == ["-1.62"]


def test_a_result_that_the_file_cannot_show_does_not_count_as_fresh(lab, kind):
    lab.data(table=[["site", *(f"c{n}" for n in range(63))], ["1"] * 64])

    report = build(lab.either(kind, TABLE, VALUE), failing=["too-large"])

    assert [answer.state for answer in report.answers] == ["stale", "fresh"]


def test_a_column_widens_for_a_longer_word_and_only_then(lab, kind):
    def widths():
        return [int(width) for width in select(xml(path), "//w:gridCol/@w:w | //a:gridCol/@w")]

    lab.data(table=[["site", "n"], ["Ayr", "5"]])
    path = lab.either(kind, TABLE.replace("}}", ", width=3cm}}" if kind == "pptx" else "}}"))
    build(path)
    before = widths()
    lab.data(table=[["site", "n"], ["Campbeltown", "6"]])

    build(path)

    assert widths()[0] > 1.5 * before[0]
    assert widths()[1] == before[1]
