"""Version trees, pipelines edited from Python, packages and their upgrades."""

import json
import subprocess
import sys

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vt_publish as vt
from core.helpers import build, cell, clone, commit, failure, texts, value
from vt_publish.workflows.actions import changes, replay
from vt_publish.workflows.versions import History, Version

N = value("n", "filename=stats.py")
STEPS = "import vt_publish as vt\n@vt.module\ndef add(a: float, b: float) -> float: return a + b\n"


@pytest.fixture(autouse=True)
def forget_local_modules():
    yield
    sys.modules.pop("steps", None)


def test_every_save_is_a_version_and_going_back_makes_a_branch(project):
    ids = []
    for text in ("n = 1", "n = 2", "n = 1  # Back.", "n = 3"):
        project.write("stats.py", text)
        ids.append(project.json("show", "stats.py")["version"])
    project.vt("tag", "stats.py", "second try", "--version", ids[1][:5])
    project.vt("note", "stats.py", "Too high", "--tag", "second try")

    log = project.json("log", "stats.py")
    assert [(item["version"], item["parent"]) for item in log] == [
        (ids[0], None),
        (ids[1], ids[0]),
        (ids[3], ids[0]),
    ]
    assert (log[1]["tags"], log[1]["notes"], log[2]["latest"]) == (
        ["second try"],
        "Too high",
        True,
    ) and log[0]["date"]
    assert f"+-* {ids[1]}" in project.vt("log", "stats.py").stdout
    assert project.json("tags", "stats.py") == {"second try": ids[1]}
    assert project.vt("checkout", "stats.py", "--tag", "second try").stdout == "n = 2"
    assert (
        "--force"
        in project.vt(
            "checkout", "stats.py", "--version", ids[0], "-o", "stats.py", expect=1
        ).stderr
    )

    assert "--move" in project.vt("tag", "stats.py", "second try", expect=1).stderr
    assert (
        'Did you mean "second try"'
        in failure(project, value("n", "filename=stats.py, tag=secnd try")).remedy
    )
    project.vt("prune", "stats.py", "--version", ids[1])
    assert (
        len(project.json("log", "stats.py")) == 2
        and len(project.json("log", "stats.py", "--all")) == 3
    )
    assert texts(project, value("n", "filename=stats.py, tag=second try")) == ["2"]


def test_a_deleted_file_can_be_brought_back(project):
    project.write("stats.py", "n = 1")
    project.vt("log", "stats.py")
    (project / "stats.py").unlink()

    project.vt("checkout", "stats.py", "-o", "stats.py")

    assert (project / "stats.py").read_text() == "n = 1"


def test_a_documents_cells_have_a_history_too(project):
    project.write("paper.tex", "")
    for number in (1, 2):
        build(project, cell(f"a = {number}"), name="paper.tex")

    first, _ = project.json("log", "paper.tex")

    assert (
        project.vt("checkout", "paper.tex", "--version", first["version"]).stdout == "# %%\na = 1\n"
    )


def test_a_tag_travels_moves_and_keeps_its_run_and_inputs_from_clean(project, make_project):
    project.write("data.txt", "archived")
    project.write("stats.py", f"{project.mark('old')}\nn = open('data.txt').read()")
    digest = build(project, N)[0].result.files[0].sha256
    project.vt("tag", "stats.py", "sent")
    project.write("stats.py", "n = 'new'")
    build(project, N)
    project.vt("clean")
    project.ran()
    tagged = ("run", "stats.py", "--tag", "sent", "--output", "n")

    assert project.json(*tagged)["value"] == "archived" and project.ran() == []
    assert project.vt("artifact", digest).stdout == "archived"

    commit(project)
    other = clone(project, make_project, "other")
    assert other.json(*tagged)["value"] == "archived"
    other.vt("tag", "stats.py", "sent", "--move")
    build(other, N)
    commit(other)
    subprocess.run(["git", "-C", project.root, "pull", "-q", other.root, "main"], check=True)
    assert project.json(*tagged)["value"] == "new"


