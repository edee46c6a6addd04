"""What references may stand in, and how results are typeset."""

import pytest

from latex.helpers import ENGINES, article

CODE = """\\begin{vtcell}[show=both] % a remark
\t# 100% {odd} ^^41 \\end{vtcell}
\tfor word in ["café", "a\tb"]:
\t\tprint(f"{len(word)} %s #1 $x_1$ ~\\\\ & 'q' <α>" % ascii(word))
\\end{vtcell}
"""


@pytest.mark.parametrize("engine", ENGINES)
def test_code_and_printed_output_stay_intact(study, engine):
    name = f"code-{engine}"
    study.write(f"{name}.tex", (article("").replace("\\end{doc", CODE + "\\end{doc")).encode())

    study.build("--engine", engine, name=name)

    text = study.text(f"{name}.pdf")
    assert "# 100% {odd} ^^41 \\end{vtcell}" in text
    assert "4 'caf\\xe9' #1 $x_1$ ~\\ & 'q' <α>" in text
    assert "3 'a\\tb'" in text


def test_values_work_in_moving_arguments_and_are_bound_where_they_stand(desk):
    body = rf"""
        \tableofcontents \listoffigures
        \begin{{vtcell}}
        n = 1; {desk.mark("cell")}
        \end{{vtcell}}
        \section{{Head \vtvalue{{n}}}}
        \begin{{figure}}[h]
        \caption[Short \textbf{{\vtvalue{{n + 10}}}}]{{Long \vtvalue{{n}}}}\end{{figure}}
        \begin{{vtcell}}
        n = 2
        \end{{vtcell}}
        \begin{{figure}}[h]\caption{{Later \vtvalue{{n}}}}\end{{figure}}
        \MakeUppercase{{upper \vtvalue{{n:.1f}}}} \vtvalue{{n / 8:.1\%}} \vtvalue{{n / 1e6:.3p}}
        \begin{{align}} y &= \vtvalue{{-1234.5 * n:,.0f}} \end{{align}}
        \vtvalue{{"a_b \& 5\% \#1"}}
    """
    desk.write("paper.tex", article(body, r"\usepackage{amsmath,lmodern}\usepackage[T1]{fontenc}"))

    desk.build()

    text = desk.text()
    assert [text.count(part) for part in ("Head 1", "Short 11", "Long 1", "Later 2")] == [
        2,
        1,
        1,
        2,
    ]
    assert "UPPER 2.0 25.0% <0.001" in text and "y = −2,469" in text and "a_b & 5% #1" in text
    assert desk.ran() == ["cell"]

    assert "??" not in text and "vistrails Warning" not in desk.without_python()

    desk.edit("paper.tex", "n = 1;", "n = 5;")
    desk.build()
    assert desk.text().count("Head 5") == 2 and "Short 15" in desk.text()
    assert "vistrails Warning" not in desk.without_python()


def test_macros_loops_conditionals_and_sessions_are_as_tex_sees_them(desk):
    preamble = r"""
        \usepackage{pgffor}
        \newcommand\scaled[1]{\vtvalue[filename=stats.py, params={scale=#1}]{mean}}
    """
    body = r"""
        \foreach \i in {2,4} {\scaled{\i} }
        \iffalse \vtvalue[filename=absent.py]{x} \fi % \vtvalue{nothing}
        \begin{vtcell}[session=other]
        x = "other"
        \end{vtcell}
        \begin{vtcell}[latex]
        x = "main"
        print(r"\newcommand\word{\textbf{50\%}}")
        \end{vtcell}
        \word\ \vtvalue{x} \vtvalue[session=other]{x}
        \vtset\n{1000 + len(x):,}\ifnum\n>1003 \vtvalue{"many"}\else\vtvalue{"few"}\fi
    """
    desk.write("paper.tex", article(body, preamble))

    desk.build()

    assert desk.text().startswith("5.0 10.0 50% main other many")


