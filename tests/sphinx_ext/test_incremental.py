"""An incremental build gives what a clean one gives, and does no more than it must."""

import shutil

from sphinx_ext.sites import DATA, OTHER_DATA, Site
from support import has_feature

READ = """
.. vt-cell::

   MARK(read)
   heights = [float(line.split(",")[1]) for line in open("tides.csv").readlines()[1:]]

"""
TOP = READ + "The top is :vtvalue:`max(heights)`.\n"
FIGURE = """
.. vt-figure::

   MARK(draw)
   import matplotlib.pyplot as plt
   plt.plot(heights, color="red")
"""


def test_only_pages_whose_results_changed_are_written_and_none_is_read_again(site):
    site.write("tides.csv", DATA)
    site.index("top", "drawn", "other")
    site.page("top", TOP)
    named = "figure::\n   :name: drawn\n   :caption: Up to :vtvalue:`max(heights)`.\n"
    site.page("drawn", READ + FIGURE.replace("figure::\n", named))
    site.page("other", "Two is :vtvalue:`1 + 1`.")
    site.build()
    assert site.project.ran() == ["draw", "read"]
    first, picture = site.written("index", "top", "drawn", "other"), site.images("drawn")
    stored = site.files("vistrails-results")

    assert "0 added, 0 changed, 0 removed" in site.build().stdout
    assert site.written(*first) == first
    assert site.project.ran() == []

    site.edit("drawn.rst", ".. vt-figure::", "More prose.\n\n.. vt-figure::")
    site.build()
    assert site.project.ran() == []
    assert site.files("vistrails-results") == stored

    site.edit("drawn.rst", "red", "blue")
    site.build()
    assert site.project.ran() == (["draw"] if has_feature("fork") else ["draw", "read"])
    assert site.images("drawn") != picture
    assert site.written("top", "other") == {name: first[name] for name in ("top", "other")}

    site.write("tides.csv", OTHER_DATA)
    site.build()
    assert site.project.ran() == ["draw", "read"]
    assert site.values("top") == ["9.0"]
    assert site.written("top")["top"][0] == first["top"][0]
    assert site.written("other")["other"] == first["other"]
    assert len(site.files("_build/html/_provenance")) == 1


def test_html_is_refreshed_after_another_builder_took_in_the_new_data(site):
    site.write("tides.csv", DATA)
    site.page("index", TOP)
    site.build()
    site.write("tides.csv", OTHER_DATA)
    site.build("text")
    site.build()

    assert site.values() == ["9.0"]
    assert "The top is 9.0." in site.read("text/index.txt")
    assert site.project.ran() == ["read", "read"]


def test_a_parallel_build_equals_a_serial_one_and_pages_share_their_first_cells(site):
    names = [f"page{number}" for number in range(7)]
    site.write("tides.csv", DATA)
    site.write("sub/tides.csv", OTHER_DATA)
    site.index(*names, "sub/page")
    for name in (*names, "sub/page"):
        site.page(name, TOP + FIGURE * (name == "page3"))
    site.build("html", "-j", "3", into="parallel")
    assert site.project.ran() == ["draw", "read", "read"]
    site.build()

    assert site.files("_build/parallel") == site.files("_build/html")
    assert (site.values("page6"), site.values("sub/page")) == (["3.0"], ["9.0"])


def test_values_in_titles_and_table_numbers_are_right_on_the_pages_that_quote_them(site):
    site.configure("numfig = True")
    site.write("result.py", "n = 3\nimport matplotlib.pyplot as plt\nit = plt.figure()\n")
    site.index("titled", "quoting")
    site.write(
        "titled.rst",
        """
        .. |n| replace:: :vtvalue:`[filename=result.py] n`

        .. _start:

        All |n| sites
        =============

        .. contents::

        The first :vtvalue:`[filename=result.py] n:02d`
        -----------------------------------------------

        .. vistrail:: result.py
           :output: it
           :name: it

           Of |n| sites.
        """,
    )
    site.page("quoting", "See :ref:`start`, :doc:`titled`, :numref:`it` and :ref:`it`.")
    site.build()
    quoted = "See All 3 sites, All 3 sites, Fig. 1 and Of 3 sites.."
    assert site.html("quoting").select_one("[role=main] p").get_text() == quoted

    site.write("result.py", "n = 4\nimport pandas as pd\nit = pd.DataFrame({'a': [1]})\n")
    site.build()
    quoted = "See All 4 sites, All 4 sites, Table 1 and Of 4 sites.."
    assert site.html("quoting").select_one("[role=main] p").get_text() == quoted
    assert site.html("titled").title.get_text().startswith("All 4 sites")
    assert site.values("index") == ["4", "04"]
    assert site.values("titled") == ["4", "4", "04", "04", "4"]
    site.build(into="clean")
    for name in ("index", "titled", "quoting"):
        assert site.read(f"clean/{name}.html") == site.read(f"html/{name}.html")