def test_a_pipeline_is_built_grouped_reused_and_run(project, make_project):
    project.write("steps.py", STEPS)
    sums = vt.history("sums", project=project.root)
    edit = sums.edit()
    first, second = edit.add("steps.py:add", b=1), edit.add("steps.py:add", b=10)
    edit.connect(edit.input("x", 100), first, "a")
    edit.connect(first, second, "a")
    edit.output("total", second)
    plain = edit.commit("Two sums", tag="plain")
    edit.group([first, second], "Both")
    edit.commit()

    outer = vt.history("outer", project=project.root).edit()
    inner = outer.add_subworkflow(sums, "plain")
    outer.set(inner, "x", 5)
    outer.output("total", inner, output="total")
    outer.commit()
    blocks = [
        value("total", text)
        for text in ("wfid=sums", "wfid=sums, tag=plain, params={x=0}", "wfid=outer")
    ]
    assert texts(project, *blocks) == ["111", "11", "16"]

    again = vt.history("sums", project=project.root).edit("plain")
    again.delete(first)
    again.commit()
    assert 'lacks its input "a"' in failure(project, blocks[0]).message
    again.connect(second, second, "a")
    again.commit()
    assert "form a cycle" in failure(project, blocks[0]).message
    again.set(second, "a", 1)
    again.disconnect(second, "a")
    again.commit()
    assert texts(project, *blocks)[0] == "11"
    assert [item["parent"] for item in project.json("log", "sums")].count(plain) == 2
    assert "<svg" in sums.draw()._repr_svg_() and "plain" in sums._repr_svg_()
    for mistake, words in [
        (lambda: again.add("steps.py:ad"), '"add"'),
        (lambda: again.set(second, "bb", 1), '"b"'),
        (lambda: again.connect(99, second, "a"), "no module 99"),
        (lambda: sums.edit("plane"), '"plain"'),
    ]:
        with pytest.raises(vt.VtError, match=words):
            mistake()

    commit(project)
    other = clone(project, make_project, "other")
    assert texts(other, *blocks, force=True) == ["11", "11", "16"]


def test_processes_that_add_versions_at_once_lose_none(project):
    code = "import sys, vt_publish as vt\nedit = vt.history('p').edit()\nfor n in range(20):\n"
    code += "    edit.add('String', value=f'{sys.argv[1]} {n}'); edit.commit()"

    writers = [
        subprocess.Popen([sys.executable, "-c", code, name], cwd=project.root) for name in "abc"
    ]

    assert [writer.wait() for writer in writers] == [0] * 3
    history = vt.history("p", project=project.root)
    assert len(history.versions()) == 60 and all(
        history.pipeline(node.id)["modules"] for node in history.versions()
    )


GAUGES = """\
import vt_publish as vt

class Depth:
    def __init__(self, text): self.metres = float(text.removesuffix(" m"))

def note(word): print(word, file=open({log!r}, "a"))

hooks = dict(start_up=lambda: note("up"), clean_up=lambda: note("down"))
package = vt.Package("org.example.gauges", "{version}", programs=["sh"], **hooks)
package.parameter_type(Depth, Depth)
package.result_type(Depth, lambda depth: depth.metres)

@package.module(name="{name}")
def deepen({port}: Depth) -> Depth:
    return Depth(str({port}.metres * 2))

@package.module
def same(x: int) -> int: return x
{rules}
"""


def install(project, **gauges):
    points = "[vt_publish.packages]\norg.example.gauges = gauges:package\n"
    points += "org.example.broken = broken:package\n"
    project.write("../site/gauges-1.dist-info/METADATA", "Name: gauges\nVersion: 1\n")
    project.write(
        "../site/gauges-1.dist-info/entry_points.txt",
        points + "org.example.needy = needy:package\n",
    )
    project.write("../site/gauges.py", GAUGES.format(log=str(project.log), **gauges))
    project.write("../site/broken.py", "import nonesuch")
    needs = "requires=['org.example.gauges'], libraries={'nonesuch': 'none-such'}"
    project.write(
        "../site/needy.py",
        f"import vt_publish as vt\npackage = vt.Package('org.example.needy', '1', {needs})\n"
        "package.module(lambda: 1, name='One')",
    )


