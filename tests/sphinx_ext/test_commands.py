"""`vt-publish build`, `status` and `list` on a folder with conf.py."""

import shutil
import subprocess

from sphinx_ext.sites import DATA, OTHER_DATA
from support import BIN, eventually

PAGE = """
    .. vt-cell::

       MARK(read)
       last = open("tides.csv").read().split(",")[-1].strip()

    .. boxed::

       The last is :vtvalue:`prefix + last`.
"""
CONF = """
    MARK(conf)
    from docutils.parsers.rst.directives.admonitions import Note
    vt_setup = "prefix = '='"
    def setup(app):
        app.add_directive("boxed", Note)
"""


def test_build_and_sphinx_build_share_their_work_and_status_runs_no_code(site):
    project = site.project
    site.configure(CONF)
    site.write("tides.csv", DATA)
    site.page("index", PAGE)
    assert "prefix + last" in project.vt("list", "docs").stdout
    project.vt("status", "docs", expect=1)
    assert project.ran() == []
    assert not (site / "_build").exists()

    project.vt("build", "docs")
    assert (site.values(), project.ran()) == (["=3.0"], ["conf", "read"])
    written = site.written("index")
    site.build()
    assert (site.written("index"), project.ran()) == (written, ["conf"])

    site.edit("index.rst", "The last", "The final")
    shutil.rmtree(project / ".vt-publish/cache")
    project.vt("status", "docs")
    site.page("new", ":vtvalue:`1`")
    project.vt("status", "docs", expect=1)
    (site / "new.rst").unlink()
    site.write("tides.csv", OTHER_DATA)
    done = project.vt("status", "docs", expect=1)
    assert "tides.csv" in done.stdout + done.stderr
    assert project.ran() == []

    project.vt("build", "docs", "--frozen", expect=1)
    done = project.vt("build", "docs", "--results-only")
    assert "=3.0 -> =9.0" in done.stdout + done.stderr
    project.vt("build", "docs", "--frozen", "-o", "public")
    assert "=9.0" in (project / "public/index.html").read_text(encoding="utf-8")


def test_computed_set_up_code_is_known_to_status_only_after_a_build(site):
    site.configure('vt_setup = "x = %d" % 5')
    site.page("index", ":vtvalue:`x`")

    assert "conf.py:4" in site.project.vt("status", "docs", expect=1).stderr
    site.project.vt("build", "docs")
    site.project.vt("status", "docs")


def test_a_site_that_cannot_be_built_gets_a_plain_message(site):
    site.page("index", ".. vistrail:: missing.py")
    errors = site.project.vt("build", "docs", expect=1).stderr
    assert errors.count("index.rst:4") == 1

    site.write("conf.py", "")
    assert 'Add "vt_publish_sphinx"' in site.project.vt("build", "docs", expect=1).stderr
    site.write("conf.py", "extensions = [")
    assert "conf.py" in site.project.vt("build", "docs", expect=1).stderr


def test_watch_follows_pages_and_the_docstrings_that_they_quote(site):
    site.configure("""
        import sys
        sys.path.insert(0, ".")
        extensions.append("sphinx.ext.autodoc")
    """)
    site.write("tidelib.py", '"""Now :vtvalue:`10 + 1`."""')
    site.page("index", ".. automodule:: tidelib")
    page = site / "_build/html/index.html"
    command = [BIN / "vt-publish", "watch", "docs"]
    with subprocess.Popen(command, cwd=site.project.root, env=site.project.environment()) as watch:
        try:
            eventually(lambda: page.exists() and site.values() == ["11"])
            site.edit("tidelib.py", "10 + 1", "200 + 2")
            eventually(lambda: site.values() == ["202"])
            site.page("index", ":vtvalue:`3`")
            eventually(lambda: site.values() == ["3"])
        finally:
            watch.terminate()


def test_one_run_serves_a_site_that_extends_sys_path_and_another_document(site):
    site.configure("""
        import os, sys
        sys.path.insert(0, os.path.abspath("../src"))
    """)
    site.write("../src/tidelib.py", "K = 2")
    site.write("stats.py", "n = len(open('data.txt').read())\nMARK(stats)")
    site.write("../page.md", '<vistrail filename="docs/stats.py" value="n"/>')
    cell = ".. vt-cell::\n\n   from tidelib import K\n\n"
    site.page("index", cell + ":vtvalue:`K` :vtvalue:`[filename=stats.py] n`")

    for data, documents in (("a", ("docs", "page.md")), ("bbb", ("page.md", "docs"))):
        site.write("data.txt", data)
        for ran in (["stats"], []):
            site.project.vt("build", *documents)
            assert site.project.ran() == ran
        assert site.values() == ["2", str(len(data))]

    site.write("../other/tidelib.py", "K = 5")
    site.edit("conf.py", "../src", "../other")
    site.build()
    assert (site.values(), site.project.ran()) == (["5", "3"], [])
