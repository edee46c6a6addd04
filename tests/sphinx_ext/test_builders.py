"""One site with every kind of output, through every builder."""

import json
import re
import zipfile
from xml.etree import ElementTree

import pytest
from PIL import Image
from pypdf import PdfReader

from sphinx_ext.sites import DATA, shared_site
from support import need

SCRIPT = """
    import matplotlib.pyplot as plt
    import pandas as pd
    MARK(script)
    scale = 1
    data = pd.read_csv("tides.csv")
    mean = data.height.mean() * scale
    table = data.rename(columns={"height": "a_b & <c> #1"})
    plt.figure(figsize=(4, 3))
    plt.plot(data.hour, data.height * scale)
"""

SOURCES = """
    See :numref:`curve` and :numref:`heights`.
    The mean is :vtvalue:`[filename=/plots.py] mean:.2f` m.

    .. vistrail:: ../plots.py
       :name: curve
       :width: 80%
       :alt: A rising "line"
       :class: wide

       Heights around :vtvalue:`[filename=../plots.py] mean:.1f` m.

       A legend.

    .. vistrail:: /plots.py
       :output: table
       :name: heights

       The readings.

    .. vistrail:: /plots.py
       :Scale: 50%
       :align: center
       :format: svg
       :name: plain
"""

OUTPUTS = r"""
    .. vt-cell::
       :show: both

       MARK(cell)
       import pandas as pd
       from IPython.display import HTML, JSON, Markdown, Math, display
       print("printed <b>text</b> & 100%")

    .. vt-cell::

       display(Markdown("Some **bold** and $x^2$.\n\n| k | v |\n|---|--:|\n| left | 7 |"))
       display(Math(r"\frac{a}{b}"))
       display(JSON({"site": "<Oban>", "years": [2020, 2021]}))
       display(HTML("<p>From <i>HTML</i><br>too</p>"))

    .. vt-cell::
       :raises:

       1 / 0

    .. vt-cell::

       columns = pd.MultiIndex.from_product([["north", "south"], ["low", "high"]])
       pd.DataFrame([[1, 2, 3, 4]] * 35, columns=columns)

    .. vt-cell::

       pd.DataFrame({"nothing": []})

    .. vt-figure::
       :caption: A *chart*.

       import altair
       points = pd.DataFrame({"x": [1, 2, 3], "y": [3, 1, 2]})
       altair.Chart(points).mark_bar().encode(x="x:O", y="y")

    .. vt-cell::

       class Estimator:
           def __repr__(self): return "Estimator(alpha=2)"
           def _repr_html_(self): return "<details><summary>Estimator</summary>unfolded</details>"

       print("Took 5 μs ≈ 中")
       display(Estimator())
       pd.DataFrame([[1234567.125 + n for n in range(14)]], columns=list("abcdefghijklmn"))

    .. list-table::

       * - .. vt-cell::

              pd.DataFrame({"nested": [1]})

    A name: :vtvalue:`"O'Hara <i> $5_"`.
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with shared_site(tmp_path_factory) as site:
        site.configure("""
            numfig = True
            version = "1"
            copyright = "nobody"
            html_copy_source = False
            vt_high_density = True
        """)
        site.write("tides.csv", DATA)
        site.write("plots.py", SCRIPT)
        site.index("part/sources", "outputs")
        site.page("part/sources", SOURCES)
        site.page("outputs", OUTPUTS)
        site.build()
        assert site.project.ran() == ["cell", "script"]
        yield site


def test_a_captioned_result_is_numbered_as_what_it_is(site):
    page = site.html("part/sources")

    assert [link.get_text() for link in page.select(".std-numref")] == ["Fig. 1", "Table 1"]
    assert page.select_one("figure#curve .caption-text").get_text() == "Heights around 2.0 m."
    assert page.select_one("figure#curve .legend").get_text().strip() == "A legend."
    assert page.select_one("table#heights .caption-number").get_text() == "Table 1 "
    assert [th.get_text() for th in page.select("#heights th")] == ["hour", "a_b & <c> #1"]
    assert site.values("part/sources") == ["2.00", "2.0"]


def test_an_image_has_its_size_its_options_and_a_dense_version(site):
    curve, plain = site.html("part/sources").select("img.vt-picture")

    assert (curve["width"], curve["height"], curve["alt"]) == ("400", "300", 'A rising "line"')
    assert curve["style"] == "width: 80%; height: auto"
    assert "wide" in curve["class"]
    with Image.open(site / "_build/html/part" / curve["srcset"].removesuffix(" 2x")) as dense:
        assert dense.size == (800, 600)
    assert (plain["width"], plain["height"], plain["src"][-4:]) == ("200", "150", ".svg")
    assert "align-center" in plain["class"]
    assert plain.find_parent(id="plain")


def test_html_shows_each_kind_of_output_natively(site):
    page = site.html("outputs")

    assert page.select_one(".vt-code .kn").get_text() == "import"
    assert page.select_one(".vt-output").get_text().strip() == "printed <b>text</b> & 100%"
    assert page.select_one(".vt-result strong").get_text() == "bold"
    assert page.select_one(".math").get_text() == r"\(x^2\)"
    assert r"\frac{a}{b}" in page.select_one("div.math").get_text()
    assert page.find("script", src=re.compile("mathjax"))
    assert '"<Oban>"' in page.select_one(".vt-json details").get_text()
    assert page.select_one(".vt-result i").get_text() == "HTML"
    assert "ZeroDivisionError" in page.select_one(".vt-error").get_text()
    assert [th.get_text() for th in page.select("th[colspan='2']")] == ["north", "south"]
    assert page.select_one("figure .vt-interactive img")["alt"] == "A chart."
    assert "vegaEmbed" in str(page.select_one("figure .vt-live"))
    assert site.values("outputs") == ["O'Hara <i> $5_"]


@pytest.mark.parametrize(
    ("builder", "name"),
    [("html", "part/sources"), ("dirhtml", "part/sources/index"), ("singlehtml", "index")],
)
def test_a_result_links_to_a_page_in_the_theme_that_says_how_it_was_made(site, builder, name):
    site.build(builder)
    folder = (site / "_build" / builder / name).parent
    image = site.html(name, builder).select_one("#curve img")
    path = (folder / image.parent["href"]).resolve()
    page = site.html(f"_provenance/{path.stem}", builder)

    assert (folder / image["src"]).is_file()
    assert path.stem == image.find_parent(class_="vt-result")["data-vt-result"]
    assert page.select_one(".sphinxsidebar")
    for fact in ("docs/plots.py", "docs/tides.csv", "pd.read_csv", "matplotlib", "vt-publish "):
        assert fact in page.select_one("[role=main]").get_text()
    local = [tag.get("href") or tag["src"] for tag in page.select("link[rel=stylesheet], img")]
    assert all((path.parent / address.partition("?")[0]).is_file() for address in local)
    assert site.project.ran() == []


def test_the_page_alone_tells_what_made_its_results(site):
    page = site.html("part/sources")
    carried = json.loads(page.select_one("script.vt-results").string)["results"]

    assert {tag["data-vt-result"] for tag in page.select("[data-vt-result]")} == {
        result["result"] for result in carried
    }
    listed = {result["result"]: result.get("inputs") for result in carried}
    inputs = [listed[result.get("as", result["result"])] for result in carried]
    assert all("docs/tides.csv" in [item["path"] for item in each] for each in inputs)


def test_latex_gets_vector_figures_and_makes_a_pdf_without_running_again(site):
    need("latexmk", "pdflatex")
    site.build("latex")
    site.project.call("latexmk", "-pdf", "-halt-on-error", "tides.tex", cwd="docs/_build/latex")
    pages = PdfReader(site / "_build/latex/tides.pdf").pages
    text = " ".join(" ".join(page.extract_text().split()) for page in pages)

    assert site.project.ran() == []
    assert len(re.findall(r"includegraphics.*\.pdf", site.read("latex/tides.tex"))) == 3
    for words in ("See Fig. 1.1 and Table 1.1", "mean is 2.00 m", "a_b & <c> #1", "The readings"):
        assert words.replace(" ", "") in text.replace(" ", "")
    assert "printed <b>text</b> & 100%" in text
    assert "vegaEmbed" not in text
    assert "Estimator(alpha=2)" in text and "unfolded" not in text
    assert re.search(r"Took 5 ?\S ?s ?\S ?\[U\+4E2D\]", text)
    assert "1234580.125" in text
    assert "Overfull \\hbox" not in (site / "_build/latex/tides.log").read_text(errors="replace")


def test_an_epub_holds_only_well_formed_pages_and_images(site):
    site.build("epub")

    with zipfile.ZipFile(site / "_build/epub/Tides.epub") as book:
        names = book.namelist()
        pages = {name: book.read(name) for name in names if name.endswith(".xhtml")}
    for page in pages.values():
        ElementTree.fromstring(page)
    assert len([name for name in names if name.startswith("_images/")]) == 3
    assert not [name for name in names if "provenance" in name or name.endswith(".json")]
    assert b"vegaEmbed" not in pages["outputs.xhtml"]
    assert b"vt-picture" in pages["outputs.xhtml"]
    assert site.project.ran() == []


@pytest.mark.parametrize("builder", ["text", "man", "texinfo"])
def test_text_builders_show_values_tables_and_alt_text(site, builder):
    site.build(builder)
    files = site.files(f"_build/{builder}")
    text = "".join(data.decode() for name, data in files.items() if not name.endswith("png"))

    for words in ("The mean is 2.00 m", "a_b & <c> #1", "A rising", "printed <b>text</b>", "Oban"):
        assert words in text
    assert "vegaEmbed" not in text
    assert site.project.ran() == []


def test_the_built_site_names_no_path_of_this_machine(site):
    published = site.files("_build/html") | site.files("vistrails-results")

    assert [name for name, data in published.items() if bytes(site / "") in data] == []
