"""The addresses that includevistrail.py and includecrowdlabs.py call."""

import base64
import re
from urllib.parse import quote

import pytest
from lxml import etree

from protocols.speaking import DB_QUERY, figures, get, linked, picture, probe, run_page, saved
from server.serving import Server
from vt_publish.sources import vistrails
from vt_publish.workflows.pipelines import as_stored

PAGES = ("run_vistrails", "download", "get_db_vistrail_list", "get_vt_xml", "get_wf_xml")


def error_of(server, query):
    page = run_page(server, query)
    assert page.startswith("ERROR: ") and not re.search(r"[<>{}\\%#^]", page), page
    return page


def test_every_page_passes_the_probe_which_has_no_host_header(server):
    for path in ("/", *(f"/{name}.php" for name in (*PAGES, "get_wf_pdf"))):
        assert probe(server, path) == 200, path


def test_matplotlib_and_vtk_vistrails_give_their_figures(server, ids):
    for query in (f"vt={ids.bars}&version=44", f"vt={ids.strip}&version=64"):
        ((name, content),) = figures(server, f"{query}&pdf=False").items()
        assert name.endswith(".png") and min(picture(content)) > 100
        ((name, content),) = figures(server, f"{query}&pdf=True").items()
        assert name.endswith(".pdf") and content.startswith(b"%PDF")
        assert "<img" not in run_page(server, f"{query}&pdf=True")


def test_a_script_gives_each_figure_and_runs_again_only_when_asked(server, ids, runs):
    query = f"vt={ids.script}&version=1&pdf=False"
    found = figures(server, query)
    assert [picture(found[name]) for name in sorted(found)] == [(150, 50), (150, 100)]
    before = runs.stat().st_size

    assert figures(server, query) == found and runs.stat().st_size == before
    assert figures(server, f"{query}&buildalways=True") and runs.stat().st_size == before + 1


@pytest.mark.parametrize(("pdf", "start"), [("False", b"\x89PNG"), ("True", b"%PDF")])
def test_graphs_and_trees_are_drawn_and_the_tree_wins(server, ids, pdf, start):
    queries = ("version=7&showworkflow=True", "version=15&showworkflow=True", "showtree=True")
    found = [figures(server, f"vt={ids.head}&pdf={pdf}&{query}") for query in queries]

    contents = {content for files in found for content in files.values()}
    assert len(contents) == 3 and all(content.startswith(start) for content in contents)
    assert figures(server, f"vt={ids.head}&pdf={pdf}&{queries[0]}&showtree=true") == found[2]


def test_a_tag_that_the_client_drops_never_gives_another_version(server, ids):
    page = error_of(server, f"vt={ids.strip}&version=&pdf=False")

    assert "Auto-Translated is 2" in page
    assert figures(server, f"vt={ids.notebook}&version=&pdf=False")  # It has no tags.
    by_tag = figures(server, f"vt={ids.head}&version=15&tag=bone&showworkflow=True")
    assert list(by_tag) == [f"graph_{ids.head}_7.png"]


def test_an_error_is_text_that_means_nothing_to_the_client_or_to_tex(server, ids):
    words = '<img src="x.png" /><a href="x">x</a> }\\input{x} 5% ^^5c'
    failing = server.upload("failing.py", f"raise ValueError({words!r})", public=True)
    silent = server.upload("silent.py", "print(1)", public=True)

    page = error_of(server, f"vt={failing}&version=1")
    assert "ValueError" in page and str(server.store) not in page
    member = server.http.get(f"/run_vistrails.php?vt={failing}").text
    assert "x.png" in member and not re.search(r"[<>{}\\%#^]", member)
    assert "no figure" in error_of(server, f"vt={silent}&version=1")
    assert "no version" in error_of(server, f"vt={ids.bars}&version={quote(words)}")
    assert "no version" in error_of(server, f"vt={ids.bars}&version=9999&showworkflow=True")
    assert "vtid" in error_of(server, "vt=None&version=3")


def test_a_private_workflow_and_a_missing_one_answer_alike(server, ids):
    private = server.http.get(f"/run_vistrails.php?vt={ids.private}&version=44").text
    figure = linked(private)[0].removeprefix(server.url).replace(f"/{ids.private}/", "/{}/")
    targets = [
        *(f"/{name}.php?vt={{0}}&getvt={{0}}&version=44" for name in (*PAGES, "get_wf_pdf")),
        "/run_vistrails.php?vt={}&showtree=True",
        "/run_vistrails.php?vt={}&version=",
        "/vistrails/workflows/generate_visualization_image/{}/",
        "/vistrails/workflows/generate_pipeline_pdf/{}/",
        "/vistrails/generate_provenance_image/{}/",
        "/vistrails/details/{}/",
        "/media/workflows/graph_{}_44.png",
        "/media/vistrails/graph_{}.png",
        figure,
    ]
    for target in targets:
        hidden, missing = (server.anyone.get(target.format(wfid)) for wfid in (ids.private, 987654))
        same = missing.text.replace("987654", str(ids.private))
        assert (hidden.status_code, hidden.text) == (missing.status_code, same), target
        assert "scatter" not in hidden.text
    assert server.anyone.get(figure.format(ids.private), auth=("", server.token)).ok


def test_a_link_on_another_site_runs_nothing_with_a_visitors_cookie(server, ids):
    with server.client(None) as browser:
        browser.post("/signin", data={"token": server.token})
        target = f"/run_vistrails.php?vt={ids.private}&version=44"
        foreign = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}

        assert linked(browser.get(target).text)
        assert not linked(browser.get(target, headers=foreign).text)


