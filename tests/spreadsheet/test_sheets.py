"""The spreadsheet and the sweep form, in Chromium, on a shared server and on a local project."""

import csv
import io
import json
import random

import pytest
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader

from browser import PHONE, overflows, tab
from pages.helpers import BLUE, GREEN, RED, press
from pages.helpers import FLAG as WIDE_FLAG
from spreadsheet.helpers import (
    SLOWLY,
    add_from,
    addresses,
    cell,
    click,
    colours,
    downloaded,
    drag,
    fill,
    settle,
)

FLAG = WIDE_FLAG.replace("(size, 1)", "(size, 3)")  # It fills a cell from top to bottom.


@pytest.fixture(scope="module")
def flag(server):
    wfid = server.upload("flag.py", FLAG, public=True, opened={"colour": {}})
    return f"/workflows/{wfid}"


def test_cells_are_added_from_each_page_moved_by_pointer_and_keys_and_kept(page, flag):
    add_from(page, flag)
    page.goto(flag)
    page.get_by_label("colour", exact=True).fill("blue")
    press(page, "Run")
    add_from(page, page.url)
    click(page, "Add a result")
    fill(page, "colour", "green")
    click(page, "Add")
    settle(page)
    assert colours(page) == {"A1": RED, "B1": BLUE, "C1": GREEN}

    cell(page, "A1").locator("h2").drag_to(cell(page, "C1"))
    cell(page, "B1").press("Shift+ArrowDown")
    expect(cell(page, "B2")).to_be_focused()
    settle(page)
    assert colours(page) == {"A1": GREEN, "C1": RED, "B2": BLUE}

    page.keyboard.press("m")
    page.get_by_label("Sheet", exact=True).select_option(label="A new sheet")
    fill(page, "Place", "b1")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Sheet 1").click()
    cell(page, "C1").locator("h2").drag_to(page.get_by_role("link", name="Sheet 2"))
    cell(page, "A1").press("Delete")
    page.keyboard.press("Control+z")
    settle(page)
    page.reload()
    settle(page)
    assert colours(page) == {"A1": RED, "B1": BLUE}
    page.get_by_role("link", name="Sheet 1").click()
    expect(page.locator(".cell")).to_have_count(1)
    settle(page)
    assert colours(page) == {"A1": GREEN}
    page.set_viewport_size(PHONE)
    assert not overflows(page)


def test_zoom_and_pan_are_linked_until_they_are_not(page, flag):
    def seen(address):
        frame, image = (cell(page, address).locator(x).bounding_box() for x in (".frame", "img"))
        return round(image["width"] / frame["width"], 1), round(image["x"] - frame["x"])

    add_from(page, flag)
    add_from(page, flag, colour="blue")
    cell(page, "A1").locator("img").hover()
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    expect(page.locator("#grid")).to_have_class("zoomed")
    cell(page, "A1").press("+")
    zoomed = seen("A1")
    drag(page, "A1", 0.2, 0)
    panned = seen("A1")
    assert panned == seen("B1") and panned[0] == zoomed[0] > 1.5 and panned[1] > zoomed[1]

    page.get_by_label("Link zoom and pan").uncheck()
    cell(page, "A1").press("0")
    assert (seen("A1"), seen("B1")) == ((1, 0), panned)


def test_several_cells_take_an_analogy_and_a_parameter_and_one_becomes_a_version(page, server):
    wfid = server.upload("banner.py", FLAG)
    for old, new in [('"red"', '"green"'), ("size = 2", "size = 3")]:
        version = {"parent": 1, "files": {"banner.py": FLAG.replace(old, new)}}
        assert server.http.post(f"/api/workflows/{wfid}/versions", json=version).ok
    add_from(page, f"/workflows/{wfid}?version=1", size="4")
    add_from(page, f"/workflows/{wfid}?version=3")
    page.get_by_label("Select all").check()
    click(page, "Analogy")
    fill(page, "From version", "1")
    fill(page, "To version", "2")
    click(page, "Apply")
    settle(page)
    assert colours(page) == {"A1": GREEN, "B1": GREEN}
    expect(cell(page, "B1").locator("h2")).to_have_text("banner: version 4")

    click(page, "Parameters")
    fill(page, "colour", "blue")
    click(page, "Apply")
    settle(page)
    assert colours(page) == {"A1": BLUE, "B1": BLUE}
    expect(page.locator("[data-caption]")).to_have_text(
        ["size = 4, colour = blue", "colour = blue"]
    )

    cell(page, "A1").click()
    click(page, "Save as version")
    fill(page, "Tag", "wide <b>")
    click(page, "Save")
    settle(page)
    expect(cell(page, "A1").locator("h2")).to_have_text("banner: wide <b>")
    saved = server.http.get(f"/api/workflows/{wfid}/versions/wide <b>").json()["files"]
    assert saved == {"banner.py": FLAG.replace('"red"', "'blue'").replace("size = 2", "size = 4")}


def test_the_pdf_has_a_page_for_each_sheet_with_labels_and_links(page, flag, server):
    add_from(page, flag, colour="blue")
    link = cell(page, "A1").get_by_role("link").get_attribute("href")
    click(page, "New sheet")
    add_from(page, flag)
    cell(page, "A1").press("Enter")
    fill(page, "colour", "mud")
    click(page, "Apply")
    settle(page, "Up to date, 1 failed")

    first, second = PdfReader(io.BytesIO(downloaded(page, "Export PDF"))).pages

    assert all(text in first.extract_text() for text in ("Sheet 1", "version 1", "colour = blue"))
    assert not first.images  # The figure is a drawing.
    assert [note.get_object()["/A"]["/URI"] for note in first.annotations] == [server.url + link]
    assert "failed" in second.extract_text() and "ValueError" in second.extract_text()


