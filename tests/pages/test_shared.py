"""The shared server's pages, in Chromium."""

import csv
import html
import io
import re

import pypdf
import pytest
from playwright.sync_api import expect

from browser import PHONE, overflows, tab
from pages.helpers import BLUE, FLAG, GREEN, RED, centre, colour_of, figure_colour, press
from support import eventually, need, shared

MARKUP = '<img src=x onerror="document.title=1">'
TYPES = """
import pandas as pd

count = 3
rate = 0.5
word = "tide"
day = "2021-03-01"
shade = "#FF8000"
grid = True
limits = [1, 2]
lines = "a\\nb"
seen = repr((count, rate, word, day, shade, grid, limits, lines))
table = pd.DataFrame({"name": ["=1+1", "<b>é</b>"], "n": [-1, 2]})
"""
SLOW = """
import time
seconds = 600
time.sleep(seconds)
raise ValueError("<no> such tide")
"""


@pytest.fixture(scope="module")
def flag(server):
    """The result of a public workflow."""
    opened = {"colour": {"choices": ["red", "blue"]}}
    return server.http.run(server.upload("flag.py", FLAG, public=True, opened=opened))


def test_a_reader_follows_the_papers_link_changes_a_parameter_and_sees_the_new_figure(
    server, flag, project, visitor
):
    need("pdflatex")
    server.serve(project).write(
        "paper.tex",
        rf"""
        \documentclass{{article}}
        \usepackage{{vistrails}}
        \begin{{document}}
        \vistrail[wfid={flag["wfid"]}]{{width=0.9\linewidth}}
        \end{{document}}
        """,
    )
    project.vt("build", "paper.tex")
    (link,) = pypdf.PdfReader(project / "paper.pdf").pages[0]["/Annots"]

    visitor.goto(link["/A"]["/URI"])
    assert figure_colour(visitor) == RED
    expect(visitor.locator(".vt-provenance")).to_contain_text("plt.figure")
    expect(visitor.get_by_label("size")).to_have_count(0)
    visitor.get_by_label("colour").select_option("blue")
    press(visitor, "Run")

    assert figure_colour(visitor) == BLUE
    expect(visitor.get_by_label("colour")).to_have_value("blue")
    visitor.goto(project.json("open", flag["wfid"], "--no-browser")["url"])
    expect(visitor.get_by_role("link", name="colour='blue'")).to_be_visible()


def test_the_form_runs_without_script(browser, server, flag):
    with tab(browser, base_url=server.url, java_script_enabled=False) as page:
        page.request.post("/signin", form={"token": server.token})
        page.goto(flag["link"])
        page.get_by_label("colour").fill("green")
        page.get_by_label("colour").press("Enter")
        page.wait_for_url(lambda url: "/results/" in url and flag["result"] not in url)
        picture = page.locator(".outputs img").get_attribute("src")
        assert centre(page.request.get(picture).body()) == GREEN


def test_each_type_has_its_control_and_reaches_the_code(server, member):
    made = server.http.run(server.upload("types.py", TYPES), output="seen")
    member.goto(made["link"])
    press(member, "Run")
    assert member.url.endswith(made["link"])  # An untouched form asks for the same result.

    typed = {"count": "4", "rate": "1e-3", "word": "007", "day": "1999-12-31", "shade": "#00ff00"}
    kinds = [member.get_by_label(name).get_attribute("type") for name in [*typed, "grid"]]
    assert kinds == ["number", "number", "text", "date", "color", "checkbox"]
    for name, text in {**typed, "limits": "[3]", "lines": "c\nd"}.items():
        member.get_by_label(name).fill(text)
    member.get_by_label("grid").uncheck()
    press(member, "Run")

    seen = (4, 0.001, "007", "1999-12-31", "#00ff00", False, [3], "c\nd")
    expect(member.locator(".outputs")).to_have_text(repr(seen))


def test_a_table_is_shown_and_downloads_as_text(server, member):
    made = server.http.run(server.upload("table.py", TYPES), output="table")
    member.goto(made["link"])
    expect(member.locator(".outputs td").nth(2)).to_have_text("<b>é</b>")
    with member.expect_download() as download:
        member.get_by_role("link", name="CSV").click()
    rows = csv.reader(io.StringIO(download.value.path().read_text(encoding="utf-8-sig")))
    assert list(rows) == [["name", "n"], ["'=1+1", "-1"], ["<b>é</b>", "2"]]


def test_a_run_shows_progress_can_be_cancelled_and_says_why_it_failed(server, member):
    wfid = server.upload("slow.py", SLOW)
    member.goto(f"/workflows/{wfid}")
    run = member.get_by_role("button", name="Run", exact=True)
    run.click()
    member.locator(".log", has_text="running").wait_for()
    member.get_by_role("button", name="Cancel").click()
    member.get_by_text("The run was cancelled.").wait_for()

    member.get_by_role("spinbutton", name="seconds").fill("0")
    run.click()
    member.get_by_role("alert").filter(has_text="<no> such tide").wait_for()
    member.reload()
    expect(member.locator("#runs .badge")).to_have_text(["failed", "cancelled"])
    member.locator("#runs a").first.click()
    expect(member.get_by_role("alert")).to_contain_text("ValueError")