def edit_elsewhere(project, name, code):
    """In a process of its own, which sees the packages as they are now."""
    start = f"import vt_publish as vt\nedit = vt.history({name!r}).edit()\n"
    return project.call(sys.executable, "-c", f"{start}{code}\nedit.commit()", expect=None)


def test_a_package_brings_modules_types_and_hooks_and_upgrades_old_pipelines(project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(project.root.with_name("site")), prepend=":")
    install(project, version="1.0", name="Deepen", port="level", rules="")
    code = "edit.output('depth', edit.add('org.example.gauges:Deepen', level='2 m'))\n"
    assert (
        edit_elsewhere(project, "p", code + "edit.add('org.example.gauges:same', x=1)").returncode
        == 0
    )
    block = value("depth", "wfid=p")
    assert texts(project, block) == ["4.0"] and project.ran() == ["down", "up"]
    (old,) = project.json("log", "p")

    rule = "package.upgrade('Deepen', end='2', to='Sink', inputs={'level': 'depth'},"
    rule += " parameters={'level': lambda t: '1' + t})"
    install(project, version="2.1", name="Sink", port="depth", rules=rule)
    assert len(project.json("log", "p")) == 1
    assert texts(project, block) == ["24.0"]

    kept, new = project.json("log", "p")
    assert (kept["version"], new["parent"], new["notes"]) == (
        old["version"],
        old["version"],
        "Upgrade",
    )
    modules = project.json("show", "p", "--version", new["version"])["modules"]
    assert [(item["name"], item["version"]) for item in modules[::2]] == [
        ("Sink", "2.1"),
        ("same", "2.1"),
    ]
    assert edit_elsewhere(project, "p", "edit.delete(2)").returncode == 0
    assert project.json("log", "p")[-1]["parent"] == new["version"]

    assert (
        "Install what provides nonesuch"
        in edit_elsewhere(project, "q", "edit.add('org.example.broken:A')").stderr
    )
    assert (
        "org.example.gauges"
        in edit_elsewhere(project, "q", "edit.add('org.example.gauge:A')").stderr
    )
    edit_elsewhere(project, "q", "edit.output('n', edit.add('org.example.needy:One'))")
    assert "pip install none-such" in failure(project, value("n", "wfid=q")).remedy


EDITS = st.lists(
    st.tuples(
        st.sampled_from(["add", "set", "connect", "delete", "group", "commit", "branch"]),
        *[st.integers(0, 99)] * 2,
    ),
    max_size=40,
)


def test_replaying_actions_gives_the_pipeline_that_was_committed(project):
    names = iter(range(10_000))

    @given(EDITS)
    def check(edits):
        name = f"p{next(names)}"
        history, committed = vt.history(name, project=project.root), {}
        edit = history.edit()
        for verb, a, b in edits:
            lists = [item["id"] for item in edit.pipeline["modules"] if item["name"] == "List"]
            one, other = (lists[n % len(lists)] for n in (a, b)) if lists else (None, None)
            if verb == "add" or not lists:
                edit.add("List")
            elif verb == "set":
                edit.set(one, str(b % 3), [a, f"{a}", f" = /{b}"][b % 3])
            elif verb == "connect":
                edit.connect(one, other, str(a % 3))
            elif verb == "delete":
                edit.delete(one)
            elif verb == "group":
                edit.group({one, other, edit.pipeline["modules"][-1]["id"]})
            elif verb == "commit" or not committed:
                committed[edit.commit()] = edit.pipeline
            else:
                edit = history.edit(list(committed)[a % len(committed)])
        reopened = vt.history(name, project=project.root)
        for version, pipeline in committed.items():
            assert in_order(reopened.pipeline(version)) == in_order(pipeline)

    check()


