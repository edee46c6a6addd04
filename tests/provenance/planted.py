"""A project with every type of document and a secret in every hiding place, and how to look."""

import base64
import contextlib
import io
import re
import zipfile
import zlib

import docx
import pptx
import pypdf
from PIL import Image
from pypdf.generic import StreamObject

from support import Project

SECRETS = {
    name: f"kumquat{name}7"
    for name in ("env", "data", "helper", "printed", "warning", "path", "user", "outside", "unread")
}
DOCUMENTS = ("paper.tex", "site", "report.docx", "talk.pptx", "notes.md")
LINK_BASE = "https://example.org/tides/"
TIDES = f"hour,height,patient\n0,1.5,{SECRETS['data']}\n1,2.5,nobody\n2,2.0,nobody\n"

_STATS = """
import os, sys, warnings
import matplotlib.pyplot as plt
import pandas as pd
import helper

scale = 1
assert os.environ["TIDES_KEY"]
data = pd.read_csv("tides.csv")
offset = float(open(os.environ["TIDES_OFFSET"]).readline())
mean = helper.mean(data.height) * scale + offset
print("kumquat" + "printed7", os.getcwd(), os.environ["TIDES_KEY"])
print("kumquat" + "warning7", file=sys.stderr)
warnings.warn("kumquat" + "warning7")
plt.plot(data.hour, data.height)
os.makedirs("figures", exist_ok=True)
plt.savefig("figures/tides.png")
"""
_CELL = "import pandas, warnings; table = pandas.read_csv('../tides.csv')"
_NOISY = "warnings.warn(table.patient[0]); table.height.plot.bar();"
_PLACEHOLDERS = (
    "{{vtvalue: [filename=stats.py] mean:.2f}}",
    "{{vistrail: filename=stats.py, output=data, columns={hour, height}}}",
    "{{vistrail: filename=stats.py}}",
)


def plant(folder):
    project = Project(folder / SECRETS["path"] / "project")
    outside = project.write("../offset.txt", f"0\n{SECRETS['outside']}\n")
    project.env = {
        "VT_PUBLISH_STATE": str(folder / "state"),
        "TIDES_KEY": SECRETS["env"],
        "TIDES_OFFSET": str(outside.resolve()),
        **dict.fromkeys(("USER", "LOGNAME", "USERNAME"), SECRETS["user"]),
        **dict.fromkeys(("VIRTUAL_ENV", "CONDA_PREFIX", "VT_PUBLISH_SERVER"), ""),
    }
    project.write("vt-publish.toml", f'link_base = "{LINK_BASE}"\n')
    project.write("tides.csv", TIDES)
    project.write("unread.csv", SECRETS["unread"])
    project.write(
        "helper.py",
        f"""
        import os
        mean = lambda values: sum(values) / len(values)
        load = lambda: open(os.path.abspath("absent.csv"))  # {SECRETS["helper"]}
        KEY = "{SECRETS["helper"]}"
        """,
    )
    project.write("stats.py", _STATS)
    project.write(
        "paper.tex",
        rf"""
        \documentclass{{article}}
        \usepackage{{vistrails}}
        \begin{{document}}
        \vtvalue[filename=stats.py]{{mean:.2f}} or
        \vtvalue[filename=stats.py, params={{scale=2}}]{{mean}}
        \vistrail[filename=stats.py]{{width=6cm}}
        \vistrail[filename=stats.py, output=data, columns={{hour, height}}]{{}}
        \begin{{vtfigure}}
        {_CELL.replace("../", "")}
        {_NOISY}
        \end{{vtfigure}}
        \end{{document}}
        """,
    )
    project.write(
        "site/conf.py", "extensions = ['vt_publish_sphinx']\nexclude_patterns = ['_build']"
    )
    project.write(
        "site/index.rst",
        f"""
        Tides
        =====

        The mean is :vtvalue:`[filename=../stats.py] mean:.2f`.

        .. vistrail:: ../stats.py

        .. vt-cell::

           {_CELL}

        .. vt-figure::

           {_NOISY}

        .. vt-cell::
           :raises:

           import sys; sys.path.append("..")
           import helper
           helper.load()

        .. vistrail:: ../stats.py
           :showtree:
           :format: svg

        .. only:: latex

           .. vistrail:: ../stats.py
              :params: scale=2

        .. only:: internal

           .. vistrail:: ../stats.py
              :output: data
              :columns: hour, height
        """,
    )
    project.write("notes.md", '# Tides\n\n<vistrail filename="stats.py"/>\n')
    type_into_office_files(project, _PLACEHOLDERS)
    return project


def type_into_office_files(project, placeholders):
    report, talk = docx.Document(), pptx.Presentation()
    report.add_heading("Findings")
    for text in placeholders:
        report.add_paragraph(text)
        slide = talk.slides.add_slide(talk.slide_layouts[6])
        slide.shapes.add_textbox(0, 0, 6_000_000, 4_000_000).text_frame.text = text
    report.save(project / "report.docx")
    talk.save(project / "talk.pptx")


def unpacked(name, content):
    """Every run of bytes that a reader could get out of a file, each with where it was."""
    yield name, name.rpartition("!")[2].encode()
    yield name, content
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.namelist():
                yield from unpacked(f"{name}!{member}", archive.read(member))
    elif content.startswith(b"%PDF"):
        reader = pypdf.PdfReader(io.BytesIO(content))
        numbers = {*reader.xref_objStm, *(n for table in reader.xref.values() for n in table)}
        for item in map(reader.get_object, sorted(numbers - {0})):
            yield name, repr(item).encode()
            if isinstance(item, StreamObject):
                yield from unpacked(f"{name}!stream", item.get_data())
        yield name, "".join(page.extract_text() for page in reader.pages).encode()
    elif content.startswith((b"\x89PNG", b"\xff\xd8")):
        with Image.open(io.BytesIO(content)) as image:
            image.load()
            yield from unpacked(f"{name}!metadata", repr(image.info).encode())
    elif name.endswith(".inv"):
        yield name, zlib.decompress(content.split(b"\n", 4)[4])
    else:
        for run in re.findall(rb"[A-Za-z0-9+/_-]{80,}", content):
            for start in range(4):  # It may follow a prefix of the same letters.
                with contextlib.suppress(ValueError, zlib.error):
                    decoded = base64.urlsafe_b64decode(run[start:] + b"==")
                    yield name, decoded
                    yield name, zlib.decompress(decoded)


def found_in(paths, words, root):
    """For each of the words that these files and folders hold, the files that hold it."""
    found = {}
    for path in paths:
        assert path.exists()
        for file in filter(lambda item: item.is_file(), [path, *path.rglob("*")]):
            for name, content in unpacked(file.relative_to(root).as_posix(), file.read_bytes()):
                for kind, word in words.items():
                    if word.encode() in content or word.encode("utf-16-be") in content:
                        found.setdefault(kind, set()).add(name)
    return found
