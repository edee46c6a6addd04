"""The workloads of wide.py. Each yields what it timed, how much that may grow, and the seconds."""

import json
import os
import time
import zipfile

import docx
import nbformat
import pptx
import pypdf
from harness import latex_paper, require

import vt_publish as vt
from server import call, shared_server

FLAT, LINEAR = 2, 10
FOUR = ("paper.tex", "site", "report.docx", "talk.pptx")
PLOT = "import matplotlib.pyplot as plt\nplt.plot([0, 2, 1])\n"


def command(project, what, growth, *arguments, expect=""):
    seconds = project.vt(*arguments)
    require(expect in project.output, f"{what}: no {expect!r} in {project.output[-1000:]}")
    return what, growth, seconds


def function(what, growth, action, right):
    start = time.perf_counter()
    result = action()
    seconds = time.perf_counter() - start
    require(right(result), what)
    return what, growth, seconds


def write_document(project, name, values, source="a.py"):
    """One figure, and each of these expressions as a value, twenty to a page or slide."""
    pages = [values[start : start + 20] for start in range(0, len(values), 20)]
    figure, value = f"{{{{vistrail: filename={source}}}}}", f"[filename={source}]"
    typed = [" ".join(f"{{{{vtvalue: {value} {each}}}}}" for each in page) for page in pages]
    if name == "paper.tex":
        blocks = [" ".join(rf"\vtvalue{value}{{{each}}}" for each in page) for page in pages]
        project.write(name, latex_paper("vistrails", [rf"\vistrail{value}{{width=5cm}}", *blocks]))
    elif name == "site":
        project.write("site/conf.py", 'extensions = ["vt_publish_sphinx"]\nhtml_theme = "basic"\n')
        index = f"Top\n===\n\n.. vistrail:: ../{source}\n\n.. toctree::\n   :glob:\n\n   p*\n"
        project.write("site/index.rst", index)
        for number, page in enumerate(pages):
            roles = " ".join(f":vtvalue:`[filename=../{source}] {each}`" for each in page)
            project.write(f"site/p{number}.rst", f"Page\n====\n\n{roles}\n")
    elif name == "report.docx":
        report = docx.Document()
        for text in (figure, *typed):
            report.add_paragraph(text)
        report.save(project.root / name)
    else:
        deck = pptx.Presentation()
        for text in (figure, *typed):
            deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text = text
        deck.save(project.root / name)


def text_of(project, name):
    if name == "paper.tex":
        pages = pypdf.PdfReader(project.root / "paper.pdf").pages
        return " ".join(page.extract_text() for page in pages)
    if name == "site":
        return " ".join(page.read_text() for page in project.root.glob("site/_build/html/p*.html"))
    with zipfile.ZipFile(project.root / name) as file:
        parts = (part for part in file.namelist() if part.startswith(("word/doc", "ppt/slides/s")))
        return " ".join(file.read(part).decode() for part in parts)


def build(project, what, growth, names, shown):
    """The finished documents must show all these values."""
    seconds = project.vt("build", *names)
    for name in names:
        text = text_of(project, name)
        require(all(str(value) in text for value in shown), f"{what}: {name} lacks a value")
    return what, growth, seconds


def edit_value(project, what, growth, code, value):
    project.write("a.py", f"{PLOT}{code}\nx = {value}\n")
    return build(project, what, growth, ["report.docx"], [value])


def write_numbers(project, count):
    lines = "".join(f"x{n} = base + {n}\n" for n in range(count))
    project.write("a.py", f"{PLOT}base = int(open('base.txt').read())\n{lines}")
    return [f"x{n}" for n in range(count)]


def set_base(project, base, count):
    project.write("base.txt", str(base))
    return range(base, base + count)


def references(name):
    def case(project, count):
        write_document(project, name, write_numbers(project, count))
        yield build(project, "cold build", LINEAR, [name], set_base(project, 710_000, count))
        project.vt("build", name)
        yield command(project, "no change", LINEAR, "build", name)
        yield command(project, "status", LINEAR, "status", name)
        yield build(project, "data change", LINEAR, [name], set_base(project, 720_000, count))
        yield command(project, "list", LINEAR, "list", name, expect=f"x{count - 1}")
        yield command(project, "tag a draft", LINEAR, "tag", name, "sent")
        yield command(project, "diff with it", LINEAR, "diff", name, "sent")
        for kind in ("prov", "site"):
            arguments = ("export", name, "--to", kind, "-o", f"out-{kind}")
            yield command(project, f"export --to {kind}", LINEAR, *arguments)
            require(any((project.root / f"out-{kind}").iterdir()), "nothing was exported")
        published = {"paper.tex": "paper.pdf", "site": "site/_build/html/p0.html"}.get(name, name)
        yield command(project, "trace", LINEAR, "trace", published, expect="a.py")
        yield command(project, "clean", LINEAR, "clean")
        project.vt("status", name)

    return case


def four_documents(project, count):
    for name in FOUR:
        write_document(project, name, write_numbers(project, count))
    yield build(project, "cold build", LINEAR, FOUR, set_base(project, 710_000, count))
    project.vt("build", *FOUR)
    yield command(project, "no change", LINEAR, "build", *FOUR)
    yield build(project, "data change", LINEAR, FOUR, set_base(project, 720_000, count))
    yield command(project, "status", LINEAR, "status", *FOUR)


