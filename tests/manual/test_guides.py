"""The guides to each task work as printed. Like a reader, they go on in one project."""

import html
import json
import re
import shutil
import sys
import tomllib
import zipfile

import nbformat
import pytest
from pypdf import PdfReader

from manual.following import DATA, SCRIPT, begin, follow, typeset, write
from manual.pages import blocks
from support import need, shared

MEAN = 5.8 / 6  # Of all the heights.


@pytest.fixture
def top(reader):
    """The project's own folder, as "Get started" leaves it. Reports name files from there."""
    reader.write("vt-publish.toml", "")
    return begin(reader.root)


def python(reader, folder, code):
    write(folder, {"calls.py": code})
    return reader.call(sys.executable, "calls.py", cwd=folder).stdout


def test_tracing_and_publishing_a_paper(reader, top, monkeypatch):
    def go_through(page, *headings):
        for block in (block for name in headings for block in blocks(page, name, "console")):
            follow(reader, top, block)

    need("pdflatex")
    monkeypatch.setenv("PIP_NO_INDEX", "1")  # The bundle's requirements are all installed.
    monkeypatch.setenv("PIP_DRY_RUN", "1")
    write(top, {"paper.tex": blocks("latex.md", "Do it", "latex")[0]})
    reader.vt("build", "paper.tex")
    go_through("tracing.md", "Trace a file", "Find what depends on a file", "Verify a file")
    go_through("publishing.md", "Keep a draft")

    write(top, {"tides.csv": DATA.replace("1.6", "1.9")})
    follow(reader, top, *blocks("freshness.md", None, "console"), expect=1)
    write(top, {"vt-publish.toml": blocks("publishing.md", None, "toml")[0]})
    reader.vt("build", "paper.tex")
    go_through("publishing.md", "See what has changed since", "Publish the provenance pages")
    go_through("publishing.md", "Bundle the code and data", "Write W3C PROV")
    shutil.copyfile(top / "paper.pdf", top / "journal.pdf")
    go_through("tracing.md", "Verify someone else's work")

    assert {path.name for path in top.glob("prov/*")} == {"provenance.json", "provenance.ttl"}
    assert "<html" in (top / "check.html").read_text(encoding="utf-8")


def test_versions(reader, top):
    tag, back, log = blocks("versions.md", None, "console")
    write(top, {"flows.py": blocks("workflows.md", "Do it", "python")[0]})

    follow(reader, top, tag)
    write(top, {"tides.py": SCRIPT + 'plt.yscale("log")\n'})
    text, figures = typeset(reader, top, *blocks("versions.md", None, "latex"))
    follow(reader, top, back)
    assert (top / "tides.py").read_text(encoding="utf-8") == SCRIPT
    write(top, {"tides.py": SCRIPT + "plt.grid()\n"})
    follow(reader, top, log)

    assert figures == 4 and "submitted" in text


def test_workflows(reader, top):
    def value(workflow, output="value"):
        return reader.json("run", "flows.py", "--workflow", workflow, "--output", output)["value"]

    need("head", "sort")
    sections = ("Do it", "Ports", "Programs", "Stored data")
    code = [block for name in sections for block in blocks("workflows.md", name, "python")]
    write(top, {"flows.py": "\n".join(code)})
    text, figures = typeset(reader, top, *blocks("workflows.md", "Do it", "latex"))
    assert "The mean is 0.97 m" in text and figures == 1
    reader.edit("flows.py", "navy", "teal")
    reader.vt("build", "blocks.tex")
    follow(reader, top, *blocks("workflows.md", "Do it", "console"))

    follow(reader, top, *blocks("workflows.md", "Stored data", "console"))
    reader.vt("run", "flows.py", "--workflow", "prepare")
    edited = python(reader, top, *blocks("workflows.md", "Edit a pipeline from Python", "python"))

    assert [value("report"), float(edited)] == pytest.approx([MEAN] * 2)
    assert value("highest") == pytest.approx(190)
    assert value("top").split() == ["year,hour,height", "2021,6,1.9"]