def link(server, wfid, query):
    status, headers, body = get(server, f"/download.php?getvt={wfid}&{DB_QUERY}&{query}")
    assert (status, headers["content-type"]) == (200, "text/vistrails")
    assert re.fullmatch(r"attachment;filename=\w+\.vtl", headers["content-disposition"])
    return dict(etree.fromstring(body).attrib)


def test_the_link_names_the_version_also_with_the_escapes_of_getvtl(server, ids):
    rest = "execute=True&showspreadsheetonly=False&embedWorkflow=False&includeFullTree=False"
    for tag in ("volume%20rendering", r"volume\%20rendering"):
        assert link(server, ids.head, f"tag={tag}&{rest}&version=") == {
            "database": "vistrails",
            "host": "db.invalid",
            "port": "3306",
            "vtid": str(ids.head),
            "version": "42",
            "tag": "volume rendering",
            "execute": "True",
            "showSpreadsheetOnly": "False",
            "forceDB": "False",
        }
    assert link(server, ids.head, r"version=7&tag=\%22\%3C\%C3\%A9")["tag"] == '"<é'


def test_the_link_embeds_one_version_or_the_whole_vistrail(server, ids, stored):
    asked = "tag=&version=7&embedWorkflow=True"
    one, whole = (link(server, ids.head, f"{asked}&includeFullTree={it}") for it in (False, True))

    assert not {"version", "tag"} & one.keys() and whole["version"] == "7"
    assert link(server, ids.head, f"{asked}&forceDB=True")["version"] == "7"
    content, bundle = (base64.b64decode(item["vtcontent"]) for item in (one, whole))
    assert content.startswith(b"<vistrail") and bundle.startswith(b"PK")
    alone = vistrails.read(content, "one.vt")
    pipeline = as_stored(alone.version(alone.find(tag="Imported workflow")).pipeline)
    assert pipeline["connections"] == stored("head.vt")["pipelines"]["7"]["connections"]
    assert vistrails.read(bundle, "whole.vt").tags.keys() == stored("head.vt")["tags"].keys()


def test_a_click_on_a_scripts_figure_leads_to_its_page(server, ids):
    assert link(server, ids.script, "version=1&embedWorkflow=True")["vtid"] == str(ids.script)
    page = server.anyone.get(f"/download.php?getvt={ids.script}", headers={"Accept": "text/html"})
    assert page.ok and page.url == f"{server.url}/workflows/{ids.script}?version=1"


def test_the_other_pages_give_xml_and_an_address(server, ids, stored):
    def fetch(name, query=""):
        return server.anyone.get(f"/{name}.php?{DB_QUERY}&{query}").content

    listed = etree.fromstring(fetch("get_db_vistrail_list"))
    assert listed.find(f"vistrail[@id='{ids.head}']").get("name") == "head"
    whole = etree.fromstring(fetch("get_vt_xml", f"vt={ids.head}"))
    assert len(whole.findall("action")) == stored("head.vt")["actions"]
    one = etree.fromstring(fetch("get_wf_xml", f"vt={ids.head}&tag=bone"))
    assert len(one.findall("module")) == len(stored("head.vt")["pipelines"]["7"]["modules"])
    address = fetch("get_wf_pdf", f"vt={ids.head}&version=7").decode()
    assert saved(server, [address])[f"graph_{ids.head}_7.pdf"].startswith(b"%PDF")


def crowdlabs(server, path):
    status, _, body = get(server, f"/vistrails/{path}/")
    assert status == 200, body
    return saved(server, body.decode().split(","))


@pytest.mark.parametrize(("kind", "start"), [("image", b"\x89PNG"), ("pdf", b"%PDF")])
def test_crowdlabs_addresses_give_nothing_but_the_images(server, ids, kind, start):
    for path, count in {
        f"workflows/generate_visualization_{kind}/{ids.script}": 2,
        f"workflows/generate_visualization_{kind}/{ids.bars}": 1,
        f"workflows/generate_pipeline_{kind}/{ids.notebook}": 1,
        f"generate_provenance_{kind}/{ids.head}": 1,
    }.items():
        assert [content[:4] for content in crowdlabs(server, path).values()] == [start] * count


def test_a_newer_figure_is_saved_over_the_older_one(server):
    code = "import matplotlib.pyplot as plt\nplt.title({})"
    wfid = server.upload("moving.py", code.format(1), name="moving", public=True)
    older = crowdlabs(server, f"workflows/generate_visualization_image/{wfid}")
    server.upload("moving.py", code.format(2), name="moving")

    newer = crowdlabs(server, f"workflows/generate_visualization_image/{wfid}")

    assert newer.keys() == older.keys() and newer != older


def test_crowdlabs_links_lead_to_the_workflows_page(server, ids):
    for path in ("workflows/details", "details"):
        page = server.anyone.get(f"/vistrails/{path}/{ids.head}/")
        assert page.ok and page.url == f"{server.url}/workflows/{ids.head}"


def test_behind_a_proxy_addresses_are_the_public_ones_and_limits_hold(tmp_path):
    settings = 'url = "https://vt.example.org"\npublic_runs_per_minute = 1\npublic_time_limit = 1'
    with Server(tmp_path, settings) as server:
        wfid = server.upload("slow.py", "import time\ntime.sleep(600)", public=True)

        (address,) = linked(run_page(server, f"vt={wfid}&showtree=True"))
        assert address == f"https://vt.example.org/media/vistrails/graph_{wfid}.png"
        assert "1 s" in error_of(server, f"vt={wfid}&version=1")
        assert "a minute" in error_of(server, f"vt={wfid}&version=1")
        reply = server.anyone.get(f"/vistrails/workflows/generate_visualization_image/{wfid}/")
        assert reply.status_code == 429 and int(reply.headers["Retry-After"]) > 0