def notebook(project, count):
    def edit(what, growth, step):
        cells = [f"{PLOT}x = 710_000", *(f"x += 1\ny{n} = [x] * 9" for n in range(count - 3))]
        cells = map(nbformat.v4.new_code_cell, [*cells, f"x += {step}", "print(x)"])
        nbformat.write(nbformat.v4.new_notebook(cells=list(cells)), project.root / "a.ipynb")
        return build(project, what, growth, ["report.docx"], [710_000 + count - 3 + step])

    write_document(project, "report.docx", ["x"], "a.ipynb")
    yield edit("cold build", LINEAR, 1)
    yield edit("late cell edited", LINEAR, 2)
    yield edit("edited again", LINEAR, 3)
    project.vt("stop")
    yield edit("first edit after the server left", LINEAR, 4)
    yield command(project, "list", LINEAR, "list", "a.ipynb")
    yield command(project, "show", LINEAR, "show", "a.ipynb")


def scripts(project, count):
    """Each has a figure and a value of its own, and all read one file."""

    def write(number, step):
        code = f"import pandas as pd\n{PLOT}step = {step}\nx = pd.read_csv('a.csv').x[0] + step\n"
        project.write(f"s{number}.py", code)

    def rebuild(what, growth, *shown):
        return build(project, what, growth, ["report.docx"], shown)

    report = docx.Document()
    for number in range(count):
        write(number, number)
        report.add_paragraph(f"{{{{vistrail: filename=s{number}.py}}}}")
        report.add_paragraph(f"{{{{vtvalue: [filename=s{number}.py] x}}}}")
    report.save(project.root / "report.docx")
    project.write("a.csv", "x\n710000\n")
    yield rebuild("cold build", LINEAR, *range(710_000, 710_000 + count))
    write(0, 5000)
    yield rebuild("one script edited", LINEAR, 715_000)
    project.write("a.csv", "x\n720000\n")
    yield rebuild("data change", LINEAR, 725_000, 720_000 + count - 1)
    arguments = ("run", "s0.py", "--output", "x", "--param", "step=7000")
    yield command(project, "run --param", FLAT, *arguments, expect="727000")


def large_input(project, megabytes):
    code = "with open('data.bin', 'rb') as file:\n    x = int(file.read(6)) + {}\n"

    def rebuild(what, growth, step, value):
        project.write("a.py", PLOT + code.format(step))
        return build(project, what, growth, ["report.docx"], [value])

    with (data := project.root / "data.bin").open("wb") as file:
        file.writelines([b"710000", *[os.urandom(10**6)] * megabytes])
    write_document(project, "report.docx", ["x"])
    yield rebuild("cold build", LINEAR, 1, 710_001)
    yield command(project, "status", FLAT, "status", "report.docx")
    yield rebuild("code edit", FLAT, 2, 710_002)
    arguments = ("run", "a.py", "--output", "x", "--param", "k=5")
    project.write("a.py", f"k = 0\n{code.format('k')}")
    yield command(project, "run --param", FLAT, *arguments, expect="710005")
    with data.open("r+b") as file:
        file.write(b"720000")
    yield rebuild("data change", LINEAR, 2, 720_002)


def write_files(project, count):
    for n in range(count):
        project.write(f"raw/{n // 500}/{n}.txt", "1")


def unread_files(project, count):
    write_files(project, count)
    write_document(project, "report.docx", ["x"])
    write_document(project, "paper.tex", ["x"])
    yield edit_value(project, "cold build", FLAT, "", 710_001)
    yield edit_value(project, "code edit", FLAT, "", 710_002)
    yield build(project, "build a paper", FLAT, ["paper.tex"], [710_002])
    yield command(project, "status", FLAT, "status", "report.docx")
    for what, value in (("run --param", "710003"), ("with another", "710004")):
        arguments = ("run", "a.py", "--output", "x", "--param", f"x={value}")
        yield command(project, what, FLAT, *arguments, expect=value)
    yield command(project, "query --all", LINEAR, "query", "--all", "plot", expect="a.py")
    yield command(project, "export", FLAT, "export", "paper.tex", "--to", "ro-crate")
    yield command(project, "trace", FLAT, "trace", "paper.pdf", expect="a.py")
    yield command(project, "clean", FLAT, "clean")


