"""One study in four documents, and what must be true of it after any fault."""

import contextlib
import io
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import docx
import pptx
import psutil
import pypdf
from PIL import Image

from support import BIN, Project, eventually
from vt_publish_client.addresses import address_file, read_address

DOCUMENTS = ("paper.tex", "site", "report.docx", "talk.pptx")
PROSE = "Words of the author"

SCRIPT = """
import matplotlib.pyplot as plt

import constants

level = int(open("level.txt").read())
total = level * constants.SCALE
figure = plt.figure(figsize=(1, 0.5), dpi=40, facecolor=(level / 255, 0, 0))
figure.text(0.1, 0.4, f"F{level}F")
"""
FLOW = """
import vt_publish as vt

@vt.module
def load(path: str) -> int:
    return int(open(path).read())

@vt.module
def shift(level: int) -> int:
    with open("shifted.txt", "w") as file:
        file.write(str(level + {offset}))
    return level + {offset}

@vt.workflow
def levels():
    return {{"shifted": shift(load("level.txt"))}}
"""
PAPER = r"""
\documentclass{article}
\usepackage{vistrails}
\begin{document}
\section{%s}\label{first} See \ref{first}.
\begin{vtcell}
level = int(open("level.txt").read())
\end{vtcell}
\begin{vtcell}
cell = level * %d
\end{vtcell}
S\vtvalue[filename=stats.py]{total}S W\vtvalue[filename=flows.py]{shifted}W C\vtvalue{cell}C

\vistrail[filename=stats.py]{}
\end{document}
"""
PAGE = """
%s
===================

.. vt-cell::

   level = int(open("../level.txt").read())

.. vt-cell::

   cell = level * %d

S :vtvalue:`[filename=../stats.py] total` S W :vtvalue:`[filename=../flows.py] shifted` W
C :vtvalue:`cell` C

.. vistrail:: ../stats.py
"""
TYPED = (
    PROSE,
    "S{{vtvalue: [filename=stats.py] total}}S W{{vtvalue: [filename=flows.py] shifted}}W",
    "{{vistrail: filename=stats.py}}",
)


class Study(Project):
    """Each number that it shows is known without running anything."""

    def __init__(self, root):
        super().__init__(root)
        self.temporary = Path(tempfile.mkdtemp(prefix="study-")).resolve()  # Short, for sockets.
        self.env = {"TMPDIR": str(self.temporary)}
        self.numbers = {"level": 10, "scale": 2, "offset": 3, "factor": 4}
        self.sources = {}
        self._write_sources()
        report, talk = docx.Document(), pptx.Presentation()
        shapes = talk.slides.add_slide(talk.slide_layouts[6]).shapes
        for place, text in enumerate(TYPED):
            report.add_paragraph(text)
            shapes.add_textbox(0, place * 10**6, 8 * 10**6, 10**6).text = text
        report.save(self / "report.docx")
        talk.save(self / "talk.pptx")

    def _write_sources(self):
        numbers = self.numbers
        sources = {
            "level.txt": f"{numbers['level']}\n",
            "constants.py": f"SCALE = {numbers['scale']}\n",
            "stats.py": SCRIPT,
            "flows.py": FLOW.format(offset=numbers["offset"]),
            "paper.tex": PAPER % (PROSE, numbers["factor"]),
            "site/index.rst": PAGE % (PROSE, numbers["factor"]),
            "site/conf.py": 'extensions = ["vt_publish_sphinx"]\n',
        }
        for name, text in sources.items() - self.sources.items():
            self.write(name, text)
        self.sources = sources

    def change(self, name="level"):
        """Edit the data ("level"), a helper ("scale"), a module ("offset") or a cell ("factor")."""
        self.numbers[name] = self.numbers[name] % 250 + 1
        self._write_sources()

    def start(self, *documents, prefix=()):
        return subprocess.Popen(
            [*prefix, BIN / "vt-publish", "build", *documents],
            cwd=self.root,
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def finish(self, build):
        """Wait for a build that may fail, and return its output. If it succeeds, it is right."""
        try:
            output = build.communicate(timeout=240)[0]
        finally:
            build.kill()
        assert "Traceback" not in output and "[internal]" not in output, output
        assert build.returncode != 1 or "error" in output.lower(), output
        self.check_whole()
        for name in set(DOCUMENTS) & set(build.args) if build.returncode == 0 else ():
            self.check_right(name)
        return output

    def build(self, *documents):
        output = self.finish(build := self.start(*(documents or DOCUMENTS)))
        assert build.returncode == 0, output
        return output

    def check_whole(self):
        for name, text in self.sources.items():
            assert (self / name).read_text() == text, name
        for name in ("report.docx", "talk.pptx"):
            assert PROSE in _office(self / name)[0], name

    def check_right(self, document):
        check_shown(self.root, document, **self.numbers)

    def server(self):
        with contextlib.suppress(psutil.Error):
            address = read_address(address_file(self.root))
            process = address and psutil.Process(address.pid)
            return process if process and str(self.root) in process.cmdline() else None

    def processes(self):
        """Those that work in this study's folders, or name them."""
        found = []
        for process in psutil.process_iter(["cmdline", "cwd"]):
            words = " ".join([*(process.info["cmdline"] or ()), process.info["cwd"] or ""])
            if str(self.root) in words or str(self.temporary) in words:
                found.append(words)
        return found

    def leftovers(self):
        places = [
            *self.root.rglob("*.vt-tmp"),
            *self.root.glob("*.vtr"),
            *self.root.glob(".vt-publish/cache/steps/*"),
            *self.temporary.iterdir(),
            *address_file(self.root).parent.glob("*.vt-tmp"),
        ]
        return sorted(map(str, places))

    def check_tidy(self):
        """After one more build of everything, and `stop`, nothing is left."""
        self.stop()
        self.change()
        self.build()
        self.stop()
        with contextlib.suppress(AssertionError):
            eventually(lambda: not self.processes(), 20)
        assert not self.processes(), self.processes()
        assert not self.leftovers(), self.leftovers()

    def close(self):
        self.stop()
        shutil.rmtree(self.temporary, ignore_errors=True)


def check_shown(root, document, *, level, scale, offset, factor):
    wanted = [f"S{level * scale}S", f"W{level + offset}W"]
    if document == "paper.tex":
        text = pypdf.PdfReader(root / "paper.pdf").pages[0].extract_text()
        wanted += [f"C{level * factor}C", f"F{level}F", "See1."]
    else:
        text, pictures = _site(root) if document == "site" else _office(root / document)
        wanted += [f"C{level * factor}C"] * (document == "site")
        colours = [Image.open(io.BytesIO(item)).getpixel((0, 0))[:3] for item in pictures]
        assert colours == [(level, 0, 0)], (document, colours, level)
    text = "".join(text.split())
    assert all(item in text for item in wanted), (document, wanted, text[:500])


def _site(root):
    folder = root / "site/_build/html"
    page = (folder / "index.html").read_text()
    pictures = re.findall(r'src="(_images/[^"]+)"', page)
    return re.sub("<[^>]*>", "", page), [(folder / name).read_bytes() for name in pictures]


def _office(path):
    with zipfile.ZipFile(path) as package:
        parts = {member: package.read(member) for member in package.namelist()}
    body = parts.get("word/document.xml") or parts["ppt/slides/slide1.xml"]
    pictures = [content for member, content in parts.items() if "/media/" in member]
    return "".join(re.findall("<[wa]:t(?: [^>]*)?>([^<]*)", body.decode())), pictures
