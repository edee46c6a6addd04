"""Plain TeX, with no Python: Overleaf, arXiv and co-authors."""

import shutil

from latex.helpers import TIDES, article
from vt_publish_latex.fingerprints import MOST_COMPARED

MEAN = r"Mean \vtvalue[filename=stats.py]{mean:.2f}."


def test_a_changed_input_is_marked_and_named_but_line_ends_and_absence_are_not(desk):
    body = MEAN + r" \vtset\mean[filename=stats.py]{mean} Set \mean."
    desk.write("paper.tex", article(body))
    desk.build()

    desk.write("tides.csv", TIDES.replace("\n", "\r\n").encode())
    assert "vistrails Warning" not in desk.without_python()
    (desk / "tides.csv").unlink()
    assert "vistrails Warning" not in desk.without_python("-shell-escape", "paper.tex")
    assert desk.text().startswith("Mean 2.50. Set 2.5.")

    desk.write("tides.csv", TIDES + "3,9\n")
    assert "out of date on line 5: tides.csv changed" in desk.without_python()
    assert "Mean 2.50 out of date" in desk.text()
    assert "\\mean out of date: tides.csv changed" in desk.text()

    desk.write("tides.csv", TIDES)
    desk.edit("stats.py", "scale = 1", "scale = 2")
    assert "stats.py changed" in desk.without_python()
    desk.edit("paper.tex", "[]{vistrails}", "[strict]{vistrails}")
    assert "vistrails Error" in desk.without_python(expect=1)


def test_the_hashes_survive_a_build_on_a_machine_without_the_data(desk):
    desk.write("paper.tex", article(MEAN))
    desk.build()
    desk.vt("stop")
    shutil.rmtree(desk / ".vt-publish")
    (desk / "tides.csv").unlink()
    desk.edit("stats.py", "import csv", "import csv  # A comment is no change.")
    desk.edit("paper.tex", "Mean", "Average")
    desk.ran()

    assert "unchecked" in desk.build().stdout
    assert desk.ran() == []

    desk.write("tides.csv", TIDES)
    assert "vistrails Warning" not in desk.without_python()
    desk.write("tides.csv", TIDES + "3,9\n")
    assert "tides.csv changed" in desk.without_python()


def test_a_result_on_hold_is_marked_even_by_a_build(desk):
    desk.write("paper.tex", article(r"\vtvalue[filename=stats.py, hold]{mean}"))
    desk.build()
    desk.write("tides.csv", TIDES + "3,9\n")

    desk.build()

    assert desk.text().startswith("2.5 out of date")


def test_a_missing_result_is_a_placeholder_or_with_strict_an_error(study):
    body = r"\vistrail[filename=new.py]{} \vtvalue{x} \vtset\y{y}\qty{\y}{\metre}"
    study.write("missing.tex", article(body, r"\usepackage{siunitx}", "document=paper.tex"))

    assert study.without_python("missing.tex").count("Warning: No result for") == 3
    assert "not built: filename=new.py" in study.text("missing.pdf")

    study.edit("missing.tex", "[document", "[strict,document")
    assert "Error: No result for 'filename=new.py'" in study.without_python("missing.tex", expect=1)


def test_a_reference_is_found_by_its_meaning_not_its_spelling_or_place(desk):
    desk.write("two.py", 'a = 1\nb = "x"\nboth = f"{a}{b}"\n')
    body = r"""
        A\vtvalue[filename=two.py, params={a=2, b=y}]{both}
        B\vtvalue[filename=two.py, params={a=3, b="p, q"}]{both}
        C\vtvalue[filename=stats.py]{mean:.2f}
        \begin{vtcell}
        for n in (1, 2):
            total = n
        \end{vtcell}
        D\vtvalue{total}
    """
    desk.write("paper.tex", article(body))
    desk.build()
    edited = r"""
        B\vtvalue[ params = {b="p, q",a=3} , filename={two.py}]{ both }
        A\vtvalue[buildalways=false,PARAMS={b = y, a = 2},FileName=two.py]{both}
        C\vtvalue[filename=stats.py]{mean:.4f}
        \begin{vtcell}
            # Indented, and with a comment.
            for n in (1, 2):

                total = n
        \end{vtcell}
        D\vtvalue{total}
        E\vtvalue[filename=two.py, params={a=3, b="p,q"}]{both}
        F\vtvalue[filename=two.py, params={a=4, b=y}]{both}
    """
    desk.write("paper.tex", article(edited))

    output = desk.without_python()

    assert desk.text().startswith("B3p, q A2y C2.50 D2 E ?? F ??")
    assert "'mean:.4f' keeps its earlier display options" in output


def test_an_edited_cell_never_shows_what_followed_the_old_one(desk):
    desk.write("paper.tex", article("\\begin{vtcell}\nx = 1\n\\end{vtcell}\nIs \\vtvalue{x}."))
    desk.build()
    desk.edit("paper.tex", "x = 1", "x = 2")

    desk.without_python()

    assert "Is ??" in desk.text()


def test_overleaf_finds_the_right_document_under_its_own_job_name(desk):
    desk.write("paper.tex", article(MEAN))
    desk.build()
    desk.without_python("-jobname=output", "paper.tex")
    assert desk.text("output.pdf").startswith("Mean 2.50.")

    desk.write("é talk.tex", article(r"Twice \vtvalue[filename=stats.py]{2 * mean}."))
    desk.build(name="é talk")
    for name, shown in [("paper.tex", "Mean 2.50."), ("é talk.tex", "Twice 5.0.")]:
        desk.without_python("-recorder", "-jobname=output", name)
        assert desk.text("output.pdf").startswith(shown)
    desk.without_python("é talk.tex")
    assert desk.text("é talk.pdf").startswith("Twice 5.0.")


def test_a_result_made_from_very_many_files_is_called_unchecked_and_its_code_still_counts(desk):
    for number in range(MOST_COMPARED + 2):
        desk.write(f"raw/{number // 50}/{number}.txt", "1")
    script = "import glob\nn = sum(int(open(name).read()) for name in glob.glob('raw/*/*'))\n"
    desk.write("many.py", script)
    desk.write("paper.tex", article(r"\vtvalue[filename=many.py]{n}"))
    desk.build()

    assert "'n' is unchecked on line 5: it was made from 2 more files" in desk.without_python()
    assert desk.text() == f"{MOST_COMPARED + 2} 1"

    desk.edit("many.py", "sum", "max")
    assert "many.py changed" in desk.without_python()
