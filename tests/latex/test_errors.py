"""Bad input gives the place, the cause and a remedy, and costs the author nothing."""

import pytest

from latex.helpers import article

FRAME = "\\documentclass{beamer}\\usepackage{vistrails}\n\\begin{document}\n\\begin{frame}%s\n"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Text\n\\undefined here \\another", "bad.tex:6: error: Undefined control sequence"),
        ("\\input{absent}", "bad.tex:5: error: LaTeX Error: File `absent.tex' not found"),
        ("\n\\vistrail[filname=stats.py]{}", 'bad.tex:6: error: there is no option "filname"'),
        ("\\vistrail[filename=absent.py]{}", "bad.tex:5: error:"),
        ("\\vistrail[filename=stats.py] Text.", "bad.tex:5: error: Package vistrails Error"),
        ("\\vtvalue{x:.1%}\n\nText.", "write \\% for a percent sign"),
        ("\\cite{a}\\bibliographystyle{plain}\\bibliography{no}", "there is no no.bib"),
        ("\\begin{vtcell}\nx = 1", "error: a code environment is never closed"),
        ("\\mbox{\\begin{vtcell}\nx\n\\end{vtcell}}", "bad.tex:7: error: TeX cannot read the code"),
    ],
)
def test_a_mistake_is_reported_once_at_its_place(study, body, expected):
    study.write("bad.tex", article(body))

    errors = study.build(name="bad", expect=1).stderr

    assert expected in errors and errors.count("error:") == 1 and len(errors.splitlines()) < 7
    assert not (study / "bad.pdf").exists()


def test_a_failing_cell_names_its_line_runs_once_and_leaves_the_pdf(desk):
    desk.write("part.tex", "Text.\n\\begin{vtfigure}\nprint(1)\nx = 1\n\\end{vtfigure}\n")
    desk.edit("part.tex", "print(1)", "import matplotlib.pyplot as plt; plt.plot([1])")
    desk.write("paper.tex", article(r"\input{part}"))
    desk.build()
    pdf = (desk / "paper.pdf").read_bytes()
    desk.edit("part.tex", "x = 1", f"{desk.mark('figure')}; 1 / 0")

    errors = desk.build(expect=1).stderr

    assert "part.tex:" in errors and "line 4" in errors and "ZeroDivisionError" in errors
    assert desk.ran() == ["figure"]
    assert (desk / "paper.pdf").read_bytes() == pdf
    desk.build(expect=1)


def test_code_in_a_frame_needs_fragile_and_nothing_runs_without_it(desk):
    cell = "\\vtvalue[filename=stats.py]{mean}\n\\begin{vtcell}\nx = 1\n1 / 0\n\\end{vtcell}\n"
    desk.write("paper.tex", FRAME % "" + cell + "\\end{frame}\n\\end{document}\n")

    assert "\\begin{frame}[fragile]" in desk.build(expect=1).stderr
    assert desk.ran() == []

    desk.edit("paper.tex", "\\begin{frame}", "\\begin{frame}[fragile]")
    errors = desk.build(expect=1).stderr
    assert "paper.tex" in errors and "line 7" in errors and ".vrb" not in errors


def test_a_half_written_auxiliary_file_is_replaced(study):
    study.write("cut.tex", article(r"\section{A}\label{a}See \ref{a}."))
    study.write("cut.aux", "\\relax\n\\newlabel{a}{{1}{")

    study.build(name="cut")

    assert "See 1." in study.text("cut.pdf")


def test_code_in_another_encoding_is_refused_but_prose_is_not(study):
    preamble = r"\usepackage[latin1]{inputenc}"
    body = r"Caf\'e é \vtvalue{chr(233)}"
    study.write("latin.tex", article(body, preamble).encode("latin-1"))
    study.build(name="latin")
    assert study.text("latin.pdf").startswith("Café é é")

    study.write(
        "latin.tex", article("\\begin{vtcell}\n'é'\n\\end{vtcell}", preamble).encode("latin-1")
    )
    assert "latin.tex:5: error: the file is not UTF-8" in study.build(name="latin", expect=1).stderr


def test_damaged_stored_results_are_mended_by_the_next_build(desk):
    desk.write("draw.py", "import matplotlib.pyplot as plt\nplt.title('Drawn')\n")
    desk.write("paper.tex", article(r"Prose. \vistrail[filename=draw.py]{}"))
    desk.build()
    folder = desk / "vistrails-results/paper-tex"

    next(folder.glob("*.pdf")).unlink()
    desk.edit("paper.tex", "Prose.", "Words.")
    desk.build()
    assert "Drawn" in desk.text()

    index = folder / "latex.tex"
    index.write_text(f"<<<<<<< HEAD\n{index.read_text()[:-30]}")
    desk.edit("paper.tex", "Words.", "Text.")
    desk.build()
    assert "Drawn" in desk.text() and "HEAD" not in desk.text()


def test_very_long_text_is_set_but_a_table_too_wide_to_measure_is_refused(study):
    cell = "import pandas as pd\nwide = pd.DataFrame([range(900)])\nprint('_' * 30_000)"
    body = f"\\begin{{vtcell}}\n{cell}\n\\end{{vtcell}}\n\\vtvalue{{'a ' * 20_000 + 'end'}}"
    study.write("long.tex", article(body))
    study.build(name="long")
    assert "a a end" in study.text("long.pdf")

    study.edit(
        "long.tex", "\\end{document}", "\\begin{vtcell}\nwide\n\\end{vtcell}\n\\end{document}"
    )
    errors = study.build(name="long", expect=1).stderr
    assert "long.tex:11: error: the table is more than 2,000 characters wide" in errors
