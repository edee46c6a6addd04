"""Build small Sphinx sites as an author does, and look at what comes out."""

import contextlib
import os
import sys
import textwrap

import pytest
from bs4 import BeautifulSoup

from support import Project

CONF = 'project = "Tides"\nextensions = ["vt_publish_sphinx"]\nexclude_patterns = ["_build"]\n'
DATA = "hour,height\n0,1.0\n1,2.0\n2,3.0\n"
OTHER_DATA = "hour,height\n0,4.0\n1,5.0\n2,9.0\n"


class Site:
    """A project with a site in docs/. In its files, `MARK(x)` notes each run as "x"."""

    def __init__(self, project):
        self.project = project
        self.configure()

    def __truediv__(self, name):
        return self.project / "docs" / name

    def write(self, name, text):
        pieces = textwrap.dedent(text).lstrip("\n").split("MARK(")
        marked = (
            self.project.mark(piece.partition(")")[0]) + piece.partition(")")[2]
            for piece in pieces[1:]
        )
        return self.project.write(f"docs/{name}", (pieces[0] + "".join(marked)).encode())

    def configure(self, text=""):
        self.write("conf.py", CONF + textwrap.dedent(text))

    def page(self, name, text=""):
        title = name.rpartition("/")[2].title()
        self.write(
            f"{name}.rst", f"{title}\n{'=' * len(title)}\n\n{textwrap.dedent(text).strip()}\n"
        )

    def index(self, *names):
        self.page("index", ".. toctree::\n\n" + "".join(f"   {name}\n" for name in names))

    def edit(self, name, old, new):
        self.project.edit(self / name, old, new)

    def build(self, builder="html", *options, strict=True, expect=0, into=None):
        command = [sys.executable, "-m", "sphinx", "-b", builder, "--no-color", *options]
        if into is None:
            command += ["-d", "_build/doctrees"]
        command += ["-W", "--keep-going"] * strict + [".", f"_build/{into or builder}"]
        done = self.project.call(*command, expect=expect, cwd="docs")
        assert "Traceback" not in done.stderr or "vt_publish_sphinx" not in done.stderr, done.stderr
        return done

    def read(self, name):
        return (self / "_build" / name).read_text(encoding="utf-8")

    def html(self, name="index", builder="html"):
        return BeautifulSoup(self.read(f"{builder}/{name}.html"), "html.parser")

    def values(self, name="index"):
        return [span.get_text() for span in self.html(name).select("[role=main] .vt-value")]

    def images(self, name="index"):
        folder = (self / "_build/html" / name).parent
        return [(folder / img["src"]).read_bytes() for img in self.html(name).select(".vt-picture")]

    def written(self, *names):
        """When each page was last read, and last written."""
        paths = ("_build/doctrees/{}.doctree", "_build/html/{}.html")
        return {n: [(self / path.format(n)).stat().st_mtime_ns for path in paths] for n in names}

    def files(self, folder):
        root = self / folder
        return {
            path.relative_to(root).as_posix(): path.read_bytes()
            for path in root.rglob("*")
            if path.is_file() and ".doctrees" not in path.parts
        }


@contextlib.contextmanager
def shared_site(tmp_path_factory):
    """A site for a whole test module."""
    folder = tmp_path_factory.mktemp("site")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VT_PUBLISH_STATE", os.fspath(folder / "state"))
        for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "VT_PUBLISH_SERVER"):
            patch.delenv(name, raising=False)
        project = Project(folder / "project")
        try:
            yield Site(project)
        finally:
            project.stop()
