"""Placeholders mean the same however an editor has cut up and prettified them."""

from itertools import pairwise

import docx
import pptx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vt_publish_office as office
from office.helpers import VALUE, build
from vt_publish.errors import Location, VtError
from vt_publish_office.anchors import Anchor, pack, read_token
from vt_publish_office.placeholders import find_placeholders, to_reference
from vt_publish_office.plans import align


def read(text, folder):
    (found,) = find_placeholders(f"Before {{{{x}}}} {text} after }}}}")
    return to_reference(found.anchor, Location("report.docx"), folder)


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("{{Vistrail: Filename=a.py}}", "filename=a.py"),
        ("{{\u00a0VISTRAIL\u202f:\u00a0filename\u00a0=\ta.py\u00a0}}", "filename=a.py"),
        ("{\u200b{vis\u00adtrail: file\u200ename=a.py\ufeff}\u2060}", "filename=a.py"),
        (
            "{{vistrail: filename=sea–level.py, output=a\u2011b}}",
            "filename=sea-level.py, output=a-b",
        ),
        ("{{vistrail: filename=a.py, output=“2019–20”}}", "filename=a.py, output='2019–20'"),
        ("{{vistrail: filename=“my plots.py”, tag=v—2}}", "filename=my plots.py, tag=v--2"),
        (
            "{{vistrail: filename=a.py, params={x=–3, y=[1e–3, −.5], day=2021–03–01}}}",
            "filename=a.py, params={x=-3, y=[1e-3, -.5], day=2021-03-01}",
        ),
        (
            "{{vistrail: filename=a.py, params={a=‘x, –1’, b=Oban–North}}}",
            "filename=a.py, params={a='x, –1', b='Oban–North'}",
        ),
        (
            "{{vistrail: filename=a.py, args={–dry–run —n –5}}}",
            "filename=a.py, args={--dry-run --n -5}",
        ),
        ("{{vistrail: filename=«\u00a0a.py\u00a0», width=7,5cm}}", "filename=a.py, width=7.5cm"),
        ("{{vistrail: filename=a.py,\nalt=“a }} b”}}", 'filename=a.py, alt="a }} b"'),
    ],
)
def test_typography_does_not_change_what_a_placeholder_means(tmp_path, typed, clean):
    assert read(typed, tmp_path) == read(f"{{{{vistrail: {clean}}}}}", tmp_path)


def test_a_values_indexes_and_a_real_long_dash_in_a_file_name_are_understood(tmp_path):
    (tmp_path / "a–b.py").touch()

    reference = read("{{Vtvalue: [filename=a–b.py] fit[“a–b”][–1]:.2f}}", tmp_path)

    assert (reference.filename, reference.code) == ("a–b.py", 'fit["a–b"][-1]')


def test_a_percentage_may_have_the_space_that_french_puts_before_it(tmp_path):
    typed = read("{{vtvalue\u00a0: [filename=a.py] share\u00a0:.1\u202f%}}", tmp_path)

    assert typed == read("{{vtvalue: [filename=a.py] share:.1%}}", tmp_path)


def test_a_slip_in_a_placeholders_start_is_reported_and_other_templates_are_left_alone(lab):
    slips = [
        "{{vistrails: filename=plots.py}}",
        "{vistrail: filename=plots.py}",
        "{{VT value [filename=stats.py] mean}}",
        "\uff5b\uff5bvistrail\uff1afilename=plots.py\uff5d\uff5d",
    ]
    others = ["{{video filename=a.mp4}} {{vistrail}}", r"\begin{vtfigure}[filename=a.py]"]
    path = lab.document(*slips, *others, "{{vistrail: plots.py}}", "{{vtvalue: [stats.py] mean}}")

    report = build(path, failing=["syntax"] * 4 + ["no-source"] * 2)

    assert report.errors[4].remedy == "Write filename=plots.py"
    assert not report.written


@given(
    st.lists(
        st.sampled_from(
            [
                *"{}[]:,='“–\u200b\0 x1",
                "{{vistrail:",
                "{{vtvalue:",
                "}}",
                "filename=",
                "params=",
                "width=",
            ]
        )
    )
)
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    text, end = "".join(pieces), 0
    for found in find_placeholders(text):
        assert end <= found.start < found.end <= len(text)
        end = found.end
        try:
            reference = to_reference(
                found.anchor, Location("a.docx"), tmp_path_factory.getbasetemp()
            )
        except VtError as error:
            assert error.location
        else:
            assert reference.source and not reference.trusted


@settings(max_examples=15)
@given(cuts=st.sets(st.integers(1, 95), max_size=30))
def test_however_runs_are_cut_each_letter_keeps_its_look(shared_lab, cuts):
    text = f"a {VALUE}{VALUE} b {{{{c}}}} d"
    edges = [0, *sorted(cuts), len(text)]
    document, deck = docx.Document(), pptx.Presentation()
    word = document.add_paragraph()
    slide = deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text_frame.paragraphs[0]
    looks = []
    for index, (start, end) in enumerate(pairwise(edges)):
        for run in (word.add_run(), slide.add_run()):
            run.text, run.font.bold = text[start:end], index % 2 == 0
        looks += [index % 2 == 0] * len(text[start:end])
    first, second, rest = 2, 2 + len(VALUE), 2 + 2 * len(VALUE)
    expected = [*looks[:first], *[looks[first]] * 4, *[looks[second]] * 4, *looks[rest:]]

    with pytest.MonkeyPatch.context() as patch:
        shared_lab.enter(patch)
        shared_lab.data()
        for opened, paragraph in ((document, word), (deck, slide)):
            office.refresh(opened, path=shared_lab / "cut")

            assert paragraph.text == "a 0.810.81 b {{c}} d"
            assert [run.font.bold for run in paragraph.runs for _ in run.text] == expected


@given(st.lists(st.text("abcd", max_size=1)), st.lists(st.text("abcd", max_size=1)))
def test_rows_are_paired_in_order_and_each_at_most_once(old, new):
    kept = [index for index in align(old, new) if index is not None]

    assert len(align(old, new)) == len(new)
    assert kept == sorted(set(kept)) and all(0 <= index < len(old) for index in kept)


def test_an_anchor_of_the_first_format_is_read_and_unknown_fields_are_ignored():
    token = (
        "vt1.eNqrVspOrSzPL0pRslIqKylLzClNVdJRys7LL89TsopWMrEyMDQyTkxKTlGK1VEqSa"
        "0oAaqLTsvMSc1LzE21LS5JLCnWK6iMVchNTcyz0jNKU6oFAG1hG0g"
    )
    anchor = Anchor(keyword="vtvalue", text="[filename=stats.py] mean:.2f", known=("4:0123abcd",))

    assert read_token(f" ADDIN vt-publish text {token} ") == anchor
    assert anchor.mark == "vt1_c11938863e34"
    assert read_token(pack({**anchor.to_json(), "later": 1})) == anchor
    assert read_token(pack({**anchor.to_json(), "part": "x"})) is None
    assert read_token(token[:-9]) is None
