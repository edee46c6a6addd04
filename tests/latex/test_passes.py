"""`vt-publish build` runs no more of TeX, or of the code, than a change needs."""

import os

from latex import sample
from latex.helpers import TIDES, article

ONE_PASS = ["pdflatex"]


def test_each_kind_of_edit_costs_one_pass(desk):
    body = rf"""
        \section{{Tides}} Prose. The mean is \vtvalue[filename=stats.py]{{mean:.2f}}.
        \begin{{vtcell}}
        import matplotlib.pyplot as plt; {desk.mark("cell")}
        \end{{vtcell}}
        \begin{{vtfigure}}[width=3cm]
        plt.title("First"); {desk.mark("first")}
        \end{{vtfigure}}
        \begin{{vtfigure}}[width=3cm]
        plt.title("Second"); {desk.mark("second")}
        \end{{vtfigure}}
    """
    desk.write("paper.tex", article(body))
    desk.build()
    assert desk.started() == ONE_PASS * 2
    assert desk.ran() == ["cell", "first", "second", "stats"]

    desk.build()
    (desk / "tides.csv").touch()
    desk.build()
    assert (desk.started(), desk.ran()) == ([], [])

    for name, old, new, shown, ran in [
        ("paper.tex", "Prose.", "Words.", "Words.", []),
        ("paper.tex", "width=3cm", "width=4cm", "Second", []),
        ("paper.tex", '"First"', '"Primary"', "Primary", ["first"]),
        ("paper.tex", "mean:.2f", "mean:.3f", "mean is 2.500", []),
        ("tides.csv", "4.5", "7.5", "mean is 3.500", ["stats"]),
        ("stats.py", "scale = 1", "scale = 2", "mean is 7.000", ["stats"]),
    ]:
        desk.edit(name, old, new)
        done = desk.build()
        assert (desk.started(), desk.ran()) == (ONE_PASS, ran), new
        assert shown in desk.text()
    assert "mean 3.500 -> 7.000" in done.stdout
    assert len(list(desk.root.glob("vistrails-results/*/*.pdf"))) == 2


def test_latexmk_is_called_only_when_the_bibliography_needs_it(desk):
    body = r"Prose \cite{pugh}. \bibliographystyle{plain}\bibliography{refs}"
    desk.write("paper.tex", article(body))
    desk.write("refs.bib", sample.BIBLIOGRAPHY)
    desk.build()
    assert "Prose [1]" in desk.text()
    assert desk.started().count("pdflatex") == 3

    desk.edit("paper.tex", "Prose", "Words")
    desk.build()
    assert desk.started() == ONE_PASS

    saved = (desk / "refs.bib").stat()
    desk.edit("refs.bib", "1987", "1996")  # The same size and time stamp.
    os.utime(desk / "refs.bib", ns=(saved.st_atime_ns, saved.st_mtime_ns))
    desk.build()
    assert "1996" in desk.text()

    desk.edit("paper.tex", "{pugh}", r"{pugh,lamb}\cite{nobody}")
    assert 'citation "nobody" is undefined' in desk.build().stdout
    assert "Words [2, 1]" in desk.text()

    desk.edit("refs.bib", "year=1932,", "year=1932")
    assert "refs.bib:3: error: BibTeX" in desk.build(expect=1).stderr
    desk.edit("refs.bib", "year=1932", "year=1945,")
    desk.build()
    assert "1945" in desk.text()


def test_an_index_is_made_and_kept_up_to_date(desk):
    desk.write("paper.tex", article(r"A\index{neap}\printindex", r"\usepackage{makeidx}\makeindex"))
    desk.build()
    desk.edit("paper.tex", "neap", "spring")

    desk.build()

    assert "spring, 1" in desk.text()


def test_a_new_file_that_the_paper_only_looked_for_is_noticed(desk):
    desk.write("paper.tex", article(r"Main. \InputIfFileExists{extra}{}{}"))
    desk.build()
    desk.write("extra.tex", r"\vtvalue[filename=stats.py]{mean}")

    desk.build()

    assert "Main. 2.5" in desk.text()


