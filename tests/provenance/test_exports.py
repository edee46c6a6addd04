"""Sites, PROV and RO-Crates: they load in their own libraries, and hold what they say."""

import hashlib
import json
import re
import zipfile
from datetime import datetime

import pypdf
import pytest
import rdflib
from prov.model import ProvDocument
from rocrate.rocrate import ROCrate

from provenance.planted import DOCUMENTS, LINK_BASE, TIDES, found_in
from support import shared
from vt_publish.errors import VtError
from vt_publish.provenance.bundles import MANIFEST, is_bundle, open_bundle

TIDES_HASH = hashlib.sha256(TIDES.encode()).hexdigest()


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("document", ["paper.tex", "report.docx", "talk.pptx", "notes.md"])
def test_every_link_in_a_document_has_its_page_with_its_picture(planted, document):
    if document == "paper.tex":
        pages = pypdf.PdfReader(planted / "paper.pdf").pages
        text = repr([note.get_object()["/A"] for page in pages for note in page.annotations or ()])
    elif document == "notes.md":
        text = (planted / "notes.built.md").read_text()
    else:
        text = repr([data for name, data in members(planted / document).items() if ".rels" in name])
    links = re.findall(rf"{LINK_BASE}(\w+\.html)", text)
    site = planted / "out/site" / document
    pictures = [n for link in links for n in re.findall('src="(.*?)"', (site / link).read_text())]

    assert pictures
    assert all((site / name).read_bytes().startswith(b"\x89PNG") for name in pictures)


def test_a_sphinx_site_exports_a_page_for_what_its_pdf_shows_and_none_for_what_is_hidden(planted):
    built = {path.name for path in (planted / "site/_build/html/_provenance").iterdir()}
    exported = {path.name for path in (planted / "out/site/site").glob("*.html")}
    (more,) = exported - built

    assert built < exported and "scale" in (planted / "out/site/site" / more).read_text()
    assert len(built) == 4


@pytest.mark.parametrize("document", DOCUMENTS)
def test_prov_leads_from_a_figure_to_its_data_in_both_syntaxes(planted, document):
    folder = planted / "out/prov" / document
    from_json = ProvDocument.deserialize(str(folder / "provenance.json"))
    graph = rdflib.Graph().parse(folder / "provenance.ttl")
    query = """SELECT ?hash WHERE { ?figure vt:kind "figure" ;
        prov:wasGeneratedBy/prov:wasInformedBy*/prov:qualifiedUsage/prov:entity ?input .
        ?input rdfs:label "tides.csv" ; vt:sha256 ?hash }"""

    assert {str(row.hash) for row in graph.query(query)} == {TIDES_HASH}
    assert TIDES_HASH in from_json.get_provn()


def test_prov_goes_to_one_file_if_that_is_named(planted):
    planted.vt("export", "notes.md", "--to", "prov", "-o", "out/one.ttl")
    assert len(rdflib.Graph().parse(planted / "out/one.ttl")) > 20


@pytest.mark.parametrize("document", DOCUMENTS)
def test_a_crate_meets_the_workflow_run_profile(planted, document):
    path = planted / f"out/ro-crate/{document}.zip"
    crate, files = ROCrate(path), members(path)
    root, main = crate.root_dataset, crate.mainEntity
    actions = crate.get_by_type("CreateAction")

    assert "https://w3id.org/ro/wfrun/workflow/0.5" in [item.id for item in root["conformsTo"]]
    assert all(root[name] for name in ("name", "description", "datePublished", "license"))
    assert set(main.type) == {"File", "SoftwareSourceCode", "ComputationalWorkflow"}
    assert main["programmingLanguage"].type == "ComputerLanguage"
    assert all(slot["additionalType"] for slot in (*main["input"], *main["output"]))
    assert all(datetime.fromisoformat(action["endTime"]) for action in actions[:2])
    assert {main, crate.get("project/stats.py")} <= {action["instrument"] for action in actions}
    assert {item.id: item["sha256"] for item in crate.data_entities} == {
        name: hashlib.sha256(content).hexdigest()
        for name, content in files.items()
        if name != "ro-crate-metadata.json"
    }
    assert re.search(rb"^pandas==\d", files["requirements.txt"], re.MULTILINE)


def test_a_crate_lists_its_data_and_takes_outside_files_only_when_asked(planted):
    export = ("export", "notes.md", "--to", "ro-crate", "-o", "out/asked.zip")
    done = planted.vt(*export, "--dry-run")
    assert re.search(r"data +tides.csv", done.stderr)
    assert re.search("left out offset.txt.*--include-outside", done.stdout)
    assert not (planted / "out/asked.zip").exists()

    planted.vt(*export, "--include-outside", "--exclude", "*.csv")
    names = [name.rpartition("/")[2] for name in members(planted / "out/asked.zip")]
    assert "offset.txt" in names
    assert "tides.csv" not in names


