"""Workflows written in Python: wiring, checking, and running only what a change reaches."""

import os
import textwrap

import pytest
from PIL import Image

import vt_publish as vt
from core.helpers import (
    build,
    clone,
    commit,
    failure,
    pictures,
    published,
    resolve,
    source,
    status,
    texts,
    value,
)

FLOWS = """\
import matplotlib.pyplot as plt
import pandas as pd
import vt_publish as vt
import helper

OFFSET = {offset}

@vt.module
def load(path: str) -> pd.DataFrame:
    {load}
    return pd.read_csv(path)

@vt.module
def mean(data: pd.DataFrame) -> float:
    {mean}
    data["height"] = helper.scaled(data["height"]) + OFFSET  # It changes its input.
    return data["height"].mean()

@vt.module
def plot(data: pd.DataFrame, year: int, colour: str = "C0"):
    {plot}
    figure, axes = plt.subplots(figsize=(2, 1))
    axes.plot(data["height"], color=colour)
    axes.set_title(year)
    return figure

@vt.workflow
def tides(year: int = 2020):
    data = load("tides.csv")
    return {{"mean": mean(data), "plot": plot(data, year, "{colour}"), "table": data}}

if __name__ == "__main__":
    raise SystemExit("This is not run.")
"""
TIDES = "filename=flows.py, workflow=tides"
BLOCKS = [source(TIDES), value("mean:.1f", TIDES), source(f"{TIDES}, output=table")]


def write_flows(project, offset=0, colour="C0"):
    marks = {name: project.mark(name) for name in ("load", "mean", "plot")}
    project.write("flows.py", FLOWS.format(offset=offset, colour=colour, **marks))


@pytest.fixture
def tides(project):
    project.write("tides.csv", "height\n1\n2\n")
    project.write("helper.py", "def scaled(x): return x * 10\ndef unused(): pass")
    write_flows(project)
    return project


def flow(project, text):
    project.write("flows.py", "import vt_publish as vt\n" + textwrap.dedent(text))


def test_a_change_reruns_only_the_modules_that_it_reaches(tides):
    first = build(tides, *BLOCKS)
    assert (len(pictures(first[0])), first[1].text, first[2].parts[0].rows) == (
        1,
        "15.0",
        (("1",), ("2",)),
    )
    assert tides.ran() == ["load", "mean", "plot"]

    blue = pictures(first[0])
    write_flows(tides, colour="red")
    second = build(tides, *BLOCKS)
    assert tides.ran() == ["plot"] and pictures(second[0]) != blue
    assert [old.result.id == new.result.id for old, new in zip(first, second, strict=True)] == [
        False,
        True,
        True,
    ]

    tides.stop()
    write_flows(tides, colour="red", offset=1)
    assert texts(tides, *BLOCKS)[1] == "16.0" and tides.ran() == ["mean"]

    tides.write("helper.py", "def scaled(x): return x * 10\ndef unused(): return 1")
    build(tides, *BLOCKS)
    assert tides.ran() == []
    tides.write("helper.py", "def scaled(x): return x * 100")
    assert texts(tides, *BLOCKS)[1] == "151.0" and tides.ran() == ["mean"]

    build(tides, *BLOCKS, source(f"{TIDES}, params={{year=1999}}"), formats=("pdf",))
    assert tides.ran() == ["plot"]

    tides.write("tides.csv", "height\n3\n")
    assert status(tides, *BLOCKS)[1] == ("stale", "tides.csv changed")
    assert texts(tides, *BLOCKS)[1] == "301.0" and tides.ran() == ["load", "mean", "plot"]

    tides.write("matplotlibrc", "lines.linewidth: 5")
    build(tides, *BLOCKS)
    assert "plot" in tides.ran()
    build(tides, *BLOCKS, force=True)
    assert tides.ran() == ["load", "mean", "plot"]


