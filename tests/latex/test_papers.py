"""A realistic paper, in each engine, class and way of compiling."""

import re

import pytest

from latex import sample


def all_three_ways(study, name, engine="pdflatex"):
    """The text of the PDF that each way makes."""
    study.build("--engine", engine, name=name)
    yield study.text(f"{name}.pdf")
    (study / f"{name}.pdf").unlink()
    study.shell_escape(f"{name}.tex", engine=engine)
    yield study.text(f"{name}.pdf")
    (study / f"{name}.pdf").unlink()
    assert "vistrails Warning" not in study.without_python(f"{name}.tex", engine=engine)
    yield study.text(f"{name}.pdf")


@pytest.mark.parametrize("name", sample.CLASSES)
def test_a_paper_builds_all_three_ways_in_each_class(study, name):
    study.write(f"as-{name}.tex", sample.paper(name))

    for text in all_three_ways(study, f"as-{name}"):
        assert sample.lacking(text) == []
    assert len(study.links(f"as-{name}.pdf")) >= 4


@pytest.mark.parametrize("engine", ["xelatex", "lualatex"])
def test_the_other_engines_do_the_same_and_share_the_stored_results(study, engine):
    study.write(f"{engine}.tex", sample.paper())

    for text in all_three_ways(study, engine, engine):
        assert sample.lacking(text) == []
    assert len(study.links(f"{engine}.pdf")) == 4
    assert "vistrails Warning" not in study.without_python(f"{engine}.tex")


def test_slides_run_each_cell_once_however_many_overlays_show_it(study):
    study.write("slides.tex", sample.SLIDES)

    for text in all_three_ways(study, "slides"):
        assert "The mean is 2.50" in text and "Linechart" in text and "Inlinechart" in text
        assert set(re.findall(r"Before: (\d+)", text)) == {"3"}
        assert "rows: 6" in text and "After: 6" in text


@pytest.mark.parametrize("place", ["before", "after"])
def test_links_lead_to_provenance_pages_and_leave_hyperref_alone(study, place):
    hyperref = r"\usepackage[colorlinks,linkcolor=blue]{hyperref}"
    study.write(f"{place}.tex", sample.paper(**{place: hyperref}))

    study.build(name=place)

    links = study.links(f"{place}.pdf")
    assert len(links) == 4 and all((study / link).is_file() for link in links)
    assert study.text(f"{place}.pdf", layout=True) == study.text(layout=True)
    bookmarks = (study / f"{place}.out").read_text().replace("\\000", "").replace("\\040", " ")
    assert "Results for 3 hours" in bookmarks


def test_the_package_loads_only_what_the_results_need(study):
    loaded = set(re.findall(r"/([\w-]+)\.sty", (study / "paper.fls").read_text()))

    assert "booktabs" in loaded
    assert not loaded & {"hyperref", "longtable", "xcolor", "fancyvrb", "listings"}
