"""What a build loads decides most of its time."""

import sys


def test_a_prose_edit_does_not_load_the_client(site):
    site.page("index", "The answer is :vtvalue:`6 * 7`.")
    site.build()
    site.build()
    site.edit("index.rst", "The answer", "The result")

    done = site.project.call(
        sys.executable, "-X", "importtime", "-m", "sphinx", "-M", "html", "docs", "docs/_build"
    )

    assert "The result" in site.read("html/index.html") and site.values() == ["42"]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "vt_publish_sphinx.memo" in imported and "vt_publish_client.build" not in imported


def test_the_quick_exit_loses_nothing_that_conf_py_left_unwritten(site):
    site.configure("""
        log = open("pages.log", "w")
        def setup(app):
            app.connect("source-read", lambda app, name, text: log.write(name))
    """)
    site.page("index")
    site.build("gettext")

    assert (site / "pages.log").read_text() == "index"
