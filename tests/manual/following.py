"""Doing what a page says, and comparing what happens with what it shows."""

import getpass
import re
import shlex

from pypdf import PdfReader

from manual.pages import blocks, transcript
from support import need

(DATA,) = blocks("start.md", "Write a script", "text")
(SCRIPT,) = blocks("start.md", "Write a script", "python")

# Ids, times, durations, sizes and the user's name differ from one reader to the next.
_VARYING = re.compile(
    r"\b[0-9a-f]{12,}\b|\d{4}-\d\d-\d\d \d\d:\d\d|[\d.]+ (s|kB)\b"
    rf"|(?<=  )(author|{re.escape(getpass.getuser())})(?=  )"
)


def begin(path):
    path.mkdir(exist_ok=True)
    write(path, {"tides.csv": DATA, "tides.py": SCRIPT})
    return path


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def follow(reader, folder, block, expect=0):
    """Type a console block's commands. Each must print what the page shows, if it shows any."""
    for command, printed in transcript(block):
        program, *words = shlex.split(command)
        if program == "vt-publish":
            done = reader.vt(*words, cwd=folder, expect=expect)
        else:
            done = reader.call(program, *words, cwd=folder)
        shown = [_steady(line) for line in printed]
        asides = [line for line in done.stderr.splitlines() if _steady(line) in shown]
        assert not printed or _is_like(printed, [*asides, *done.stdout.splitlines()]), done.stdout


def _is_like(shown, lines):
    """In a page, "..." stands for any text."""
    pieces = _steady("\n".join(shown)).split("...")
    return re.fullmatch(".*".join(map(re.escape, pieces)), _steady("\n".join(lines)), re.DOTALL)


def _steady(text):
    return _VARYING.sub("*", text)


def typeset(reader, folder, *bodies):
    """Build a paper of these LaTeX blocks, and read it."""
    need("pdflatex")
    paper = (
        r"\documentclass{article}\usepackage{vistrails}\begin{document}",
        *bodies,
        r"\end{document}",
    )
    write(folder, {"blocks.tex": "\n\n".join(paper)})
    reader.vt("build", "blocks.tex", cwd=folder)
    return read_pdf(folder / "blocks.pdf")


def read_pdf(path):
    """Its text, and the number of its figures."""
    pages = PdfReader(path).pages
    text = " ".join(" ".join(page.extract_text().split()) for page in pages)
    return text, sum(len(page["/Resources"].get("/XObject", ())) for page in pages)