def test_signing_in_leads_back_and_a_private_page_looks_like_a_missing_one(server, visitor):
    wfid = server.upload("hidden.py", "secret = 1")
    private, missing = (server.anyone.get(f"/workflows/{n}") for n in (wfid, 9999))
    assert (private.status_code, missing.status_code) == (401, 401)
    assert private.text == missing.text.replace("9999", str(wfid))

    visitor.goto(f"/workflows/{wfid}?version=1")
    visitor.get_by_label("Token").fill("wrong")
    press(visitor, "Sign in")
    expect(visitor.get_by_role("alert")).to_contain_text("token")
    visitor.get_by_label("Token").fill(f" {server.token} ")
    press(visitor, "Sign in")
    expect(visitor.locator("#code")).to_contain_text("secret = 1")
    press(visitor, "Sign out")
    assert visitor.goto(f"/workflows/{wfid}").status == 401


@pytest.mark.parametrize("elsewhere", ["//example.invalid", "/\\example.invalid", "/\t/x", "x:y"])
def test_signing_in_never_leads_to_another_site(server, elsewhere):
    form = {"token": server.token, "next": elsewhere}
    reply = server.client(None).post("/signin", data=form, allow_redirects=False)
    assert reply.headers["Location"] == "/"


def test_a_member_uploads_describes_tags_discusses_and_shares(server, member):
    def upload(name, text):
        member.goto("/upload")
        file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
        member.get_by_label("File").set_input_files(file)
        member.get_by_label("Name").fill("waves")
        member.get_by_label("Description").fill(MARKUP)
        press(member, "Upload")

    upload("waves.vt", "no zip")
    expect(member.get_by_role("alert")).to_contain_text("waves.vt")
    expect(member.get_by_label("Description")).to_have_value(MARKUP)
    upload("waves.py", "height = 1\n")
    upload("waves.py", "height = 2\n")
    member.get_by_role("link", name="Version 1").click()
    expect(member.locator("#code")).to_contain_text("height = 1")
    for label, text, button in [
        ("Notes", MARKUP, "Save notes"),
        ("New tag", "first try", "Add tag"),
        ("Your comment", MARKUP, "Add comment"),
    ]:
        member.get_by_text("Edit notes and tags").click()
        member.get_by_label(label, exact=True).fill(text)
        press(member, button)
    expect(member.locator(".tree .chosen")).to_contain_text(re.compile("first try.*<img", re.S))
    expect(member.locator(".comments .prose")).to_have_text(MARKUP)
    member.get_by_label("Public").check()
    member.get_by_label("Open height").check()
    press(member, "Save")

    assert member.locator("img[src=x]").count() == 0
    shown = server.anyone.get("/api/workflows/waves").json()
    assert (shown["description"], shown["opened"]) == (MARKUP, {"height": {}})
    press(member, "Delete")
    member.get_by_text("Edit notes and tags").click()
    press(member, "Remove tag first try")
    expect(member.locator(".comments, .badge.tag")).to_have_count(0)


def test_the_gallery_is_searched_and_paged(server, flag, member):
    for number in range(26):
        server.upload(f"buoy{number}.py", "x = 1")
    member.goto("/")
    member.get_by_role("searchbox").fill("buoy")
    press(member, "Search")
    expect(member.locator(".gallery li")).to_have_count(24)
    member.get_by_role("link", name="Next page").click()
    expect(member.locator(".gallery h2")).to_have_text(["buoy1", "buoy0"])
    member.goto("/?q=flag")
    assert colour_of(member.locator(".gallery img")) == RED


def test_a_vistrail_shows_its_tree_with_thumbnails_and_its_pipeline(server, member):
    wfid = server.upload("head.vt", (shared("vistrails/files") / "head.vt").read_bytes())
    member.goto(f"/workflows/{wfid}?tag=bone")
    expect(member.locator(".tree .chosen")).to_contain_text("emanuele · 2010-11-22")
    for name in (".chosen img", ".graph img"):
        assert colour_of(member.locator(name))  # It has loaded.
    folded = member.locator(".tree li").count()
    member.get_by_role("link", name="26 more before it").click()
    expect(member.locator(".tree li")).to_have_count(folded + 26)


def test_every_version_of_a_large_tree_can_be_reached(server, member):
    wfid = server.upload("long.py", "n = 1")
    for n in range(2, 61):
        change = {"parent": str(n - 1), "files": {"long.py": f"n = {n}"}, "note": "noted" * (n > 5)}
        assert server.http.post(f"/api/workflows/{wfid}/versions", json=change).ok
    member.goto(f"/workflows/{wfid}")
    expect(member.locator(".tree li")).to_have_count(50)
    member.get_by_role("link", name="Down the tree").click()
    member.get_by_role("link", name="4 more before it").click()
    member.get_by_role("link", name="Version 3", exact=True).click()
    expect(member.locator("#code")).to_contain_text("n = 3")
    expect(member.locator(".chosen")).to_be_in_viewport()


