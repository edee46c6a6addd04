"""The grammar, the settings, code comparison, and values and tables as text. No kernel runs."""

import ast
import contextlib
import datetime
import decimal
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vt_publish import display
from vt_publish.code import normalise
from vt_publish.errors import Location, VtError
from vt_publish.outputs import output_from_json
from vt_publish.references import make_reference
from vt_publish.runtime.values import describe
from vt_publish.settings import load_settings
from vt_publish.sources.parameters import substitute


def parse(options, **more):
    return make_reference(options, origin=Location("paper.tex", 7), folder=Path(), **more)


def test_order_spacing_case_and_quotes_do_not_change_a_reference():
    plain = parse("filename=my plots.py, params={year=2021, site=Oban}, args={--fast 'a b'}, hold")
    typed = parse(
        " Hold = TRUE ,args={\u2013fast “a b”},"
        "PARAMS = { site = ‘Oban’,year=2021, },\u00a0FileName={my plots.py},"
    )

    assert plain == typed
    assert plain.params == (("site", "'Oban'"), ("year", "2021")) and plain.args == (
        "--fast",
        "a b",
    )


def test_prose_in_an_option_needs_no_escapes():
    assert parse("wfid=1, alt=Student's t (1) 2), na=").display.alt == "Student's t (1) 2)"
    assert parse("wfid=1, alt={a, b}, formats={n={,d}, hr=.2f}").display.formats == (
        ("n", ",d"),
        ("hr", ".2f"),
    )