def test_a_bundle_is_a_project_that_runs_with_only_what_was_read(project, make_project):
    project.write("raw/a.txt", "2")
    project.write("raw/big.bin", "never read")
    project.write("out/.keep", "")
    project.write(".env", "KEY=1")
    (project / "linked.txt").symlink_to(project.write("../elsewhere.txt", "x").resolve())
    project.write("factor.txt", "5")
    project.vt("data", "add", "factor.txt", "--name", "factor")
    project.write(
        "flows.py",
        """
        import os, pathlib
        import vt_publish as vt

        @vt.module
        def total(factor: pathlib.Path) -> int:
            for name in (".env", "linked.txt"):
                if os.path.exists(name):
                    open(name).read()
            open("out/note.txt", "w").close()
            return len(os.listdir("raw")) * int(open("raw/a.txt").read()) * int(open(factor).read())

        @vt.workflow
        def count():
            return {"total": total(vt.stored("factor"))}
        """,
    )
    project.write("notes.md", '<vistrail filename="flows.py" value="total"/>')
    report = project.json("export", "notes.md", "--to", "ro-crate")
    assert {item["path"] for item in report["left_out"]} == {".env", "linked.txt"}
    assert b"never read" not in b"".join(members(project / "notes-ro-crate.zip").values())

    bundle = open_bundle(project / "notes-ro-crate.zip", project.root.with_name("opened"))
    other = make_project("opened/project")
    assert bundle.document == other / "notes.md"
    assert other.json("run", "flows.py", "--output", "total")["value"] == 20

    project.vt("export", "notes.md", "--to", "ro-crate", "--include-hidden", "--include-outside")
    assert "1 identical" in other.vt("verify", project / "notes-ro-crate.zip", "--trust").stdout


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"format": 2}, "newer-format"),
        ({"published": "../../paper.pdf"}, "damaged"),
        ({"unread": ["../../../made"]}, "damaged"),
        ({"folders": [7]}, "damaged"),
        ({"published": "absent.pdf"}, "damaged"),
    ],
)
def test_a_damaged_bundle_is_reported_and_writes_nothing_outside(planted, tmp_path, change, code):
    files = members(planted / "out/ro-crate/notes.md.zip")
    files[MANIFEST] = json.dumps(json.loads(files[MANIFEST]) | change)
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        for name, content in (*files.items(), ("../stray", b"")):
            archive.writestr(name, content)

    with pytest.raises(VtError) as caught:
        open_bundle(tmp_path / "bad.zip", tmp_path / "a" / "b")
    assert caught.value.code == code
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["b"]
    assert is_bundle(tmp_path / "bad.zip")
    assert not is_bundle(planted / "report.docx")


def test_a_bundle_has_the_cells_that_the_settings_keep_out_of_pages(project):
    project.write("vt-publish.toml", 'provenance = "no-code"')
    project.write("conf.py", "extensions = ['vt_publish_sphinx']\nexclude_patterns = ['_build']")
    project.write("index.rst", "Tides\n=====\n\n.. vt-cell::\n\n   print(6 * 7)\n")
    project.vt("export", ".", "--to", "site", "-o", "pages")
    project.vt("export", ".", "--to", "ro-crate", "-o", "all.zip")

    assert ["6 * 7" in path.read_text() for path in (project / "pages").iterdir()] == [False]
    assert "1 identical" in project.vt("verify", "all.zip", "--trust").stdout


@pytest.mark.parametrize("name", ["flow.vt", "flow.xml"])
def test_a_bundled_vistrail_has_neither_users_nor_log_and_verifies(project, name):
    with zipfile.ZipFile(original := shared("vistrails") / "files/mpl_line2d_ex4.vt") as archive:
        xml = archive.read("vistrail")
    project.write(name, xml if name == "flow.xml" else original.read_bytes())
    project.write("notes.md", f'<vistrail filename="{name}"/>')
    project.vt("export", "notes.md", "--to", "ro-crate", "-o", "all.zip")
    users = {user: f'"{user}"' for user in re.findall(r'user="([^"]+)"', xml.decode())}

    assert users and found_in([project / "all.zip"], users, project.root) == {}
    assert "1 identical" in project.vt("verify", "all.zip", "--trust").stdout


def test_a_failed_build_exports_nothing(project):
    project.write("notes.md", '<vistrail filename="absent.py"/>')
    project.vt("export", "notes.md", "--to", "site", expect=1)
    assert not (project / "notes-site").exists()
