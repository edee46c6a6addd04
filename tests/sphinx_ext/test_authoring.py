"""The places where references can stand: MyST, docstrings, `plot` blocks and notebooks."""

import base64
import io
import re

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image

from support import has_feature


def colours(picture):
    with Image.open(io.BytesIO(picture)) as image:
        found = {colour for _, colour in image.convert("RGB").getcolors(1 << 24)}
    return {name for name, rgb in {"red": (255, 0, 0), "blue": (0, 0, 255)}.items() if rgb in found}


def test_myst_pages_take_the_same_references_with_set_up_code_and_defaults(site):
    site.configure("""
        extensions.append("myst_parser")
        numfig = True
        vt_setup = "import matplotlib.pyplot as plt\\nbase = 40"
        vt_defaults = {"width": "50%", "show": "both"}
    """)
    site.write("my plots.py", "year = 2020\nlabel = f'in {year}'\nprint(label)")
    text = """
        # Tides

        ```{vt-cell}
        answer = base + 2
        note = '''
        >>> this is no example
        '''
        ```

        ```{vt-cell}
        :session: other
        :show: none
        answer = -base
        ```

        ```{vt-figure}
        :name: line
        :caption: Up to {vtvalue}`answer`.

        answer = 0
        plt.plot([1, 2])
        ```

        ```{vistrail} my plots.py
        :params: {year: 2021}
        :output: stdout
        :show: both
        ```

        {numref}`line`: {vtvalue}`answer:.1f`, {vtvalue}`[session=other] answer`,
        {vtvalue}`"a\\tb".split("\\t")[1]`,
        {vtvalue}`[filename=my plots.py, params={year=1}] label`.
    """
    saved = site.write("index.md", text)
    saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n"))
    site.build()
    page = site.html()

    assert site.values() == ["42", "42.0", "-40", "b", "in 1"]
    assert page.select_one(".std-numref").get_text() == "Fig. 1"
    assert page.select_one("#line img")["style"].startswith("width: 50%")
    assert [code.get_text().split("\n")[0] for code in page.select(".vt-code")] == [
        "answer = base + 2",
        "answer = 0",
        "year = 2021",
    ]
    assert page.select_one(".vt-output").get_text().strip() == "in 2021"


LIBRARY = '''
    def double(x):
        """Double a number.

        Args:
            x: The number.

        Examples:
            .. vt-cell::
               :show: both

               Start with a list.

               >>> from tidelib import double
               >>> found = [double(x)
               ...          for x in (1, 2)]
               >>> found
               [2, 4]
               >>> launch()  # doctest: +SKIP
               >>> double(None)
               Traceback (most recent call last):
               TypeError: no

            The last is :vtvalue:`found[-1]`.
        """
        return 2 * x


    class Gauge:
        def read(self):
            """Read it.

            Shared: :vtvalue:`"found" in dir()`.
            """
'''


def test_each_docstring_is_a_session_that_can_import_what_conf_py_put_on_the_path(site):
    site.configure("""
        import os, sys
        sys.path.insert(0, os.path.abspath("../src"))
        extensions += ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
    """)
    site.write("../src/tidelib.py", LIBRARY)
    site.page("index", ".. automodule:: tidelib\n   :members:\n   :undoc-members:")
    site.build()
    assert site.values() == ["False", "4"]
    assert ">>> from tidelib import double" in site.html().select_one(".doctest").get_text()
    assert site.html().select_one(".vt-output").get_text().strip() == "[2, 4]"
    site.project.vt("status", "docs")

    site.edit("../src/tidelib.py", "2 * x", "3 * x")
    assert "tidelib.py" in site.project.vt("status", "docs", expect=1).stderr
    site.project.vt("build", "docs")
    assert site.values() == ["False", "6"]

    site.edit("../src/tidelib.py", "(1, 2)]", "(1, None)]")
    site.edit("../src/tidelib.py", '"found" in dir()', "found")
    errors = site.build(expect=1).stderr
    assert re.search(r'tidelib\.py(", line |:)14', errors)
    assert "tidelib.py:32: WARNING" in errors


def test_docstrings_share_one_import_of_their_module_and_nothing_else(site):
    site.configure('import sys; sys.path.insert(0, "."); extensions += ["sphinx.ext.autodoc"]')
    example = """
        def f{0}():
            '''Note it.

            .. vt-cell::

               >>> import os
               >>> from lib import f{0}, seen
               >>> seen.append({0})
               >>> print(seen)
            '''
        """
    start = f"""
        import os
        seen = []
        if "VT_PUBLISH_SESSION" in os.environ:
            {site.project.mark("loaded")}
        """
    site.project.write("docs/lib.py", start + "".join(map(example.format, range(3))))
    site.page("index", ".. automodule:: lib\n   :members:")

    site.build()

    shown = [output.get_text().strip() for output in site.html().select(".vt-output")]
    assert shown == ["[0]", "[1]", "[2]"]
    assert site.project.ran() == ["loaded"] or not has_feature("fork")


PLOTS = """
    .. plot::
       :include-source:

       >>> plt.plot(np.arange(3), color="red")
       >>> print("not shown")
       >>> plt.show()

    .. plot::
       :context:
       :nofigs:

       plt.plot([0, 1], color="red")

    .. plot::
       :context:

       plt.plot([1, 0], color="blue")
       kept = "blue"

    .. plot::
       :context: close-figs

       plt.plot([1, 0], color=kept)

    .. plot::
       :context: reset

       assert "kept" not in dir()

    .. plot:: scripts/lines.py draw
       :scale: 50

       From a *file*.
"""


