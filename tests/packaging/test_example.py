"""The example project: one script, four documents, from the checkout and from a wheel."""

import hashlib
import shutil
import sys
import sysconfig
import venv
import zipfile

import pypdf
import pytest
from lxml import etree, html

from support import BIN, REPOSITORY, need

DOCUMENTS = ("paper.tex", "site", "report.docx", "talk.pptx")


def in_pdf(path):
    pages = pypdf.PdfReader(path).pages
    placed = [item for page in pages for item in page["/Resources"].get("/XObject", {}).values()]
    return "".join(page.extract_text() for page in pages), [item.get_data() for item in placed]


def in_page(path):
    page = html.parse(path).getroot()
    images = [(path.parent / source).read_bytes() for source in page.xpath("//img/@src")]
    return page.text_content(), images


def in_office_file(path):
    with zipfile.ZipFile(path) as package:
        parts = {name: package.read(name) for name in sorted(package.namelist())}
    trees = [etree.fromstring(data) for name, data in parts.items() if name.endswith(".xml")]
    text = "".join(node.text or "" for tree in trees for node in tree.iter("{*}t"))
    return text, [data for name, data in parts.items() if "/media/" in name]


def figures_beside(project, *expected):
    """A digest of each finished document's first figure, once its text is seen to be right."""
    digests = []
    for (text, images), count in (
        (in_pdf(project / "paper.pdf"), 4),
        (in_page(project / "site/_build/html/index.html"), 1),
        (in_office_file(project / "report.docx"), 1),
        (in_office_file(project / "talk.pptx"), 1),
    ):
        assert [words for words in expected if words not in text] == [], text
        assert "{{" not in text
        assert len(images) == count
        digests.append(hashlib.sha256(images[0]).hexdigest())
    return digests


def copy_example(project):
    built = shutil.ignore_patterns(".vt-publish", "_build")
    shutil.copytree(REPOSITORY / "examples/coast", project.root, ignore=built, dirs_exist_ok=True)


def from_checkout(project):
    return BIN / "vt-publish"


def from_wheel(project):
    """Install a wheel, made from the source archive, in an environment outside the checkout."""
    work = project.root.parent
    hatchling = (sys.executable, "-m", "hatchling", "build", "--directory", work, "--target")
    project.call(*hatchling, "sdist", cwd=REPOSITORY)
    shutil.unpack_archive(next(work.glob("*.tar.gz")), work / "source")
    project.call(*hatchling, "wheel", cwd=next((work / "source").iterdir()))

    venv.create(work / "env", symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", vars={"base": work / "env", "platbase": work / "env"})
    python = shutil.which("python", path=paths["scripts"])
    pip = (sys.executable, "-m", "pip", "--python", python)
    project.call(*pip, "install", "--no-deps", "--no-index", next(work.glob("*.whl")))
    # Borrow the dependencies. Python reads no .pth file in there, so the checkout stays unseen.
    project.write(f"{paths['purelib']}/borrowed.pth", sysconfig.get_path("purelib"))
    origin = project.call(python, "-c", "import vt_publish_latex as p; print(p.__file__)").stdout
    assert origin.startswith(paths["purelib"])
    return shutil.which("vt-publish", path=paths["scripts"])


@pytest.mark.parametrize("install", [from_checkout, from_wheel])
def test_one_run_serves_four_documents_until_the_data_changes(project, install):
    need("pdflatex", "latexmk")
    program = install(project)
    copy_example(project)
    project.write("coast.py", (project / "coast.py").read_bytes() + project.mark("run").encode())

    project.call(program, "build", *DOCUMENTS)
    assert project.ran() == ["run"]
    first = figures_beside(project, "44.7", "1,437", "2,205", "Deep water", "38.6")

    project.call(program, "stop")
    project.call(program, "build", *DOCUMENTS)
    assert project.ran() == []
    assert figures_beside(project, "1,437") == first

    data = (project / "elevation.csv").read_bytes()
    project.write("elevation.csv", data.replace(b",-1437,", b",2999,"))
    status = project.call(program, "status", *DOCUMENTS, expect=1)
    assert "elevation.csv changed" in status.stdout + status.stderr
    project.call(program, "build", *DOCUMENTS)
    assert project.ran() == ["run"]
    assert not set(figures_beside(project, "1,405", "2,999")) & set(first)


def test_a_fresh_copy_runs_both_versions_and_a_new_colour_reruns_only_the_plot(project):
    need("pdflatex", "latexmk")
    copy_example(project)

    project.vt("build", "paper.tex")
    text, (_, draft, current, _) = in_pdf(project / "paper.pdf")
    assert "1,395" in text and "1,028" in text and draft != current

    earlier = len(project.json("log", "section.py", "--runs"))
    project.write("section.py", (project / "section.py").read_text().replace("olivedrab", "peru"))
    project.vt("build", "paper.tex")

    runs = project.json("log", "section.py", "--runs")[earlier:]
    modules = [module for run in runs for module in run["modules"]]
    assert [module["name"] for module in modules if module["state"] != "cached"] == ["plot"]
    _, (_, same, recoloured, _) = in_pdf(project / "paper.pdf")
    assert same == draft and recoloured != current