def test_a_value_stays_current_where_other_extensions_copy_it(site):
    site.configure('extensions += ["myst_parser", "sphinx.ext.todo"]\ntodo_include_todos = True')
    site.write("result.py", "n = 3")
    value = "vtvalue:`[filename=result.py] n`"
    site.index("own", "list", "links")
    site.page("own", f".. _count:\n\n.. rubric:: All :{value}\n\n.. todo:: Check :{value}.")
    site.page("list", ".. todolist::")
    own = "(twice)=\n## Twice {vtvalue}`1 + 1`"
    site.write("links.md", f"# Links\n\n[](#count), [](#twice)\n\n{own}")
    site.build()
    site.write("result.py", "n = 4")
    site.build()

    assert site.values("list") == ["4"]
    assert site.html("links").select_one("[role=main] p").get_text() == "All 4, Twice 2"


def test_builders_that_show_no_results_run_nothing(site):
    site.page("index", TOP + FIGURE + "   \n.. vistrail:: none.py\n\n   A caption.")
    for builder in ("gettext", "linkcheck"):
        site.build(builder, into=builder)

    assert site.project.ran() == []
    assert not (site / "vistrails-results").exists()
    assert "No server" in site.project.vt("stop").stdout
    assert "The top is :vtvalue:`max(heights)`." in site.read("gettext/index.pot")
    assert "A caption." in site.read("gettext/index.pot")


def test_a_frozen_clone_builds_with_no_data_kernel_or_server(site, make_project, tmp_path):
    site.write("tides.csv", DATA)
    site.page("index", TOP + FIGURE)
    site.build()
    site.project.ran()
    clone = Site(make_project("clone"))
    ignored = shutil.ignore_patterns("_build", "tides.csv")
    shutil.copytree(site / ".", clone / ".", ignore=ignored, dirs_exist_ok=True)
    clone.project.write("vt-publish.toml", 'frozen = true\npython = "no-such-environment"')
    clone.project.env["VT_PUBLISH_STATE"] = str(tmp_path / "no-state")

    assert "without a check" in clone.build().stdout
    assert (clone.values(), clone.images()) == (["3.0"], site.images())
    assert clone.files("_build/html/_provenance") == site.files("_build/html/_provenance")
    clone.build("latex")
    assert "includegraphics" in clone.read("latex/tides.tex")

    clone.project.write("vt-publish.toml", "")
    clone.edit("index.rst", "red", "blue")
    assert "index.rst:11: WARNING" in clone.build("html", "-D", "vt_frozen=1", expect=1).stderr
    assert site.project.ran() == []
    assert not list((tmp_path / "no-state").rglob("*.json"))


def test_the_provenance_setting_leaves_out_the_code_or_the_link(site):
    site.configure("html_copy_source = False")
    site.page("index", ".. vt-cell::\n\n   print(6 * 7 + len('unpublished'))")

    def mentions():
        site.build()
        return [name for name, data in site.files("_build/html").items() if b"unpublished" in data]

    assert len(mentions()) == 1
    shutil.rmtree(site / "_build/html/_provenance")
    assert len(mentions()) == 1
    site.project.write("vt-publish.toml", 'provenance = "no-code"')
    assert mentions() == []
    assert site.html().select(".vt-link a")
    site.project.write("vt-publish.toml", 'provenance = "none"')
    assert mentions() == []
    assert "provenance" not in site.read("html/index.html")
    assert site.files("_build/html/_provenance") == {}


def test_a_variable_that_the_code_read_and_buildalways_are_never_answered_from_memory(site):
    site.project.env["TIDE_SITE"] = "Oban"
    site.page("index", ":vtvalue:`__import__('os').environ['TIDE_SITE']`")
    site.build()
    site.project.env["TIDE_SITE"] = "Wick"
    site.build()
    assert site.values() == ["Wick"]

    site.page("index", ".. vt-cell::\n   :buildalways:\n\n   MARK(always)")
    site.build()
    site.build()
    assert site.project.ran() == ["always", "always"]


def test_a_result_that_only_hides_leaves_no_trace_and_a_pdf_links_to_the_web(site):
    site.configure("html_copy_source = False\nvt_high_density = True")
    site.project.write("vt-publish.toml", 'link_base = "https://example.org/tides/"')
    site.page(
        "index",
        """
        .. only:: internal

           .. vt-cell::

              import matplotlib.pyplot as plt
              print("confidential")
              plt.plot([1])
        """,
    )
    site.build("html", "-t", "internal", into="internal")
    site.build()

    assert len(site.files("_build/internal/_provenance")) == 1
    public = site.files("_build/html")
    assert [name for name in public if name.startswith(("_images", "_provenance"))] == []
    assert b"vt-results" not in public["index.html"]
    site.build("latex", "-t", "internal")
    assert "\\sphinxhref{https://example.org/tides/" in site.read("latex/tides.tex")