def test_a_tagged_and_the_current_version_stand_side_by_side_and_a_clone_runs_both(
    tides, make_project
):
    tides.vt("tag", "flows.py", "submitted")
    write_flows(tides, colour="red", offset=1)
    blocks = [
        *BLOCKS[:2],
        source(f"{TIDES}, tag=submitted"),
        value("mean:.1f", f"{TIDES}, tag=submitted"),
    ]
    answers = build(tides, *blocks)
    assert (answers[1].text, answers[3].text) == ("16.0", "15.0")
    assert pictures(answers[0]) != pictures(answers[2]) and tides.ran().count("load") == 1
    page = (tides / answers[0].link).read_text()
    assert "def plot" in page and "def load" in page and "def mean" not in page

    commit(tides)
    other = clone(tides, make_project, "other")
    assert {answer.state for answer in build(other, *blocks, frozen=True)} == {"fresh"}
    other.write("tides.csv", "height\n3\n")
    assert texts(other, *blocks)[1::2] == ["31.0", "30.0"]
    assert other.json("run", "flows.py", "--tag", "submitted", "--output", "mean")["value"] == 30


def test_the_portable_side_gives_the_same(tides, monkeypatch):
    monkeypatch.setenv("VT_PUBLISH_PORTABLE", "1")
    assert texts(tides, *BLOCKS, value("mean * 2", TIDES))[1::2] == ["15.0", "30.0"]
    tides.ran()
    write_flows(tides, colour="red")
    build(tides, *BLOCKS)
    assert tides.ran() == ["plot"]
    tides.write("tides.csv", "height\n3\n")
    assert texts(tides, *BLOCKS)[1] == "30.0"


def test_faults_in_the_wiring_are_reported_before_any_module_runs(project):
    bodies = {
        "count(text(), 1)": "too many",
        "count(5)": "wants str for words, not 5",
        "count(count(text()))": "wants str for words, but count",
        "count()": 'lacks its input "words"',
        "count(word=text())": 'Did you mean "words"',
        "text().upper": 'has no output "upper"',
        "count(text()) + 1": "before it exists",
        "vt.keep({text()}, 'a')": "is hidden in an object",
        "vt.stored(text())": "needs a fixed name",
        "vt.keep(vt.keep(1, 'a'), 'a')": "keeps a second value",
    }
    workflows = "".join(
        f"@vt.workflow\ndef w{n}(size=1):\n    text()\n    return {body}\n"
        for n, body in enumerate(bodies)
    )
    flow(
        project,
        f"@vt.module\ndef text() -> str:\n    {project.mark('text')}\n"
        f"@vt.module\ndef count(words: str) -> int: ...\n{workflows}",
    )
    blocks = [source(f"filename=flows.py, workflow=w{n}") for n in range(len(bodies))]
    others = {
        "workflow=w11": '"w1"',
        "": "several workflows",
        "workflow=w0, params={sise=2}": '"size"',
    }

    answers = resolve(project, *blocks, *(source(f"filename=flows.py, {text}") for text in others))

    for answer, words in zip(answers, [*bodies.values(), *others.values()], strict=True):
        assert words in str(answer.error) and "Traceback" not in str(answer.error)
    assert project.ran() == []


def test_a_failing_module_stops_only_what_depends_on_it_and_the_log_says_so(project):
    flow(
        project,
        f"""
        @vt.module
        def good():
            {project.mark("good")}
            return 1
        @vt.module
        def bad(x):
            {project.mark("bad")}
            return x / 0
        @vt.module
        def after(x): return x
        @vt.workflow
        def w():
            one = good()
            return {{"fine": after(one), "broken": after(bad(one))}}
        """,
    )
    for expected in (["bad", "good"], ["bad"]):
        fine, broken = resolve(
            project, value("fine", "filename=flows.py"), value("broken", "filename=flows.py")
        )
        assert fine.text == "1" and project.ran() == expected
        assert "the module bad (flows.py:16) raised ZeroDivisionError" in broken.error.message
        assert 'flows.py", line 10' in broken.error.detail

    assert vt.run(project / "flows.py", output="fine").value == 1
    last = project.json("log", "flows.py", "--runs")[-1]
    assert [module["state"] for module in last["modules"]] == [
        "cached",
        "cached",
        "failed",
        "skipped",
    ]
    assert "ZeroDivisionError" in last["modules"][2]["error"] and last["state"] == "error"
    assert "good: computed in" in project.vt("log", "flows.py", "--runs").stdout