def test_a_sweep_fills_a_sheet_shows_its_failed_points_and_gives_files(page, flag):
    page.goto(flag)
    page.get_by_label("Values for rows").fill("red, mud, blue")
    page.get_by_label("Columns", exact=True).select_option("size")
    page.get_by_label("Values for columns").fill("1..1000")
    expect(page.locator("#sweep .problem")).to_contain_text("3000 points", timeout=SLOWLY)
    page.get_by_label("Values for columns").fill("1..x")
    click(page, "Start the sweep")
    expect(page.locator("#sweep .problem")).to_contain_text("at column 9", timeout=SLOWLY)
    page.get_by_label("Values for columns").fill("2..3")
    press(page, "Start the sweep")
    settle(page, "Up to date, 2 failed")

    assert addresses(page) == ["A1", "B1", "A2", "B2", "A3", "B3"]
    expect(cell(page, "B2")).to_contain_text("colour = mud, size = 3")
    expect(cell(page, "B2").locator(".problem")).to_contain_text("ValueError")
    expect(page.locator("#sweep")).to_contain_text("6 of 6 points, 2 failed")
    grid = Image.open(io.BytesIO(downloaded(page, "Grid image")))
    assert {RED, BLUE} <= {colour for _, colour in grid.getcolors(1 << 16)}
    assert Image.open(io.BytesIO(downloaded(page, "Animation"))).n_frames == 2
    rows = list(csv.DictReader(io.StringIO(downloaded(page, "CSV").decode("utf-8-sig"))))
    assert len(rows) == 6
    assert [row["colour"] + row["size"] for row in rows if row["error"]] == ["mud2", "mud3"]


def test_a_visitor_sets_only_what_is_open_and_keeps_sheets_in_the_browser(visitor, flag):
    visitor.goto(flag)
    offered = ["No parameter", "colour", "The version or tag"]
    expect(visitor.locator("#sweep-1 option")).to_have_text(offered, timeout=SLOWLY)
    add_from(visitor, flag, colour="blue")
    visitor.reload()
    settle(visitor)
    assert colours(visitor) == {"A1": BLUE}
    expect(visitor.get_by_role("button", name="Save as version")).to_have_count(0)
    cell(visitor, "A1").press("Enter")
    expect(visitor.locator("dialog[open]")).to_contain_text("visitors: size", timeout=SLOWLY)


def test_two_windows_lose_nothing_of_each_others(page, flag):
    add_from(page, flag)
    other = page.context.new_page()
    add_from(other, flag, colour="blue")
    page.evaluate("document.querySelector('[data-do=newSheet]').click()")  # Without the focus.
    settle(page, "No results on this sheet yet")
    other.reload()
    settle(other)
    assert addresses(other) == ["A1", "B1"]
    expect(other.locator("#tabs a")).to_have_text(["Sheet 1", "Sheet 2"])


def test_local_cells_follow_edits_of_their_data_and_outlast_the_server(project, browser):
    project.write("flag.py", FLAG.replace('"red"', 'open("colour.txt").read()'))
    project.write("colour.txt", "red")
    with tab(browser) as page:
        page.goto(project.json("open", "--no-browser", "flag.py")["url"])
        add_from(page, page.url)
        assert colours(page) == {"A1": RED}
        project.write("colour.txt", "blue")
        page.evaluate("dispatchEvent(new Event('focus'))")
        settle(page)
        assert colours(page) == {"A1": BLUE}

        project.stop()
        project.write("colour.txt", "green")
        page.goto(project.json("open", "--no-browser")["url"])
        page.get_by_role("link", name="Spreadsheet").click()
        settle(page)
        assert colours(page) == {"A1": GREEN}


def test_no_moves_make_cells_overlap_or_lose_one(visitor):
    choose = random.Random(1).randrange
    moves = [
        [
            sorted({f"{choose(12)}" for _ in range(choose(1, 4))}),
            "ab"[choose(2)],
            {"row": choose(1, 5), "column": choose(1, 5)} if choose(4) else {},
            {"rows": choose(1, 4), "columns": choose(1, 4)} if not choose(3) else {},
        ]
        for _ in range(300)
    ]
    visitor.goto("/spreadsheet")
    books = visitor.evaluate(
        """async (moves) => {
          const { move, put } = await import("/static/sheet-places.js");
          const book = { sheets: [{ id: "a", cells: [] }, { id: "b", cells: [] }] };
          for (let n = 0; n < 12; n++) put(book.sheets[0], { id: `${n}`, rows: 1, columns: 1 });
          return moves.map((given) => (move(book, ...given), JSON.stringify(book)));
        }""",
        moves,
    )
    for book in map(json.loads, books):
        cells = [(sheet["id"], item) for sheet in book["sheets"] for item in sheet["cells"]]
        taken = [
            (sheet, item["row"] + down, item["column"] + across)
            for sheet, item in cells
            for down in range(item["rows"])
            for across in range(item["columns"])
        ]
        assert sorted(int(item["id"]) for _, item in cells) == [*range(12)]
        assert len(set(taken)) == len(taken) and min(min(place[1:]) for place in taken) >= 1
