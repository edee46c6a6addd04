"""What authors bring along: biblatex, their language, optional and generated files, and slips."""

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


def test_a_file_that_arrives_in_a_folder_from_which_nothing_was_read_is_noticed(desk):
    maybe = r"\newcommand\maybe[1]{\IfFileExists{#1}{\input{#1}}{Pending}}"
    desk.write("paper.tex", article(r"\maybe{late parts/appendix.tex}", maybe))
    desk.build()
    desk.build()

    desk.write("late parts/appendix.tex", "Arrived")
    desk.build()

    assert "Arrived" in desk.text()


def test_a_paper_can_read_files_that_its_own_code_writes(desk):
    script = "import matplotlib.pyplot as plt\nplt.title('Drawn'); plt.savefig('drawn.pdf')\n"
    script += f"n = 7; open('made.tex', 'w').write('Made'); {desk.mark('make')}\n"
    desk.write("make.py", script)
    body = r"\vtvalue[filename=make.py]{n} \input{made} \includegraphics[width=5cm]{drawn}"
    desk.write("paper.tex", article(body))

    for name in ("made.tex", "made.tex", "drawn.pdf"):
        (desk / name).unlink(missing_ok=True)
        desk.build()
        assert "7 Made" in desk.text() and "Drawn" in desk.text()
        assert desk.ran() == ["make"]


def test_glossaries_and_symbols_are_made_and_follow_edits_and_the_authors_own_rule(desk):
    entry = r"\newglossaryentry{t}{type=symbols, name=tide, description=Rising}"
    preamble = r"\usepackage[symbols]{glossaries}\usepackage{nomencl}\makenomenclature"
    body = r"A \gls{t}\nomenclature{h}{Height}. \printglossaries\printnomenclature"
    desk.write("paper.tex", article(body, rf"{preamble}\makeglossaries{entry}"))
    desk.build()
    assert "Rising" in desk.text() and "Height" in desk.text()

    rule = 'add_cus_dep("slo", "sls", 0, "own"); sub own { system("makeglossaries $_[0] > own") }'
    desk.write("latexmkrc", rule)
    desk.edit("paper.tex", "name=tide", "name=flood")
    desk.build()
    assert "flood Rising" in desk.text() and (desk / "own").exists()
    assert "lualatex" not in desk.started()


def test_a_chapter_builds_its_paper_and_a_subfile_finds_the_papers_files(desk):
    desk.write("paper.tex", article(r"Main \input{ch/one}", r"\usepackage{subfiles}"))
    desk.write("ch/one.tex", f"\ufeff% !TEX Root = ../paper\r\nOne {MEAN}.\r\n".encode())
    desk.build(name="ch/one")
    assert desk.text() == "Main One 2.50. 1"

    desk.write("ch/one.tex", "One.")
    assert "has no \\documentclass" in desk.build(name="ch/one", expect=1).stderr
    assert "one.tex was saved after paper.pdf" in desk.vt("status", "paper.tex").stdout

    body = rf"\begin{{document}}Two {MEAN}.\end{{document}}"
    desk.write("ch/two.tex", rf"\documentclass[../paper]{{subfiles}}{body}")
    desk.build(name="ch/two")
    assert desk.text("ch/two.pdf") == "Two 2.50. 1"


def test_a_template_a_highlighter_and_a_wide_table_lose_nothing_in_any_edition(study):
    preamble = r"""
        \usepackage[pdftex]{graphicx}
        \usepackage{xcolor,soul}
        \begin{vtcell}
        import pandas as pd
        wide = pd.DataFrame({f"column{n}": [n] for n in range(20)})
        \end{vtcell}
    """
    body = rf"\hl{{Mean {MEAN} m.}}" + "\n\n\\begin{vtcell}\nwide\n\\end{vtcell}"
    study.write("revised.tex", article(body, preamble))

    study.export("plain", "revised")
    study.without_python("revised.tex", cwd="plain")

    for name in ("revised.pdf", "plain/revised.pdf"):
        assert "Mean 2.50 m." in study.text(name) and "column19" in study.text(name)


def test_tikz_never_keeps_a_result_in_an_externalized_picture(desk):
    preamble = r"\usepackage{tikz}\usetikzlibrary{external}\tikzexternalize"
    body = r"\vtset\mean[filename=stats.py]{mean}\tikz\node{Kept}; \tikz\node{\mean};"
    desk.write("latexmkrc", "set_tex_cmds('-shell-escape %O %S');")
    desk.write("paper.tex", article(body, preamble))
    assert "\\tikzexternaldisable before" in desk.build(expect=1).stderr

    desk.edit("paper.tex", r"\tikz\node{\mean}", rf"\tikzexternaldisable\tikz\node{{\mean {MEAN}}}")
    desk.edit("tides.csv", "4.5", "9.0")
    desk.shell_escape()
    assert desk.text() == "Kept 4.04.00 1"
