"""The author's own TeX command, editor button or latexmk."""

import shutil

import pytest

from latex.helpers import TIDES, article
from vt_publish_latex import package

MEAN = r"Mean \vtvalue[filename=stats.py]{mean}."


@pytest.fixture
def desk(desk):
    shutil.copy(package.FOLDER / "vistrails.sty", desk.root)
    return desk


def test_everything_is_right_in_one_pass_with_one_python(desk):
    values = "".join(rf"\vtvalue[filename=stats.py]{{mean + {n}}} " for n in range(5))
    desk.write("paper.tex", article(f"{values}\n\\begin{{vtcell}}\nprint(6 * 7)\n\\end{{vtcell}}"))

    desk.shell_escape()
    assert desk.text().startswith("2.5 3.5 4.5 5.5 6.5 42")
    assert desk.started().count("vt-publish") == 1

    desk.edit("paper.tex", r"\begin{document}", r"\begin{document}Prose.")
    desk.shell_escape()
    assert desk.started() == ["pdflatex", "vt-publish"]

    desk.edit("paper.tex", "6 * 7", "7 * 7")
    desk.edit("paper.tex", "mean + 0", "mean + 10")
    desk.shell_escape()
    assert desk.text().startswith("Prose. 12.5 3.5 4.5 5.5 6.5 49")
    assert desk.started().count("vt-publish") == 2

    desk.write("tides.csv", TIDES.replace("4.5", "7.5"))
    desk.shell_escape()
    assert desk.text().startswith("Prose. 13.5 4.5")


def test_another_job_name_and_output_folder_make_no_difference(desk):
    desk.write("my paper.tex", article(MEAN))
    (desk / "out").mkdir()

    desk.shell_escape("-output-directory", "out", "-jobname=draft", "my paper.tex")

    assert "Mean 2.5." in desk.text("out/draft.pdf")


def test_macros_from_the_command_line_count(desk):
    desk.write("paper.tex", article(r"\vtvalue[filename=stats.py, params={scale=\scale}]{mean}"))

    desk.shell_escape(r"\def\scale{4}\input{paper}")

    assert desk.text().startswith("10.0")


def test_no_text_of_the_document_reaches_the_shell(desk):
    settings = r"\renewcommand{\vistrailspythonpath}{touch reached}"
    desk.write("paper.tex", article(r"\vistrail[filename={a; touch reached; .py}]{}", settings))

    done = desk.shell_escape("-jobname=a;touch reached;b", "paper.tex", expect=1)

    assert not (desk / "reached").exists()
    assert "paper.tex:5: error:" in done.stderr


def test_a_failure_shows_its_traceback_and_is_a_tex_error_at_its_line(desk):
    desk.write("paper.tex", article("\\begin{vtcell}\nx = 1\nx / 0\n\\end{vtcell}"))

    done = desk.shell_escape(expect=1)

    assert "ZeroDivisionError" in done.stderr and "x / 0" in done.stderr
    assert "./paper.tex:8: Package vistrails Error:" in done.stdout


def test_latexmk_notices_data_with_shell_escape_and_runs_buildalways_once(desk):
    desk.write("clock.py", f"import time\nnow = time.time_ns()\n{desk.mark('clock')}")
    body = MEAN + r"\section{A}\label{a}\ref{a} \vtvalue[filename=clock.py, buildalways]{now}"
    desk.write("paper.tex", article(body))
    arguments = ("-shell-escape", "-auxdir=aux", "-emulate-aux-dir", "paper.tex")
    desk.latexmk(*arguments)
    assert desk.ran() == ["clock", "stats"]

    desk.write("tides.csv", TIDES.replace("4.5", "7.5"))
    desk.latexmk(*arguments)

    assert "Mean 3.5." in desk.text()


def test_our_latexmk_rule_needs_no_shell_escape(desk):
    desk.write("paper.tex", article(MEAN))
    desk.write("latexmkrc", "do './vistrails-results/latexmkrc';\n")
    desk.build()
    desk.latexmk()

    desk.write("tides.csv", TIDES.replace("4.5", "7.5"))
    desk.latexmk()

    assert desk.text().startswith("Mean 3.5.")
