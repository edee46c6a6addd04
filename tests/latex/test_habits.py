"""What authors bring along: biblatex, their own language, and slips on the command line."""

import pytest

from latex import sample
from latex.helpers import article
from support import need

MEAN = r"\vtvalue[filename=stats.py]{mean:.2f}"


def test_biblatex_follows_its_database_and_is_exported(desk):
    need("biber")
    preamble = r"\usepackage{crowdlabs}\usepackage{biblatex}\addbibresource{refs.bib}"
    desk.write("paper.tex", article(rf"Mean {MEAN} \cite{{pugh}}. \printbibliography", preamble))
    desk.write("refs.bib", sample.BIBLIOGRAPHY)
    desk.build()
    assert "Mean 2.50 [1]" in desk.text()
    for kind in ("arxiv", "overleaf"):  # The last pass was latexmk's.
        assert {"vistrails.sty", "crowdlabs.sty"} <= desk.export(kind).keys()

    desk.edit("refs.bib", "year=1932,", "year=1932")
    desk.call("biber", "paper", expect=None)  # As the author's editor would.
    desk.edit("refs.bib", "year=1932", "year=1932,")
    desk.build()
    assert "1987" in desk.text()

    desk.edit("refs.bib", "year=1987,", "year=1987")
    assert "refs.bib:2: error: Biber: syntax error" in desk.build(expect=1).stderr
    desk.edit("refs.bib", "year=1987", "year=1996,")
    desk.build()
    assert "1996" in desk.text()

    (desk / "refs.bib").unlink()
    assert "there is no refs.bib" in desk.build().stdout
    assert "1996" in desk.text()


@pytest.mark.parametrize("language", ["ngerman", "french"])
def test_a_languages_shorthands_change_neither_code_nor_results(study, language):
    preamble = rf"\usepackage[T1]{{fontenc}}\usepackage{{lmodern}}\usepackage[{language}]{{babel}}"
    body = r"""
        \listoffigures
        \begin{vtcell}[show=both]
        words = {"a": '"u 1:2; ok?'}; print(words["a"])
        \end{vtcell}
        \begin{figure}\caption{Is \vtvalue{words["a"]} \vtvalue{len(words):.1f}}\end{figure}
    """
    study.write(f"{language}.tex", article(body, preamble))

    study.build(name=language)

    text = study.text(f"{language}.pdf")
    assert text.count('"u 1:2; ok?') == 4
    assert text.count('Is "u 1:2; ok? 1.0') == 2


def test_the_pdf_never_replaces_a_source_or_a_figure(desk):
    desk.write("logo.tex", article("Logo"))
    desk.build(name="logo")
    desk.write("paper.tex", article(rf"{MEAN} \includegraphics[width=1cm]{{logo}}"))

    for name in ("paper.tex", "stats.py", "logo.pdf"):
        before = (desk / name).read_bytes()
        assert "Give -o" in desk.build("-o", name, expect=1).stderr
        assert (desk / name).read_bytes() == before