def test_a_figure_that_a_paper_took_as_pdf_is_shown_as_a_picture(server, member):
    flow = """
        import matplotlib.pyplot as plt
        import vt_publish as vt
        from typing import Literal

        @vt.module
        def plot(colour: str):
            figure = plt.figure(facecolor=colour, dpi=20)
            figure.text(0, 0, colour)
            return figure

        @vt.workflow
        def flag(colour: Literal["red", "blue"] = "red"):
            return {"figure": plot(colour)}
        """
    member.goto(server.http.run(server.upload("flow.py", flow), format="pdf")["link"])
    eventually(lambda: member.reload() and member.locator(".outputs img").count(), 20)
    assert figure_colour(member) == RED
    expect(member.get_by_label("colour").locator("option")).to_have_text(["red", "blue"])


def test_html_outputs_run_only_in_a_sandbox(server, member):
    script = """
        from IPython.display import HTML, display
        display(HTML('''<p id=said></p><script>
        try { said.textContent = parent.document.title } catch { said.textContent = "kept out" }
        </script>'''))
        """
    member.goto(server.http.run(server.upload("widget.py", script), output="*")["link"])
    expect(member.frame_locator("iframe").locator("#said")).to_have_text("kept out")


def test_the_web_snippets_show_the_figure_on_another_site(server, flag, visitor):
    visitor.goto(flag["link"])
    image, frame, latest = visitor.locator(".snippet pre").all_inner_texts()[-3:]
    live = f'<iframe src="{server.url}/workflows/flag/embed?p.colour=blue" height="400"></iframe>'
    page = f'{image} {frame} <img src="{html.escape(latest)}"> {live}'
    wiki = visitor.context.new_page()
    wiki.set_content(page)

    pictures = [*wiki.locator("img").all(), *(f.locator("img") for f in wiki.frames[1:])]
    assert [colour_of(picture) for picture in pictures] == [RED, RED, RED, BLUE]
    policy = server.anyone.get(flag["link"]).headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in policy


def test_a_snippet_is_copied_by_keyboard(flag, visitor):
    visitor.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visitor.goto(flag["link"])
    visitor.locator("form[data-run] button:visible").last.focus()
    visitor.keyboard.press("Tab")
    visitor.keyboard.press("Enter")
    visitor.get_by_text("Copied").wait_for()
    copied = visitor.evaluate("navigator.clipboard.readText()")
    assert copied == rf"\vistrail[wfid={flag['wfid']}, version=1]{{}}"


def test_every_page_fits_a_phone_labels_its_controls_and_loads_nothing_from_outside(
    server, flag, member
):
    wide = server.upload("wide.py", f"{'w' * 90} = '{'w' * 300}'", description="w" * 300)
    requested = []
    member.on("request", lambda request: requested.append(request.url))
    member.set_viewport_size(PHONE)
    for path in ("/", "/upload", "/signin", "/nothing", f"/workflows/{wide}", flag["link"]):
        member.goto(path)
        assert not overflows(member), path
        unnamed = member.locator("input:not([type=hidden]), select, textarea").evaluate_all(
            "all => all.filter(item => !item.labels.length && !item.ariaLabel).length"
        )
        assert not unnamed, path
    assert all(url.startswith(server.url) for url in requested)


def test_bad_requests_get_a_page_that_says_why(server, flag):
    home = f"/workflows/{flag['wfid']}"
    reader = server.client(server.new_token("reader", "read"))
    for reply, status, words in [
        (server.http.get(f"{home}?tag=nope"), 404, "has no tag"),
        (server.http.get(f"{home}/results/nope"), 404, "no such result"),
        (server.http.get(f"{flag['link']}/tables/0.csv"), 404, "no such table"),
        (server.http.get("/?after=x"), 400, "earlier page"),
        (server.http.get("/static/nope.css"), 404, "no such file"),
        (server.http.get("/documents/x/1"), 404, "no such document"),
        (server.http.post("/documents", json={}), 404, "no such page"),
        (server.http.post("/upload"), 400, "no file"),
        (server.http.post(f"{home}/runs", data={"p.size": "big"}), 400, "whole number"),
        (server.http.post(f"{home}/tags", data={"name": " "}), 400, "needs a name"),
        (server.anyone.post(f"{home}/runs", data={"p.size": "3"}), 403, "not open"),
        (server.anyone.post(f"{home}/comments", data={"text": "hi"}), 401, "sign in"),
        (reader.post(f"{home}/sharing"), 403, "lacks the right"),
        (reader.get("/upload"), 403, "lacks the right"),
    ]:
        assert (reply.status_code, words in reply.text.lower()) == (status, True), reply.url
        assert reply.headers["Content-Type"].startswith("text/html")
