"""`vt-publish open`: the local project in a browser, and choosing results for Office files."""

import sys

import docx
import pptx
import pytest
from playwright.sync_api import expect

from browser import tab
from pages.helpers import BLUE, FLAG, GREEN, RED, centre, colour_of, figure_colour, press
from support import eventually, shared_project
from vt_publish_client.addresses import address_file, read_address
from vt_publish_office import api


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A project whose script was red in the version tagged "draft", and is blue now."""
    with shared_project(tmp_path_factory.mktemp("open")) as project:
        project.write("code/flag.py", FLAG)
        project.vt("tag", "code/flag.py", "draft")
        project.edit("code/flag.py", "red", "blue")
        yield project


@pytest.fixture
def page(browser):
    with tab(browser) as opened:
        yield opened


def address(lab, *words):
    return lab.json("open", "--no-browser", *words)["url"]


def test_the_address_signs_one_browser_in_and_never_holds_the_token(lab, browser, page):
    url = address(lab)
    assert read_address(address_file(lab.root)).token not in url
    page.goto(url)
    assert "ticket" not in page.url
    page.get_by_role("link", name="code/flag.py").click()
    expect(page.locator(".tree li")).to_have_count(2)
    press(page, "Run")
    assert figure_colour(page) == BLUE
    expect(page.locator(".snippet pre").first).to_contain_text("filename=code/flag.py, version=")

    with tab(browser) as other:
        assert other.goto(url).status == 401
        assert other.goto(page.url).status == 401
        expect(other.locator("main")).to_contain_text("vt-publish open")


def test_the_browser_is_started_at_a_sources_page(lab, page):
    noted = lab / "url.txt"
    browser = lab.write("browser", f'#!/bin/sh\nprintf %s "$1" > "{noted}"\n')
    browser.chmod(0o755)
    printed = lab.call(
        "env", f"BROWSER={browser}", sys.executable, "-m", "vt_publish", "open", "code/flag.py"
    )
    assert "ticket" not in printed.stdout
    page.goto(eventually(lambda: noted.exists() and noted.read_text()))
    expect(page.locator("h1")).to_have_text("code/flag.py")


def test_a_version_and_parameters_are_previewed_and_written_into_a_deck(lab, page):
    deck = pptx.Presentation()
    for text in ("{{vistrail: filename=code/flag.py, params={size=3}}}",) * 2:
        slide = deck.slides.add_slide(deck.slide_layouts[6])
        slide.shapes.add_textbox(0, 0, 5486400, 3657600).text_frame.text = text
    deck.save(lab / "talk.pptx")
    lab.vt("build", "talk.pptx")

    def colours():
        slides = pptx.Presentation(lab / "talk.pptx").slides
        return [centre(slide.shapes[0].image.blob) for slide in slides]

    page.goto(address(lab, "talk.pptx"))
    assert [colour_of(picture) for picture in page.locator(".entries img").all()] == [BLUE, BLUE]
    page.get_by_role("link", name="Change result 2").click()
    page.locator(".tree li", has_text="draft").get_by_role("link").click()
    page.get_by_label("Follow the tag").check()
    press(page, "Preview")
    assert (figure_colour(page), colours()) == (RED, [BLUE, BLUE])
    page.get_by_label("colour").fill("green")
    press(page, "Write into talk.pptx")

    expect(page.get_by_role("status")).to_have_text("Written into talk.pptx.")
    assert colours() == [BLUE, GREEN]
    assert api.results(lab / "talk.pptx")[1].placeholder == (
        "{{vistrail: filename=code/flag.py, params={size=3, colour='green'}, tag=draft}}"
    )


def test_a_choice_never_lands_on_another_result_after_an_edit(lab, page):
    report = docx.Document()
    for name in ("size", "area"):
        report.add_paragraph(f"{{{{vtvalue: [filename=code/flag.py] {name}}}}}")
    report.save(path := lab / "report.docx")
    lab.vt("build", "report.docx")
    page.goto(address(lab, "report.docx"))
    page.get_by_role("link", name="Change result 2").click()
    page.get_by_label("size").fill("5")
    press(page, "Write into report.docx")
    assert [entry.text for entry in api.results(path)] == ["2", "25"]

    page.get_by_role("link", name="Change result 1").click()
    api.detach(path, 1)
    before = path.read_bytes()
    page.get_by_label("size").fill("7")
    page.get_by_role("button", name="Write into").click()
    page.get_by_role("alert").filter(has_text="has changed since").wait_for()
    assert path.read_bytes() == before
