"""Properties of escaping, hashing and scanning, on generated text."""

import hashlib
import re

from hypothesis import given
from hypothesis import strategies as st

from latex.helpers import article
from vt_publish.results import Input
from vt_publish_latex import escape, fingerprints
from vt_publish_latex.export.scanning import Scanner, rewrite

SOURCE = st.lists(
    st.sampled_from(
        [
            *("\\vtvalue", "\\vtset", "\\vistrail", "\\begin{vtcell}", "\\end{vtcell}", "\\verb|"),
            *("\\begin{verbatim}", "\\end{verbatim}", "\\begin{comment}", "\\end{comment}"),
            *"{}[]%\\|\n x",
        ]
    )
).map("".join)


@given(st.text())
def test_escaped_text_never_leaves_a_special_character_to_tex(text):
    for latex in (escape.text(text), escape.value(text), escape.bare(text), escape.string(text)):
        for escaped in (*(f"\\{char}" for char in "#$%&_{}"), "\\^"):
            latex = latex.replace(escaped, "")
        assert latex.count("{") == latex.count("}")
        assert not set(latex) & set("#$%&^\n\r")


@given(st.text(min_size=1, max_size=9), st.integers(1, 2000))
def test_a_folded_line_reads_as_it_did(text, times):
    line = escape.typewriter(text.replace("\n", " ")) * times
    pieces = escape.folded(line).split("%\n")
    tokens = re.compile(r"\\[a-zA-Z]+|\\.|.").findall

    assert [token for piece in pieces for token in tokens(piece)] == tokens(line)
    assert max(map(len, pieces)) < 100_000
    assert not any(piece.startswith(" ") for piece in pieces[1:])


def test_any_character_in_a_result_compiles(study):
    codes = "[*range(1, 0x250), *range(0x370, 0x3d0), *range(0x2000, 0x2330), 0x1f30a]"
    body = f"""
        \\begin{{vtcell}}
        import pandas as pd
        chars = [chr(code) for code in {codes} if code not in (8, 13, 27)]
        rows = ["".join(chars[at : at + 6]) for at in range(0, len(chars), 6)]
        print(*rows, "THE END", sep="\\n")
        \\end{{vtcell}}
        \\begin{{vtcell}}
        pd.DataFrame({{"text": rows}})
        \\end{{vtcell}}
    """
    study.write("glyphs.tex", article(body, r"\usepackage{lmodern}"))

    assert "the font has no U+" in study.build(name="glyphs").stdout

    assert "THE END" in study.text("glyphs.pdf") and "[U+1F30A]" in study.text("glyphs.pdf")


@given(st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\xe9"])).map(b"".join), st.integers(1, 5))
def test_a_text_file_has_the_sums_of_both_line_ends(tmp_path_factory, content, block):
    path = tmp_path_factory.getbasetemp() / "data.csv"
    path.write_bytes(content)
    unix = content.replace(b"\r\n", b"\n")
    recorded = Input("file", "data.csv", hashlib.sha256(unix).hexdigest())

    sums = fingerprints.fingerprints(path, recorded, block_size=block)

    forms = (content, unix, unix.replace(b"\n", b"\r\n"))
    assert set(sums.split(",")) == {hashlib.md5(form).hexdigest().upper() for form in forms}
    assert fingerprints.fingerprints(path, recorded._replace(sha256="0")) == fingerprints.CHANGED


@given(SOURCE)
def test_the_export_changes_only_what_it_replaces(text):
    sites = Scanner([text]).sites(text)

    assert rewrite(text, sites, lambda site: text[site.start : site.end]) == text