def test_an_uncached_module_and_all_after_it_run_in_every_build(project):
    names = {"clock": "cache=False", "steady": "", "after": ""}
    modules = "".join(
        f"@vt.module({options})\ndef {name}(*xs):\n    {project.mark(name)}\n    return len(xs)\n"
        for name, options in names.items()
    )
    flow(project, f"{modules}@vt.workflow\ndef w():\n    return after(clock(), steady())")
    project.write("page.md", '<vistrail filename="flows.py" value="value"/>')
    project.vt("build", "page.md")
    project.ran()

    project.vt("build", "page.md")
    assert project.ran() == ["after", "clock"] and ">2<" in (project / "page.built.md").read_text()
    project.vt("status", "page.md")
    project.vt("build", "page.md", "--frozen")
    assert project.ran() == []


def test_ports_classes_subworkflows_and_plain_calls(project):
    flow(
        project,
        """
        from typing import NamedTuple
        class Range(NamedTuple):
            low: float
            high: float
        @vt.module
        def span(xs: list[float]) -> Range: return Range(min(xs), max(xs))
        class Scale(vt.Module):
            x: float
            factor: float = 2
            def compute(self) -> float: return self.x * self.factor
        class Shifted(Scale):
            shift: float
            def compute(self) -> float: return super().compute() + self.shift
        @vt.workflow
        def inner(xs):
            low, high = span(xs)
            return Shifted(x=high, shift=low)
        @vt.workflow
        def outer(top=5):
            return {"n": span([inner([1, top]), 3]).high, "top": top}
        PLAIN = span([1, 2]), Shifted(x=1, shift=1).compute()
        assert PLAIN == ((1, 2), 3) and outer(10)["n"] == 21
        assert vt.command("echo hello")().stdout.strip() == "hello"
        """,
    )

    assert (
        vt.run(project / "flows.py", workflow="outer", params={"top": 10}, output="n").value == 21
    )
    shown = project.json("show", "flows.py", "--workflow", "outer")
    assert [module["name"] for module in shown["modules"]][:4] == [
        "span",
        "Shifted",
        "List",
        "span",
    ]
    assert [0, "high", 1, "x"] in shown["connections"]


def test_what_one_module_reads_for_another_through_a_cache_is_tracked(project):
    flow(
        project,
        """
        import functools
        @functools.cache
        def gain(): return int(open("gain.txt").read())
        @vt.module
        def first(): return gain()
        @vt.module
        def second(): return gain() * 10
        @vt.workflow
        def w(): return {"a": first(), "b": second()}
        """,
    )
    for gain in "12":
        project.write("gain.txt", gain)

        assert texts(project, value("b", "filename=flows.py")) == [f"{gain}0"]


