"""Archives for arXiv, a journal and Overleaf."""

import re
import shutil

import pytest

from latex import sample
from latex.helpers import article


def compiled(desk, kind, name="paper"):
    for _ in range(2):
        output = desk.without_python("-no-shell-escape", f"{name}.tex", cwd=kind)
    assert "vistrails Warning" not in output
    return desk.text(f"{kind}/{name}.pdf", layout=True)


@pytest.mark.parametrize("kind", ["arxiv", "plain"])
def test_the_export_is_the_same_paper_and_holds_nothing_private(study, kind):
    members = study.export(kind)

    assert compiled(study, kind) == study.text(layout=True)
    assert "paper.bbl" in members and study.links(f"{kind}/paper.pdf") == []
    assert all(
        re.fullmatch(r"[\w+.,=/-]+", name, re.ASCII) and "/." not in f"/{name}" for name in members
    )
    assert not [
        name for name in members if name.endswith((".csv", ".py", ".html", ".jsonl", ".aux"))
    ]
    everything = b"".join(members.values())
    for secret in ("PRIVATE", "UNSHOWN", "read_csv", str(study.root.parent)):
        assert secret.encode() not in everything
    if kind == "plain":
        assert not re.search(rb"vistrail|\\vt|\\VT|\{vt[cf]", everything) and "refs.bib" in members
    else:
        assert "vistrails.sty" in members and "refs.bib" not in members


def test_the_overleaf_export_is_the_package_and_the_results(study):
    members = study.export("overleaf")
    assert {name.partition("/")[0] for name in members} == {"vistrails.sty", "vistrails-results"}

    shutil.copytree(study / "chapters", study / "overleaf/chapters")
    for name in ("paper.tex", "paper.bbl"):
        shutil.copy(study / name, study / "overleaf")

    assert compiled(study, "overleaf") == study.text(layout=True)


@pytest.mark.parametrize("kind", ["arxiv", "plain"])
def test_macros_slides_and_files_from_outside_the_folder_are_exported(desk, kind):
    desk.write("vt-publish.toml", 'link_base = "https://example.org/tides/"\n')
    desk.write(
        "shared/my macros.tex",
        r"\newcommand\scaled[1]{\vtvalue[filename=../stats.py, params={scale=#1}]{mean}}",
    )
    desk.write(
        "draw.py",
        "import matplotlib.pyplot as plt\nn = 0\nplt.title(f'Take {n}')\nplt.savefig('logo é.pdf')",
    )
    preamble = r"""
        \input{../shared/my macros}
        \newcommand\take[2]{\vistrail[filename=../draw.py, params={n=#1}]{#2}}
    """
    body = r"""
        \scaled{2} \scaled{4} \take{1}{width=3cm} \take{2}{height=2cm}
        \vistrail[filename=../draw.py]{width=2cm} \includegraphics[width=2cm]{../logo é}
        \verb|\vtvalue{50%}| \begin{verbatim}
        % \vistrail{}
        \end{verbatim}
        \begin{vtcell}[show=both]
        x = 1  # shown
        \end{vtcell}
        $\vtvalue{x}$
        \begin{vtcell}
        x = "two"
        \end{vtcell}
        $\vtvalue{x}$
    """
    desk.vt("run", "draw.py")
    desk.write("text/my paper.tex", article(body, preamble))

    desk.export(kind, "text/my paper")

    assert compiled(desk, kind, "my_paper") == desk.text("text/my paper.pdf", layout=True)
    links = desk.links(f"{kind}/my_paper.pdf")
    assert [link[:26] for link in links] == ["https://example.org/tides/"] * 3 * (kind == "arxiv")


@pytest.mark.parametrize("kind", ["arxiv", "plain"])
def test_slides_are_exported(study, kind):
    study.write("talk.tex", sample.SLIDES)

    study.export(kind, "talk")

    assert compiled(study, kind, "talk").split() == study.text("talk.pdf", layout=True).split()


def test_a_macro_with_several_results_is_refused_rather_than_flattened_wrongly(desk):
    cells = "".join(f"\\begin{{vtcell}}\nx = {n}\n\\end{{vtcell}}\n\\now\n" for n in (1, 2))
    desk.write("paper.tex", article(cells, r"\newcommand\now{\vtvalue{x}}"))

    done = desk.vt("export", "paper.tex", "--to", "plain", expect=1)

    assert "paper.tex:3: error: this vtvalue has several results" in done.stderr
    assert not list(desk.root.glob("*.zip"))


def test_code_that_cannot_be_taken_out_is_not_sent_to_arxiv(desk):
    wrapper = r"\newenvironment{setup}{\vtcell}{\endvtcell}"
    desk.write("paper.tex", article("\\begin{setup}\nx = 1\n\\end{setup}\n\\vtvalue{x}", wrapper))

    done = desk.vt("export", "paper.tex", "--to", "arxiv", expect=1)

    assert "paper.tex:5: error: the export cannot find this reference" in done.stderr
    assert not list(desk.root.glob("*.zip"))