@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_long_tables_break_across_pages_with_their_headings(study, columns):
    body = r"""
        \begin{vtcell}[index=false, formats={root=.2f}]
        import pandas as pd
        pd.DataFrame({"number": range(90), "root": [n**0.5 for n in range(90)]})
        \end{vtcell}
        \begin{table}[h]\caption{Next}\end{table}
    """
    study.write(f"{columns}.tex", article(body).replace("{article}", f"[{columns}]{{article}}"))

    study.build(name=columns)

    text = study.text(f"{columns}.pdf")
    assert text.count("number root") >= 2 and "89 9.43" in text and "Table 1: Next" in text
    assert "Overfull" not in (study / f"{columns}.log").read_text()


def test_formulas_spanning_headings_and_preamble_figures_are_typeset(study):
    preamble = r"""
        \usepackage{lmodern}\usepackage[T1]{fontenc}
        \begin{vtfigure}[width=3cm, format=png, alt={A plot, with a comma}]
        import matplotlib.pyplot as plt
        plt.plot([1, 2])
        \end{vtfigure}
    """
    body = r"""
        \begin{vtcell}
        import pandas as pd, sympy
        x = sympy.Symbol("alpha")
        sympy.Matrix([[sympy.asinh(x), sympy.sqrt(x) / 2]])
        \end{vtcell}
        Inline \vtvalue{x**2}.
        \begin{vtcell}[na=none]
        names = pd.MultiIndex.from_tuples([("sea_level", "lo"), ("sea_level", "hi")])
        pd.DataFrame([[1, None]], columns=names, index=["[a] & #b"])
        \end{vtcell}
    """
    study.write("rich.tex", article(body, preamble))

    study.build(name="rich")

    text = study.text("rich.pdf")
    assert "asinh (α)" in text and "Inline α2" in text and "sqrt" not in text
    assert "sea_level lo hi [a] & #b 1 none" in text
    assert len(study.links("rich.pdf")) == 2


def test_a_paper_for_the_original_package_compiles(desk):
    desk.write("vt-publish.toml", '[workflows]\n119 = "old.py"\n')
    desk.write("old.py", "import os, matplotlib.pyplot as plt\nplt.title(os.environ['SITE'])\n")
    desk.write("vistrails.sty", "% The original package.\n")
    preamble = r"""
        \usepackage{crowdlabs}
        \renewcommand{\vistrailspath}{}
        \renewcommand{\vistrailsdownload}{http://example.org/download.php}
        \renewcommand{\vistrailspythonpath}{python2}
        \renewcommand{\vistrailsenv}{SITE=Oban SITE=$SITE-North}
        \renewcommand{\urlcrowdlabs}{http://example.org}
        \renewcommand{\pythonpath}{python2}
        \hypersetup{pdftitle=Old}
    """
    body = r"""
        \vistrail[wfid=119,buildalways=false]{width=0.9\linewidth}
        \vistrail[host=example.org, db=vistrails, port=3306, user=me, vtid=119, pdf, execute,
                  showspreadsheetonly]{height=2cm}
        \crowdlabs[wfid=119,pdf]{width=2cm}
        \href{http://example.org}{Home} \ifthenelse{1>0}{page}{}
    """
    desk.write("paper.tex", article(body, preamble))

    done = desk.build()

    assert desk.text().count("Oban-North") == 3 and "Home page" in desk.text()
    assert (desk / "vistrails.sty.orig").read_text() == "% The original package.\n"
    assert "vistrails.sty.orig" in done.stdout
    assert "vistrails Warning" not in desk.without_python()


def test_a_file_saved_on_windows_gives_the_same_results_as_a_clean_one(desk):
    body = "\\begin{vtcell}\nif True:\n\tword = 'é'  \n\\end{vtcell}\nIs \\vtvalue{ord(word)}."
    desk.write("paper.tex", article(body))
    desk.build()
    desk.write("paper.tex", article(body).replace("\n", "\r\n").encode("utf-8-sig"))

    assert "vistrails Warning" not in desk.without_python()
    assert desk.json("build", "paper.tex")["executed"] == []
    assert desk.text().startswith("Is 233.")