def test_a_program_is_a_module_and_its_executable_is_part_of_its_signature(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{project / 'bin'}:{os.environ['PATH']}")
    project.write("words; x.txt", "b\na\n")
    flow(
        project,
        """
        from pathlib import Path
        order = vt.command("order {source} {result}", outputs={"result": ".txt"})
        @vt.module
        def first(path: Path, n: int) -> str: return path.read_text().split()[n]
        @vt.workflow
        def w(n=0): return first(order("words; x.txt").result, n)
        """,
    )
    block = value("value", "filename=flows.py")
    assert "order, which is not installed" in failure(project, block).message

    for option, expected in (("", "a"), ("-r", "b")):
        project.write(
            "bin/order", f'#!/bin/sh\necho order >> "{project.log}"\nsort {option} "$1" > "$2"'
        ).chmod(0o755)
        assert (
            texts(project, block, value("value", "filename=flows.py, params={n=1}"))[0] == expected
        )
        assert project.ran() == ["order"]


def test_the_cache_has_a_budget_that_persistent_values_are_outside_of(project):
    project.write("vt-publish.toml", "[kernels]\nmodule_cache_mb = 0")

    def write(n):
        modules = "".join(
            f"@vt.module(persist={kept})\ndef {name}():\n    {project.mark(name)}\n    return 1\n"
            for name, kept in (("cheap", False), ("slow", True))
        )
        flow(
            project,
            f"{modules}@vt.module\ndef add(a, b, c): return a + b + c\n"
            f"@vt.workflow\ndef w(): return add(cheap(), slow(), {n})",
        )

    write(1)
    build(project, value("value", "filename=flows.py"))
    project.vt("clean")
    project.ran()
    write(2)

    assert texts(project, value("value", "filename=flows.py")) == ["4"] and project.ran() == [
        "cheap"
    ]


def test_stored_data_is_found_by_name_and_version_whatever_becomes_of_the_original(project):
    flow(
        project,
        """
        @vt.module
        def read(path): return path.name + path.read_text()
        @vt.workflow
        def maker(): return vt.keep(read(vt.stored("Raw")), "text")
        @vt.workflow
        def user(): return {"latest": vt.stored("text"), "first": read(vt.stored("Raw", 1))}
        """,
    )
    blocks = [value(name, "filename=flows.py, workflow=user") for name in ("latest", "first")]
    blocks.append(value("value", "filename=flows.py, workflow=maker"))
    assert "vt-publish data add" in failure(project, blocks[2]).remedy

    for number in "12":
        project.write("raw.txt", number)
        assert project.json("data", "add", "raw.txt", "--name", "Raw")[0]["version"] == int(number)
        (project / "raw.txt").unlink()
        assert texts(project, *blocks) == [f"raw.txt{number}", "raw.txt1", f"raw.txt{number}"]
        project.vt("clean")
    assert len(project.json("data", "list")) == 4


def test_drawings_show_the_graph_and_the_tree_and_run_no_module(tides, make_project):
    tides.vt("tag", "flows.py", "first <draft>")
    write_flows(tides, colour="red")
    blocks = [
        source(f"{TIDES}, showworkflow, format=svg"),
        source("filename=flows.py, showtree, format=svg"),
    ]

    graph, tree = (
        pictures(answer)[0].decode() for answer in build(tides, *blocks, formats=("png", "svg"))
    )

    assert (
        all(word in graph for word in (">load<", ">plot<", "colour = red"))
        and "first &lt;draft&gt;" in tree
    )
    assert tides.ran() == [] and {
        state for state, _ in status(tides, *blocks, formats=("svg",))
    } == {"fresh"}
    before = published(tides)
    commit(tides)
    other = clone(tides, make_project, "other")
    build(other, *blocks, formats=("png", "svg"))
    assert published(other) == before
    tides.vt("tag", "flows.py", "second")
    assert [state for state, _ in status(tides, *blocks, formats=("svg",))] == ["fresh", "stale"]
    assert (
        vt.run(tides / "flows.py", showworkflow=True).images[0].read_bytes().startswith(b"\x89PNG")
    )


def test_a_programs_file_as_an_output_is_its_content(project):
    Image.new("RGB", (3, 2)).save(project / "dot.png")
    project.write("words.txt", "b\na\n")
    flow(
        project,
        """
        order = vt.command("sort {source} -o {result}", outputs={"result": ".txt"})
        copy = vt.command("cp {source} {result}", outputs={"result": ".png"})
        @vt.workflow
        def w(): return {"text": order("words.txt").result, "dot": copy("dot.png").result}
        """,
    )

    text, dot = build(
        project, value("text", "filename=flows.py"), source("filename=flows.py, output=dot")
    )

    assert text.text == "a\nb\n" and pictures(dot) == [(project / "dot.png").read_bytes()]
