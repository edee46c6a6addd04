"""What an author sees when something is wrong."""

import re

from sphinx_ext.sites import DATA


def warnings(done):
    """The file, line and type of each warning."""
    found = re.findall(
        r"([\w.]+):(\d+): WARNING: (?:.|\n(?! {0,1}\S))*?\[vt\.([\w-]+)\]", done.stderr
    )
    return [(file, int(line), kind) for file, line, kind in found]


def test_a_failing_cell_is_a_warning_at_its_line_in_every_build(site):
    site.configure("show_warning_types = True")
    site.index("bad", "good")
    site.page("good", "Two is :vtvalue:`1 + 1`.")
    site.page("bad", ".. vt-cell::\n\n   x = 1\n   raise ValueError('planted')\n\n:vtvalue:`x`")

    for _ in range(2):
        done = site.build(expect=1)
        assert warnings(done)[0][:2] in (("bad.rst", 4), ("bad.rst", 7))
        assert "ValueError: planted" in done.stderr
        assert re.search(r'bad\.rst(", line |:)7', done.stderr)
    assert (site.values("good"), site.values("bad")) == (["2"], ["??"])
    assert "not available" in site.html("bad").select_one(".vt-missing").get_text()
    assert "planted" not in site.read("html/bad.html")

    site.build("html", "-D", "suppress_warnings=vt")
    site.edit("bad.rst", "raise ValueError('planted')", "pass")
    site.build()
    assert site.values("bad") == ["1"]
    assert not site.html("bad").select(".vt-missing")


def test_an_earlier_result_stays_but_is_marked(site):
    site.write("tides.csv", DATA)
    site.write(
        "stats.py", 'rows = int(open("tides.csv").read().split()[-1][0])\nprint("rows", rows)'
    )
    site.page(
        "index", ":vtvalue:`[filename=stats.py] rows`\n\n.. vistrail:: stats.py\n   :output: stdout"
    )
    site.build()
    site.write("tides.csv", "broken")
    site.build(strict=False)

    assert site.values() == ["2 [out of date]"]
    assert site.html().select_one(".vt-output").get_text().strip() == "rows 2"
    assert "out of date" in site.html().select_one(".vt-missing").get_text()


def test_mistakes_are_named_with_their_place_and_a_remedy_in_every_build(site):
    site.configure('show_warning_types = True\nextensions.append("myst_parser")')
    site.index("rest", "myst")
    site.page(
        "rest",
        """
        .. vistrail:: missing.py

        .. vistrail:: plots.py
           :ouput: 1

        .. vistrail:: plots.py
           :width: wide

        .. vistrail::

        A paragraph that goes on
        to a bad :vtvalue:`:.2f` value.

        .. vt-figure::

        .. vt-notebook:: missing.ipynb

        .. vt-cell::
           :show: all

           factor = 2

        .. vt-cell::

           MARK(without_its_predecessor)
        """,
    )
    site.write("myst.md", "# Myst\n\n```{vt-figure}\n:sesion: a\n\n1\n```\n")

    for _ in range(2):
        done = site.build(expect=1)
        assert [(file, line) for file, line, _ in warnings(done)] == [
            ("myst.md", 3),
            *(("rest.rst", line) for line in (4, 6, 9, 12, 15, 17, 19, 21)),
        ]
    for words in ('Did you mean "output"?', 'Did you mean "session"?', "80%", "missing.py"):
        assert words in done.stderr
    assert site.project.ran() == []


def test_bad_settings_fail_the_build_in_one_message(site):
    site.page("index", ":vtvalue:`1`")
    site.project.write("vt-publish.toml", "frozen = maybe")
    done = site.build(strict=False, expect=1)

    assert "vt-publish.toml:1: ERROR: the settings are not valid TOML" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_plotly_chart_is_live_in_html_and_never_a_blank_in_latex(site):
    chart = """
        .. vt-figure::

           import sys, plotly.graph_objects as go
           sys.modules["kaleido"] = None
           go.Figure(go.Bar(y=[1, 2]))
    """
    site.page("index", chart * 2)
    site.build()
    ids = [div["id"] for div in site.html().select(".vt-live div[id]")]

    assert len(set(ids)) == 2
    assert "pip install kaleido" in site.build("latex", expect=1).stderr
