"""A project with TeX: building papers in each of the three ways, and reading their PDFs."""

import os
import re
import shutil
import textwrap
import time
import unicodedata
import zipfile

import pypdf

from support import BIN, Project

ENGINES = ("pdflatex", "xelatex", "lualatex")
TIDES = "hour,height\n0,1.0\n1,2.0\n2,4.5\n"
STATS = """\
import csv
with open("tides.csv") as file:
    heights = [float(row["height"]) for row in csv.DictReader(file)]
scale = 1
mean = scale * sum(heights) / len(heights)
"""


def article(body, preamble="", options=""):
    return (
        f"\\documentclass{{article}}\n\\usepackage[{options}]{{vistrails}}\n"
        f"{textwrap.dedent(preamble)}\n\\begin{{document}}\n"
        f"{textwrap.dedent(body)}\n\\end{{document}}\n"
    )


class Desk(Project):
    """Its TeX engines and vt-publish note each time that TeX, latexmk or vt-publish starts them."""

    def __init__(self, root):
        super().__init__(root)
        self.tools = root.with_name(f"{root.name}.bin")
        self.calls = self.tools / "calls"
        self.tools.mkdir()
        for name in (*ENGINES, "latexmk", "vt-publish"):
            real = BIN / name if name == "vt-publish" else shutil.which(name)
            script = self.tools / name
            script.write_text(f'#!/bin/sh\necho {name} >> "{self.calls}"\nexec "{real}" "$@"\n')
            script.chmod(0o755)
        (self.tools / "kpsewhich").symlink_to(shutil.which("kpsewhich"))
        self.env = {"PATH": os.pathsep.join(map(str, [self.tools, BIN, os.environ["PATH"]]))}

    def started(self):
        """The programs started since the last call."""
        names = self.calls.read_text().split() if self.calls.exists() else []
        self.calls.unlink(missing_ok=True)
        return names

    def latexmk(self, *arguments):
        """Returns in a new second, since latexmk tells a file's saves apart only by whole ones."""
        self.call("latexmk", "-pdf", *arguments)
        time.sleep(1.05 - time.time() % 1)

    def build(self, *arguments, name="paper", expect=0):
        return self.vt("build", f"{name}.tex", *arguments, expect=expect)

    def shell_escape(self, *arguments, engine="pdflatex", expect=0):
        arguments = arguments or ["paper.tex"]
        flags = ["-shell-escape", "-interaction=nonstopmode", "-file-line-error"]
        return self.call(engine, *flags, *arguments, expect=expect)

    def without_python(self, *arguments, engine="pdflatex", expect=0, cwd="."):
        """Run TeX with nothing on the path but TeX's own helpers. Returns its unwrapped words."""
        bare = self.tools / "bare"
        if not bare.exists():
            bare.mkdir()
            for name in ("xdvipdfmx", "kpsewhich"):
                (bare / name).symlink_to(shutil.which(name))
        usual, self.env = self.env, {**self.env, "PATH": str(bare), "max_print_line": "9999"}
        try:
            command = [
                shutil.which(engine),
                "-interaction=nonstopmode",
                *(arguments or ["paper.tex"]),
            ]
            output = self.call(*command, expect=expect, cwd=cwd).stdout
        finally:
            self.env = usual
        return re.sub(r"\n\(vistrails\) +", " ", output)

    def text(self, name="paper.pdf", *, layout=False):
        raw = self.call("pdftotext", "-layout", name, "-").stdout
        raw = unicodedata.normalize("NFKC", raw)
        return raw if layout else " ".join(raw.split())

    def links(self, name="paper.pdf"):
        found = (
            a.get_object()
            for page in pypdf.PdfReader(self / name).pages
            for a in page.get("/Annots", [])
        )
        return [str(link["/A"]["/URI"]) for link in found if "/URI" in link.get("/A", {})]

    def export(self, kind, name="paper"):
        """Export, and unpack into the folder `kind`. Returns the members."""
        self.vt("export", f"{name}.tex", "--to", kind, "-o", f"{kind}.zip")
        with zipfile.ZipFile(self / f"{kind}.zip") as archive:
            archive.extractall(self / kind)
            return {member: archive.read(member) for member in archive.namelist()}
