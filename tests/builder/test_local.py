"""The builder on the author's own project, which it never changes."""

import pytest
from playwright.sync_api import expect

from browser import tab
from builder.helpers import Bench
from pages.helpers import press
from support import shared, shared_project

STEPS = """
from typing import Literal
import vt_publish as vt

@vt.module
def numbers(count: int = 3, backwards: bool = False) -> list[int]:
    \"""The first whole numbers.\"""
    return sorted(range(count), reverse=backwards)

@vt.module
def pick(items: list[int], which: Literal["first", "last"] = "last") -> int:
    return items[-1 if which == "last" else 0]

@vt.module
def shout(text: str) -> str:
    return text.upper()

@vt.workflow
def last():
    return {"picked": pick(numbers())}
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with shared_project(tmp_path_factory.mktemp("builder")) as project:
        project.write("steps.py", STEPS)
        project.write("broken.py", "import vt_publish as vt, absent\n@vt.module\ndef f(): ...")
        project.write("plain.py", project.mark("plain"))
        yield project


@pytest.fixture
def page(browser, lab):
    with tab(browser) as opened:
        opened.goto(lab.json("open", "--no-browser")["url"])
        yield opened


def edit(page, name):
    page.reload()
    page.get_by_role("link", name=name).click()
    page.get_by_role("link", name="Edit", exact=True).click()
    return Bench(page)


def test_a_pipeline_is_built_from_the_projects_own_modules(lab, page):
    page.get_by_role("link", name="New pipeline").click()
    page.get_by_label("Name").fill("picking")
    page.get_by_label("Python modules").check()
    press(page, "Start building")
    bench = Bench(page)
    expect(page.locator("#palette")).to_contain_text("No module named 'absent'")
    bench.add("numbers")
    bench.set("count", "10")
    bench.field("backwards").check()
    bench.add("shout")
    bench.drag("numbers (0)", "shout (1)")
    expect(page.locator("#refusal")).to_contain_text("No output of numbers (0) can feed shout (1)")
    bench.press("Delete")
    bench.add("pick")
    bench.field("which").select_option("'first'")
    bench.settle()
    bench.press("Connect items")
    page.keyboard.press("Enter")
    bench.add("OutputPort")
    bench.set("name", "picked")
    bench.drag("pick (1)", "picked (2)")
    bench.press("Run")
    expect(page.locator("#outputs .value")).to_have_text("9")
    bench.tag("nine")

    assert lab.json("run", "picking", "--output", "picked")["value"] == 9
    assert lab.ran() == []
    lab.edit("steps.py", "def shout", "def whisper")
    page.reload()
    expect(page.get_by_role("button", name="Add whisper")).to_be_visible()


def test_a_new_pipeline_of_vistrails_modules_runs_from_the_command_line(lab, page):
    page.get_by_role("link", name="New pipeline").click()
    page.get_by_label("Name").fill("greeting")
    press(page, "Start building")
    bench = Bench(page)
    bench.add("StandardOutput")
    bench.set("value", "good day")

    assert lab.json("run", "greeting")["stdout"].strip() == "good day"
    bench.press("Give value an alias")
    bench.set("Alias of value", "words")
    bench.set("value", "good night")
    assert lab.json("run", "greeting", "--param", "words=hello")["stdout"].strip() == "hello"
    bench.set("Alias of value", "")
    lab.vt("run", "greeting", "--param", "words=hello", expect=1)


def test_editing_a_file_makes_a_version_and_leaves_the_file(lab, page):
    before = (lab / "steps.py").read_text()
    bench = edit(page, "steps.py")
    bench.field("steps.py").fill(before.replace("numbers())", "numbers(8))"))
    bench.press("Run")
    expect(page.locator("#outputs .value")).to_have_text("7")
    expect(page.locator("#states li")).to_have_text(["numbers: done", "pick: done"])
    bench.tag("eight")

    assert (lab / "steps.py").read_text() == before
    assert lab.json("run", "steps.py", "--tag", "eight", "--output", "picked")["value"] == 7
    assert lab.json("run", "steps.py", "--output", "picked")["value"] == 2


def test_editing_a_vistrail_makes_a_version_and_leaves_the_file(lab, page):
    original = (shared("vistrails") / "files/api_simplemath.vt").read_bytes()
    lab.write("math.vt", original)
    bench = edit(page, "math.vt")
    for title, value in (("in_a (1)", "6"), ("in_b (6)", "3")):
        bench.select(title)
        bench.set("Default", value)
    bench.select("* (3)")
    bench.set("op", "/")
    bench.press("Run")
    expect(page.locator("#outputs .value")).to_have_text(["9.0", "2.0"])
    bench.tag("divided")

    assert (lab / "math.vt").read_bytes() == original
    assert lab.json("run", "math.vt", "--tag", "divided", "--output", "out_times")["value"] == 2