def test_the_plot_alias_keeps_the_meaning_of_matplotlibs_directive(site):
    site.configure("""
        extensions.append("matplotlib.sphinxext.plot_directive")
        vt_plot_directive = True
        plot_rcparams = {"figure.figsize": (3, 2), "lines.linewidth": 5}
    """)
    site.write("scripts/colour.txt", "red")
    site.write(
        "scripts/lines.py", 'def draw():\n    plt.plot([1, 2], color=open("colour.txt").read())'
    )
    site.page("index", PLOTS)
    site.build()
    page = site.html()

    assert list(map(colours, site.images())) == [{"red"}, {"red", "blue"}, {"blue"}, {"red"}]
    assert [image["width"] for image in page.select(".vt-picture")] == ["300", "300", "300", "150"]
    assert page.select_one("figcaption em").get_text() == "file"
    assert len(page.select(".highlight")) == 1

    site.write("scripts/colour.txt", "blue")
    site.build()
    assert colours(site.images()[-1]) == {"blue"}


def test_myst_nb_and_sphinx_gallery_work_beside_us(site):
    site.configure("""
        extensions += ["myst_nb", "sphinx_gallery.gen_gallery"]
        exclude_patterns += ["examples", "gallery/*.ipynb"]
        sphinx_gallery_conf = {"examples_dirs": "examples", "gallery_dirs": "gallery"}
    """)
    site.index("mixed", "gallery/index")
    site.write("examples/GALLERY_HEADER.rst", "Gallery\n=======\n")
    site.write(
        "examples/plot_one.py",
        '"""\nOne\n===\n\nOurs: :vtvalue:`6 * 7`.\n"""\nprint("from the gallery")\n',
    )
    site.write(
        "mixed.md",
        """
        ---
        file_format: mystnb
        kernelspec: {name: python3}
        ---
        # Mixed

        ```{code-cell}
        print("from", "MyST-NB")
        ```

        Ours: {vtvalue}`2 ** 5`.
        """,
    )
    site.build()

    assert (site.values("mixed"), site.values("gallery/plot_one")) == (["32"], ["42"])
    assert "from MyST-NB" in site.read("html/mixed.html")
    assert (
        "from the gallery" in site.html("gallery/plot_one").select_one(".sphx-glr-script-out").text
    )


def test_a_notebook_is_shown_whole_or_in_part_from_one_fresh_run(site):
    dot = io.BytesIO()
    Image.new("RGB", (4, 4), "red").save(dot, "PNG")
    attachment = {"dot.png": {"image/png": base64.b64encode(dot.getvalue()).decode()}}
    site.project.write("docs/notebooks/map.png", dot.getvalue())
    prose = (
        "# Tidal *range*\n\nIt is $h_1 - h_0$, at $5 or $6.\n\nSo $$r = 2a$$\n"
        "![dot](attachment:dot.png) <img src='map.png' alt='map'>\n\n### Deep\n\n1. one<br>\n2. two"
    )
    links = (
        "<details><summary>More</summary>\n\n[Page](../part.rst), [book](range.ipynb#Deep), "
        "[file](map.png) and https://example.org/a.\n\n</details>"
    )
    stored = new_output("stream", name="stdout", text="stored, and wrong")
    cells = [
        new_markdown_cell(prose, attachments=attachment),
        new_code_cell(
            f"{site.project.mark('notebook')}\nx = 6", metadata={"tags": ["remove-cell"]}
        ),
        new_code_cell("print('x is', x)", outputs=[stored], metadata={"tags": ["report"]}),
        new_markdown_cell(links),
        new_markdown_cell("## Errors\n\\begin{align}a &= b\\end{align}"),
        new_code_cell("x / 0", metadata={"tags": ["raises-exception", "hide-input"]}),
        new_code_cell("launch()", metadata={"tags": ["skip-execution"]}),
        new_code_cell("x * 7", metadata={"tags": ["remove-input"]}),
    ]
    nbformat.write(new_notebook(cells=cells), site / "notebooks/range.ipynb")
    site.configure('version = "1"\ncopyright = "nobody"')
    site.index("whole", "part")
    site.page("whole", ".. vt-notebook:: notebooks/range.ipynb")
    site.page(
        "part", ".. vt-notebook:: /notebooks/range.ipynb\n   :cells: report, 7-\n   :show: output"
    )
    site.build()
    whole = site.html("whole").select_one("[role=main]")

    assert site.project.ran() == ["notebook"]
    headings = [(tag.name, tag.get_text()[:-1]) for tag in whole.select("h2, h3")]
    assert headings == [("h2", "Tidal range"), ("h3", "Deep"), ("h3", "Errors")]
    assert len(whole.select(".math")) == 3
    assert "at $5 or $6." in whole.get_text()
    assert [img["src"][:15] for img in whole("img")] == ["data:image/png;", "_images/map.png"]
    code = [block.get_text().strip() for block in whole.select(".vt-code")]
    assert code == ["print('x is', x)", "x / 0", "launch()"]
    assert "ZeroDivisionError" in whole.select_one(".vt-error").get_text()
    addresses = [link["href"] for link in whole.select("details a")]
    assert addresses == ["part.html", "part.html#deep", "https://example.org/a"]
    assert whole.select_one("details .vt-code").get_text().strip() == "x / 0"
    part = site.html("part").select("[role=main] pre")
    assert [block.get_text().strip() for block in part] == ["x is 6", "42"]

    site.build("epub")
    assert not [name for name in site.files("_build/epub") if name.endswith(".ipynb")]
    site.edit("notebooks/range.ipynb", "Tidal", "Spring")
    site.edit("part.rst", "report", "reprot")
    assert 'Did you mean "report"?' in site.build(expect=1).stderr
    assert "Spring" in site.html("whole").h2.get_text()
    assert site.project.ran() == []