@pytest.mark.parametrize(
    ("text", "expression", "spec"),
    [
        ("mean:.2f", "mean", ".2f"),
        ("[filename=a.py] d['a:b'][1:2]:%H:%M", "d['a:b'][1:2]", "%H:%M"),
        ("[1, 2][0]", "[1, 2][0]", ""),
        ("name!r:>8", "repr(name)", ">8"),
        ("a != b", "a != b", ""),
    ],
)
def test_a_value_is_written_as_in_an_f_string(text, expression, spec):
    reference = parse("", kind="value", code=text)

    assert (reference.code, reference.display.spec) == (expression, spec)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("filname=a.py", 'Did you mean "filename"'),
        ("output=1", "names no source"),
        ("wfid=1, dpi=lots", "not a positive number"),
        ("wfid=1, hold=maybe", "true or false"),
        ("wfid=1, params={year}", "has no value"),
        ("wfid=1, params={a=1", "lacks a closing }"),
        ("wfid=1, wfid=2", "twice"),
        ("wfid=" + "{" * 99, "nest"),
        ("wfid=" + "x" * 99_999, "longer"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_option_is_an_error_with_its_place(options, words):
    with pytest.raises(VtError) as caught:
        parse(options)

    assert str(caught.value).startswith("paper.tex:7: error:") and words in str(caught.value)


PIECES = [*"{}[]()=,:'\"“”\\ !.1a\0", "params=", "args=", "wfid=1,", "formats=", "dpi=", "1e999"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())
def test_any_text_is_a_reference_or_a_clear_error(text, trusted):
    for options, more in ((text, {}), ("wfid=1", {"kind": "value", "code": text})):
        with contextlib.suppress(VtError):
            for _, literal in parse(options, trusted=trusted, **more).params:
                assert repr(ast.literal_eval(literal)).replace("inf", "1e999") == literal


LITERALS = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(LITERALS)
def test_any_literal_reaches_the_script_as_data(value):
    params = dict(parse(f"wfid=1, params={{x={value!r}}}").params)
    namespace = {}

    exec(
        substitute("é = 1; x = [\n  0]\nline = __import__('sys')._getframe().f_lineno", params),
        namespace,
    )

    assert (namespace["x"], namespace["line"]) == (value, 3)


LINES = [
    "a = 1",
    "b = '#x'  # c",
    "",
    "# note",
    's = """x  \n\n# y\n"""',
    "if a:\n    # c\n\n    a = 2  ",
    "c = (1,  # c\n\n 2)",
]


@given(st.lists(st.sampled_from(LINES)), st.sampled_from(["\n", "\r\n"]))
def test_dropping_comments_keeps_the_meaning(lines, end):
    code = "\n".join(lines)

    assert ast.dump(ast.parse(normalise(code))) == ast.dump(ast.parse(code))
    assert normalise(f"# first\n{code}\n\n".replace("\n", end)) == normalise(code)


@pytest.mark.parametrize(
    "code", ["!echo # {}", "%%bash\n# {}", 'f"{{d["#"]}} {}"', 's = """\n# {}\n"""']
)
def test_what_only_looks_like_a_comment_counts(code):
    assert normalise(code.format("a")) != normalise(code.format("b"))


@given(
    st.floats() | st.integers() | st.decimals(allow_nan=False, places=3) | st.booleans(),
    st.sampled_from(["", ".2f", ",", ">8.1e", ".1%", "+g"]),
)
def test_a_stored_value_formats_as_the_object_would(value, spec):
    stored = output_from_json(describe(value)["value"])

    assert display.format_value(stored, spec) == format(value, spec)


def grid(frame, options=""):
    return display.lay_out(
        output_from_json(describe(frame)["table"]), parse(f"wfid=1, {options}").display
    )


def test_table_options_choose_columns_formats_and_missing_text():
    frame = pd.DataFrame(
        {
            "day": pd.to_datetime(["2021-03-01", None]),
            "hr": [1.25, None],
            "p": [1e-9, 0.5],
            "n": [decimal.Decimal("1.10"), 2],
        }
    )

    assert grid(frame).rows == (("2021-03-01", "1.25", "1e-09", "1.10"), ("", "", "0.5", "2"))
    chosen = grid(frame, "columns={p, hr}, formats={hr=.1f, p=.3p}, na=-, index=true")
    assert chosen.rows == (("0", "<0.001", "1.2"), ("1", "0.500", "-"))
    assert chosen.numeric == (False, True, True)
    with pytest.raises(VtError, match='Did you mean "day"'):
        grid(frame, "columns=days")


def test_a_multiindex_spans_and_a_styler_is_honoured():
    index = pd.MultiIndex.from_product(
        [["a"], [datetime.date(2021, 1, 1), "y"]], names=["site", "when"]
    )
    columns = pd.MultiIndex.from_product([["height"], ["min", "max"]])
    frame = pd.DataFrame([[1.0, 2.0], [3.0, 4.0]], index=index, columns=columns)

    plain = grid(frame)
    assert [[(h.text, h.span) for h in row] for row in plain.header] == [
        [("", 1), ("", 1), ("height", 2)],
        [("site", 1), ("when", 1), ("min", 1), ("max", 1)],
    ]
    assert plain.rows == (("a", "2021-01-01", "1", "2"), ("", "y", "3", "4"))
    styled = (
        frame.style.format("{:.1f} m").hide(axis="index").hide([("height", "min")], axis="columns")
    )
    assert grid(styled).rows == (("2.0 m",), ("4.0 m",))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\nfrozn = true", ':2: error: there is no setting "frozn"'),
        ("frozen = 'yes'", "true or false"),
        ("provenance = 'some'", '"no-code"'),
        ("python = “.venv”", "straight quotes"),
        ("[workflows]\na = 1", 'name = "path"'),
        ("[kernels]\nmax_sessions = -1", ":2: error"),
    ],
)
def test_a_bad_setting_is_an_error_with_its_line(tmp_path, text, words):
    (tmp_path / "vt-publish.toml").write_text(text)

    with pytest.raises(VtError) as caught:
        load_settings(tmp_path)

    assert words in str(caught.value)


def test_settings_saved_on_windows_are_read(tmp_path):
    (tmp_path / "vt-publish.toml").write_bytes(
        b'\xef\xbb\xbfFrozen = true\r\n[workflows]\r\n119 = "a.py"\r\n'
    )

    settings = load_settings(tmp_path)

    assert settings.frozen and settings.workflows == {"119": "a.py"}