def read_files(project, count):
    """With a reference for every fifty files, so that a cost of their product would show."""

    def rebuild(what, base, extra=0):
        code = "x = {} + sum(int(open(name).read()) for name in glob.glob('raw/*/*.txt'))"
        copies = "".join(f"{name} = x\n" for name in values)
        project.write("a.py", f"{PLOT}import glob\n{code.format(base)}\n{copies}")
        return build(project, what, LINEAR, FOUR, [base + count + extra])

    write_files(project, count)
    values = [f"x{n}" for n in range(count // 50 + 1)]
    for name in FOUR:
        write_document(project, name, values)
    yield rebuild("cold build", 710_000)
    yield command(project, "status", LINEAR, "status", *FOUR)
    yield rebuild("code edit", 720_000)
    project.write("raw/0/0.txt", "2")
    yield rebuild("one file changed", 720_000, 1)
    for name in ("paper.pdf", "site/_build/html", "report.docx"):
        yield command(project, f"trace {name}", LINEAR, "trace", name, expect="raw/0/0.txt")
    for kind in ("prov", "site"):
        arguments = ("export", "paper.tex", "--to", kind, "-o", f"out-{kind}")
        yield command(project, f"export --to {kind}", LINEAR, *arguments)
    yield command(project, "tag a draft", LINEAR, "tag", "paper.tex", "sent")
    project.write("raw/0/0.txt", "3")
    project.vt("build", "paper.tex")
    yield command(project, "diff with it", LINEAR, "diff", "paper.tex", "sent", expect="0.txt")


def versions(project, count):
    """A history with a run of each version, made through the Python API."""
    source = project.root / "a.py"

    def run(what, growth, value):
        return function(what, growth, lambda: vt.run(source, output="x").value, value.__eq__)

    for n in range(count):
        project.write("a.py", f"x = {n}\n")
        edited = run("vt.run, edited", FLAT, n)
        if n == 0:
            project.vt("tag", "a.py", "first")
    yield edited
    yield run("vt.run, fresh", FLAT, count - 1)
    listed = vt.history(source).versions
    yield function("vt.history", LINEAR, listed, lambda found: len(found) == count)
    yield function("vt.query", LINEAR, lambda: vt.query(source, "tag:first"), len)
    yield command(project, "run", FLAT, "run", "a.py", "--output", "x", expect=str(count - 1))
    yield command(project, "tag", FLAT, "tag", "a.py", "last")
    yield command(project, "tags", FLAT, "tags", "a.py", expect="first")
    yield command(project, "show", FLAT, "show", "a.py")
    yield command(project, "log", LINEAR, "log", "a.py", expect="first")
    yield command(project, "log --runs", LINEAR, "log", "a.py", "--runs")
    yield command(project, "diff", FLAT, "diff", "a.py", "first", "last", expect="x = 0")
    yield command(project, "query", LINEAR, "query", "a.py", "tag:first", expect="first")
    yield command(project, "clean", LINEAR, "clean")


def data_changes(project, count):
    """One script that has been run on this many states of its data."""
    project.write("a.py", "x = int(open('base.txt').read())\n")

    def run(what, value):
        project.write("base.txt", str(value))
        source = project.root / "a.py"
        return function(what, FLAT, lambda: vt.run(source, output="x").value, value.__eq__)

    yield [run("vt.run, new data", n) for n in range(count)][-1]
    yield run("vt.run, fresh", count - 1)
    yield run("vt.run, the first data again", 0)


def http(project, count):
    with shared_server(project.root / "store") as (_, port):

        def get(path, growth, right=len):
            address = f"/api/workflows/1/{path}"
            what = f"GET {path.partition('?')[0]}"
            return function(what, growth, lambda: call(port, "GET", address).text, right)

        def upload(n):
            code = f"k = 0\nprint(k + {710_000 + n})\n"
            return call(port, "POST", "/api/uploads?filename=a.py&name=a", data=code)

        def run(k):
            job = call(port, "POST", "/api/workflows/1/runs", json={"params": {"k": k}}).json()
            events = call(port, "GET", f"/api/jobs/{job['id']}/events").text
            return json.loads(events.strip().splitlines()[-1])["event"]

        for n in range(count):
            uploaded = function("POST uploads", FLAT, lambda n=n: upload(n).ok, bool)
        yield uploaded
        for k in range(max(count // 10, 2)):
            ran = function("POST runs, new", FLAT, lambda k=k: run(k), "done".__eq__)
        yield ran
        yield function("POST runs, fresh", FLAT, lambda: run(0), "done".__eq__)
        yield get("history", LINEAR, lambda text: str(709_999 + count) in text)
        yield get("versions/1", FLAT, lambda text: "710000" in text)
        yield get(f"diff?a=1&b={count}", FLAT, lambda text: str(709_999 + count) in text)
        yield get("results", LINEAR, json.loads)
        yield get("log", LINEAR, json.loads)


CASES = {  # The workload, its larger size, and what that counts.
    "latex": (references("paper.tex"), 1000, "references"),
    "sphinx": (references("site"), 1000, "references"),
    "word": (references("report.docx"), 1000, "references"),
    "powerpoint": (references("talk.pptx"), 1000, "references"),
    "four": (four_documents, 200, "references in each of four documents"),
    "notebook": (notebook, 300, "untagged cells"),
    "scripts": (scripts, 50, "scripts that import pandas and pyplot"),
    "input": (large_input, 2000, "MB in one input"),
    "files": (unread_files, 50_000, "files that nothing reads"),
    "reads": (read_files, 5000, "files read, and a fiftieth as many references in each document"),
    "versions": (versions, 200, "versions, each run"),
    "runs": (data_changes, 200, "runs on other data"),
    "http": (http, 300, "versions on a shared server, and a tenth as many runs"),
}