def in_order(item):
    if isinstance(item, dict):
        sets = ("modules", "connections", "functions")
        return {
            key: sorted(map(in_order, part), key=repr) if key in sets else in_order(part)
            for key, part in sorted(item.items())
        }
    return item


@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.text("xy\n") | st.integers())))
def test_replaying_changes_gives_any_text_or_object(states):
    actions, previous = [], {}
    for state in states:
        actions += json.loads(json.dumps(changes(previous, state)))
        previous = state

        assert replay(actions) == state


def test_a_deep_history_needs_no_recursion_and_stores_only_changes():
    history, lines, parent, before = (
        History(workflow="a.py"),
        [f"line {n}" for n in range(50)],
        None,
        {},
    )
    for number in range(3000):
        lines[number % 50] = f"changed {number}"
        version = Version(workflow="a.py", id=str(number), files={"a.py": "\n".join(lines)})
        parent, before = history.add(version, parent, before).id, version.objects()

    assert history.version("2999") == version
    assert len(json.dumps(history.nodes["2999"].actions)) < 80


def test_an_edit_after_checking_out_over_the_source_makes_a_branch(project):
    project.write("a.py", "x = 1")
    old = project.json("tag", "a.py", "old")["version"]
    project.write("a.py", "x = 2")
    assert "stays in view" in project.vt("prune", "a.py").stdout

    project.vt("checkout", "a.py", "--tag", "old", "-o", "a.py", "--force")
    project.write("a.py", "x = 3")

    assert [item["parent"] for item in project.json("log", "a.py")] == [None, old]


def test_an_edit_sees_a_module_that_was_written_after_the_last_one(make_project, monkeypatch):
    code = "import vt_publish as vt\n@vt.module\ndef {}() -> int:\n    return 1\n"
    one, other = make_project("one"), make_project("other")
    for project, name in ((one, "first"), (one, "the_second"), (other, "third")):
        project.write("parts.py", code.format(name))
        monkeypatch.chdir(project.root)
        edit = vt.history("pipeline").edit()

        edit.add(f"parts.py:{name}")

        assert [module["name"] for module in edit.pipeline["modules"]] == [name]


def test_checking_out_over_a_source_loses_neither_comments_nor_encoding(project):
    def script(word, more=""):
        return f"# coding: latin-1\r\nword = '{word}'{more}\r\n".encode("latin-1")

    project.write("a.py", script("Köln"))
    project.vt("tag", "a.py", "old")
    project.write("a.py", script("Zürich"))
    project.vt("tag", "a.py", "new")
    project.vt("checkout", "a.py", "--tag", "old", "-o", "a.py", "--force")
    assert (project / "a.py").read_bytes() == script("Köln")
    assert not list(project.root.glob("*.bak"))

    project.write("a.py", commented := script("Köln", "  # A thought."))
    project.vt("checkout", "a.py", "--tag", "new", "-o", ".", "--force")

    assert [path.read_bytes() for path in project.root.glob("*.bak")] == [commented]


def test_an_old_version_runs_in_the_encoding_that_its_modules_declare(project):
    project.write("helper.py", "# coding: latin-1\nword = 'Köln'\n".encode("latin-1"))
    project.write("a.py", "from helper import word")
    project.vt("tag", "a.py", "old")
    project.write("helper.py", "word = 'Bonn'")

    assert project.json("run", "a.py", "--tag", "old", "--output", "word")["value"] == "Köln"


def test_checking_out_over_a_notebook_keeps_its_prose(project):
    def cells():
        return [item.source for item in nbformat.read(project / "a.ipynb", 4).cells]

    prose, code = nbformat.v4.new_markdown_cell("Why."), nbformat.v4.new_code_cell("x = 1")
    nbformat.write(nbformat.v4.new_notebook(cells=[prose, code]), project / "a.ipynb")
    project.vt("tag", "a.ipynb", "old")
    project.edit("a.ipynb", "x = 1", "x = 2")

    project.vt("checkout", "a.ipynb", "--tag", "old", "-o", "a.ipynb", "--force")

    assert cells() == ["Why.", "x = 1"]
