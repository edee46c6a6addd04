"""TeX starts, and results are checked, before an edit is understood. The outcome is the same."""

import json
import os

from latex.helpers import TIDES, article

MEAN = r"\vtvalue[filename=stats.py]{mean}"


def test_an_edit_is_judged_by_the_paper_as_it_now_stands(desk):
    table = "\\begin{filecontents*}[overwrite]{typed.txt}\n17\n\\end{filecontents*}"
    typed = "\\begin{vtcell}\nprint('Typed', open('typed.txt').read())\n\\end{vtcell}"
    desk.write("paper.tex", article(f"Prose {MEAN}."))
    desk.build()

    desk.edit("paper.tex", "Prose", "Words\n\n")
    (report,) = json.loads(desk.build("--json").stdout)["documents"]
    assert [item["location"] for item in report["results"]] == ["paper.tex:7"]

    pdf = (desk / "paper.pdf").read_bytes()
    desk.edit("paper.tex", "Words", r"\slip")
    assert "Undefined control sequence" in desk.build(expect=1).stderr
    assert (desk / "paper.pdf").read_bytes() == pdf

    desk.ran()
    desk.write("tides.csv", TIDES + "3,9\n")
    desk.write("paper.tex", article(typed, table))
    desk.build()
    assert (desk.ran(), desk.text()) == ([], "Typed 17 1")

    desk.edit("paper.tex", "17", "18")
    desk.build()
    assert desk.text() == "Typed 18 1"
    assert not [name for name in os.listdir(desk.root) if name.endswith((".vtr", ".vt-tmp"))]


def test_another_engine_or_a_frozen_project_is_obeyed_at_once(desk):
    desk.write("latexmkrc", "$pdflatex = 'pdflatex -shell-escape %O %S';")
    desk.write("paper.tex", article(r"\immediate\write18{echo > escaped}Text."))
    desk.build()
    (desk / "escaped").unlink()

    desk.write("vt-publish.toml", "frozen = true\n")
    desk.edit("paper.tex", "Text", "Words")
    desk.build()
    assert not (desk / "escaped").exists()

    desk.write("vt-publish.toml", "")
    desk.build()
    desk.write("paper.tex", "% !TeX program = xelatex\n" + article(r"\the\XeTeXversion"))
    desk.build()
    assert desk.text() == "0 1"


def test_the_copy_of_the_format_is_safe_to_damage_and_gives_way_to_a_new_format(desk, tmp_path):
    cache, own = tmp_path / "cache", tmp_path / "texmf" / "web2c" / "pdftex"
    desk.env |= {
        "XDG_CACHE_HOME": str(cache),
        "TEXMFHOME": str(tmp_path / "texmf"),
    }
    desk.write("paper.tex", article(r"One \ifdefined\house\house\fi."))
    desk.build()
    (copy,) = cache.rglob("pdflatex.fmt")
    assert str(copy) in (desk / "paper.fls").read_text()

    os.truncate(copy, 100_000)
    desk.edit("paper.tex", "One", "Two")
    desk.build()
    assert desk.text() == "Two . 1"

    own.mkdir(parents=True)
    desk.call("pdflatex", "-ini", "-jobname=pdflatex", r"&pdflatex \def\house{Oban}\dump", cwd=own)
    desk.edit("paper.tex", "Two", "Three")
    desk.build()
    assert desk.text() == "Three Oban. 1"
    assert len(list(cache.rglob("pdflatex.fmt"))) == 1


def test_a_paper_that_is_saved_during_its_first_build_is_read_afresh(desk):
    save = (
        "from pathlib import Path; n = 1\nPath('paper.tex').write_text(Path('next').read_text())\n"
    )
    desk.write("save.py", f"import time; time.sleep(0.2)\n{save}")
    value = r"\vtvalue[filename=save.py]{n}"
    desk.write("paper.tex", article(f"{value} {'Old words. ' * 900}"))
    desk.write("next", article(f"New {value}"))

    desk.build()

    assert desk.text() == "New 1 1"


def test_a_stored_result_that_was_changed_by_hand_never_reaches_the_pdf(desk):
    desk.write("paper.tex", article(rf"Draft {MEAN} {MEAN.replace('py]{', 'py, latex]{2 * ')}"))
    desk.build()

    for pattern, old in [("latex.tex", "2.5"), ("body-*.tex", "5.0")]:
        (stored,) = desk.root.glob(f"vistrails-results/*/{pattern}")
        desk.edit(stored, old, "9.9")
        desk.edit("paper.tex", "Draft", "New Draft")
        desk.build()
        assert "Draft 2.5 5.0" in desk.text()