def test_includeonly_keeps_the_skipped_chapters_cells_and_results(desk):
    desk.write("parts/one.tex", "\\begin{vtcell}\nx = 20\n\\end{vtcell}\nOne \\vtvalue{x + 1}.\n")
    desk.write("parts/two.tex", "Two \\vtvalue{x * 2}.\n")
    desk.write(
        "paper.tex", article(r"\include{parts/one}\include{parts/two}", r"\includeonly{parts/two}")
    )

    desk.build()
    assert desk.text().startswith("Two 40.")

    desk.edit("parts/two.tex", "Two", "Second")
    desk.started()
    desk.build()
    assert desk.started() == ONE_PASS

    desk.edit("parts/one.tex", "20", "30")
    desk.build()
    assert desk.text().startswith("Second 60.")
    assert "Warning: No result" not in desk.without_python()

    desk.edit("paper.tex", r"\includeonly{parts/two}", "")
    desk.without_python()
    assert "One 31." in desk.text() and "Second 60." in desk.text()


def test_status_and_list_run_nothing_and_write_nothing(desk):
    body = r"\immediate\write18{echo > escaped}\vtvalue[filename=stats.py]{mean}"
    desk.write("paper.tex", article(body))
    desk.write("latexmkrc", "open(my $file, '>', 'perl-ran');")
    desk.env["shell_escape"] = "t"
    before = set(desk.root.rglob("*"))

    assert "paper.tex:5: mean is stale" in desk.vt("status", "paper.tex", expect=1).stdout
    assert "mean" in desk.vt("list", "paper.tex").stdout
    assert (set(desk.root.rglob("*")), desk.ran()) == (before, [])

    desk.build("--frozen", expect=1)
    assert not (desk / "escaped").exists() and not (desk / "perl-ran").exists()

    desk.build("--results-only")
    assert not (desk / "paper.pdf").exists()
    desk.vt("status", "paper.tex")
    desk.write("tides.csv", TIDES + "3,1\n")
    assert "tides.csv changed" in desk.vt("status", "paper.tex", expect=1).stdout


def test_latexmkrc_and_the_output_option_say_where_files_go(desk):
    desk.write("styles/house.sty", r"\newcommand\house{Oban}")
    desk.write("parts/one.tex", r"\house\ \vtvalue[filename=stats.py]{mean}")
    desk.write("paper.tex", article(r"\include{parts/one}", r"\usepackage{house}"))
    desk.write(
        "latexmkrc", "$aux_dir = 'aux'; $out_dir = 'out'; ensure_path('TEXINPUTS', './styles');"
    )

    desk.build()
    desk.build("-o", "final/tides.pdf")

    assert desk.text("out/paper.pdf") == desk.text("final/tides.pdf") == "Oban 2.5 1"
    assert not (desk / "paper.aux").exists()


def test_a_magic_comment_chooses_the_engine(desk):
    desk.write("paper.tex", "% !TEX program = XeLaTeX\n" + article("Text."))

    desk.build()

    assert set(desk.started()) == {"xelatex"}


def test_fontspec_in_the_authors_own_class_chooses_xelatex(desk):
    desk.write("house.cls", "\\LoadClass{article}\n  \\RequirePackage[quiet]{fontspec}\n")
    desk.write("paper.tex", article(r"\typeout{! Not an error}Text.").replace("article", "house"))

    desk.build()

    assert set(desk.started()) == {"xelatex"}


def test_another_page_costs_a_second_pass_only_if_the_count_is_shown(desk):
    desk.write("paper.tex", article("Text."))
    desk.build()
    desk.edit("paper.tex", "Text.", r"Text. \newpage More.")
    desk.started()
    desk.build()
    assert desk.started() == ONE_PASS

    desk.edit("paper.tex", "More.", r"More. \newpage Of \PreviousTotalPages.")
    desk.build()
    assert "Of 3." in desk.text()