def test_a_package_of_modules_and_its_upgrade(reader, top):
    declaration, code = blocks("workflows.md", "Packages")
    ((group, points),) = tomllib.loads(declaration)["project"]["entry-points"].items()
    ((identifier, target),) = points.items()
    reader.write("levels-2.0.dist-info/METADATA", "Name: levels\nVersion: 2.0\n")
    reader.write("levels-2.0.dist-info/entry_points.txt", f"[{group}]\n{identifier} = {target}\n")
    earlier = code.partition("package.upgrade")[0].replace('"2.0"', '"1.0"')
    write(top, {"levels.py": earlier.replace("Offset", "Shift").replace("metres", "cm")})
    pipeline = f"""import vt_publish as vt
edit = vt.history("shifted").edit()
edit.output("level", edit.add("{identifier}:Shift", level=1, cm=50))
edit.commit()"""
    python(reader, top, pipeline)

    write(top, {"levels.py": code})

    assert reader.json("run", "shifted", "--output", "level")["value"] == 1.5


def test_notebooks(reader, folder):
    sources = ("import math", "year = 2020", "data.describe()")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    nbformat.write(notebook, folder / "tides.ipynb")

    for block in blocks("notebooks.md", None, "console"):
        follow(reader, folder, block)

    cells = nbformat.read(folder / "tides.ipynb", 4).cells
    assert [cell.get("execution_count") for cell in cells] == [None, 1, 2]


def test_sweeps(reader, folder):
    script, calls = blocks("sweeps.md", None, "python")
    for tag, text in (("submitted", script.replace("3.3", "3.4")), ("revised", script)):
        write(folder, {"gauges.py": text})
        reader.vt("tag", "gauges.py", tag, cwd=folder)

    follow(reader, folder, *blocks("sweeps.md", None, "console"))
    text, figures = typeset(reader, folder, *blocks("sweeps.md", None, "latex"))
    printed = python(reader, folder, calls)

    assert (folder / "tides.png").is_file() and "2022 1.87" in text and figures == 2
    assert "{'year': 2022, 'site': 'Wick'} 1.62" in printed
    assert len((folder / "means.csv").read_text(encoding="utf-8").splitlines()) == 9


def test_the_settings_and_the_reference_that_are_shown(reader, top):
    (reference,) = blocks("references.md", None, "text")
    settings = blocks("settings.md", None, "toml")[0].replace('".venv"', f"'{sys.prefix}'")
    write(top, {"vt-publish.toml": settings})
    begin(top / "analysis")

    body = rf"\vistrail[{reference.strip()}]{{}} It is \vtvalue[wfid=119]{{mean}}."
    text, figures = typeset(reader, top, body)

    assert "It is 0.833" in text and figures == 1
    (link,) = PdfReader(top / "blocks.pdf").pages[0].annotations
    assert link["/A"]["/URI"].startswith("https://example.org/paper/")


@pytest.fixture
def old_files(reader, top):
    """Each address in any version has a mirror, if need be an absent one, so none is fetched."""
    files = shared("vistrails") / "files"
    copies = json.loads((files / "data" / "urls.json").read_bytes())
    (settings,) = blocks("vistrails.md", "Do it", "toml")
    for name in ("head.vt", "spx.vt", "api_simplemath.vt"):
        path = reader.write(name, (files / name).read_bytes())
        document = html.unescape(zipfile.Path(path, "vistrail").read_text(encoding="utf-8"))
        for url in re.findall(r'val="(\w+://[^"]+)"', document):
            if f'"{url}"' not in settings:
                settings += f'"{url}" = "data/{copies.get(url, "absent")}"\n'
    reader.write("data/head.120.vtk", (files / "data" / "head.120.vtk").read_bytes())
    reader.write("vt-publish.toml", settings)
    assert settings.count("://") == 4
    return top


def test_vistrail_files(reader, old_files):
    tags, checkout = blocks("vistrails.md", None, "console")

    follow(reader, old_files, tags)
    follow(reader, old_files, *blocks("vistrails-packages.md", "Get a result", "console"))
    _, figures = typeset(reader, old_files, *blocks("vistrails.md", None, "latex"))
    python(reader, old_files, *blocks("vistrails.md", None, "python"))
    follow(reader, old_files, checkout)

    assert figures == 3 and "skin" in reader.vt("tags", "new.vt").stdout
    assert "'30'" in str(reader.json("show", "skin.vtl")["modules"])


def test_exploring(reader, old_files):
    for block in blocks("exploring.md", None, "console"):
        follow(reader, old_files, block)

    assert "volume\n" in reader.vt("tags", "head.vt").stdout
    assert all("<svg" in (reader / f"{name}.svg").read_text() for name in ("change", "t", "g"))
