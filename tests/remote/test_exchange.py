"""`add` and `pull`: versions travel both ways, numbers keep their meaning, and nothing is lost."""

import copy
import json
import shutil

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vt_publish as vt
from remote.helpers import SUM, add
from support import shared
from vt_publish.sources import vistrails
from vt_publish.workflows.versions import History, Version, version_id
from vt_publish_client.remote.exchange import merge
from vt_publish_client.remote.spelled import spelled_paths


@pytest.fixture
def colleague(make_project, server):
    return server.serve(make_project("colleague"))


def test_add_lists_what_it_sends_and_data_goes_only_when_asked(author, server):
    author.write("sum.py", f"import helper\n{SUM}# open('old.txt')\n")
    for name, text in {"helper.py": "x = 1", "numbers.txt": "1 2", "old.txt": "stays"}.items():
        author.write(name, text)

    done = author.vt("add", "sum.py", "--server", server.url, "--name", "summing")
    wfid = int(done.stdout)

    assert "helper.py" in done.stderr and "numbers.txt" not in done.stderr
    assert "FileNotFoundError" in author.vt("run", wfid, expect=1).stderr
    opening = ("--public", "--open", "scale=1..5", "--open-output", "total")
    done = author.vt("add", "sum.py", "--with-data", *opening)
    assert int(done.stdout) == wfid and "numbers.txt" in done.stderr
    assert not list(server.store.rglob("old.txt"))

    del author.env["VT_PUBLISH_TOKEN"]
    result = author.json("run", "summing", "--output", "total", "--param", "scale=2")
    assert (result["value"], result["wfid"], result["version"]) == (6, wfid, 1)
    author.vt("run", wfid, "--param", "scale=6", expect=1)


def test_colleagues_exchange_versions_tags_and_notes_and_unsent_work_is_kept(author, colleague):
    author.write("lib/v.py", b"v = 1\r\n")
    author.vt("note", "lib/v.py", "The first")
    wfid = add(author, "lib/v.py")
    colleague.vt("pull", wfid)
    colleague.write("lib/v.py", "v = 2\n")
    colleague.vt("tag", "lib/v.py", "theirs")
    sent = colleague.json("add", "lib/v.py", "--server")
    assert (sent["wfid"], sent["version"]) == (wfid, 2)

    again = author.json("add", "lib/v.py", "--server")
    assert (again["version"], again["latest"]) == (1, 2)
    author.write("lib/v.py", "v = 1  # Only a comment, but mine.\n")
    assert author.json("pull", "lib/v.py")["written"] == []
    assert "mine" in (author / "lib/v.py").read_text()
    assert [item["tags"] for item in author.json("log", "lib/v.py")] == [[], ["theirs"]]

    author.write("lib/v.py", b"v = 1\r\n")
    author.vt("pull", "lib/v.py")
    assert (author / "lib/v.py").read_bytes() == b"v = 2\r\n"

    colleague.vt("note", wfid, "Corrected", "--version", "1")
    author.write("lib/v.py", "v = 3\n")
    assert author.json("add", "lib/v.py", "--server")["version"] == 3
    log = author.json("log", wfid)
    assert [(item["version"], item["notes"]) for item in log] == [
        (1, "Corrected"),
        (2, ""),
        (3, ""),
    ]
    assert author.json("list", wfid, "--tag", "theirs")["params"] == {"v": "2"}
    assert author.json("show", wfid)["tags"] == {"theirs": 2}


def test_a_tag_that_was_removed_there_stays_so_and_a_new_one_goes_even_after_a_pull(author, server):
    author.write("count.py", "n = 1\n")
    author.json("tag", "count.py", "old")
    wfid = add(author, "count.py")
    server.http.delete(f"/api/workflows/{wfid}/tags/old")
    author.json("tag", "count.py", "new")
    author.json("pull", "count.py")

    (warning,) = author.json("add", "count.py", "--server")["warnings"]

    assert "old" in warning
    assert [*server.http.get(f"/api/workflows/{wfid}/history").json()["history"]["tags"]] == ["new"]


def test_an_author_is_told_when_their_version_passes_over_a_colleagues(author, server):
    author.write("race.py", "n = 1\n")
    wfid = add(author, "race.py")
    server.http.post(f"/api/workflows/{wfid}/versions", json={"files": {"race.py": "n = 2\n"}})
    author.write("race.py", "n = 3\n")

    (warning,) = author.json("add", "race.py", "--server")["warnings"]

    assert "version 2 by admin" in warning and "pull" in warning


def test_the_mirrors_that_earlier_versions_need_go_with_the_data(author):
    mirrors = {name: f"http://example.org/{name}.csv" for name in ("old", "unused")}
    lines = (f'"{address}" = "copies/{name}"' for name, address in mirrors.items())
    author.write("vt-publish.toml", "\n".join(["[mirrors]", *lines]))
    for name in mirrors:
        author.write(f"copies/{name}", name)
    author.write("fetching.py", f"address = {mirrors['old']!r}\n")
    author.json("tag", "fetching.py", "first")
    author.write("fetching.py", "address = None\n")

    sent = author.json("add", "fetching.py", "--server", "--with-data")["sent"]

    assert sent == ["fetching.py", "copies/old"]


def test_list_and_log_tell_what_a_shared_workflow_offers_and_when_it_ran(author, server):
    wfid = server.upload("offers.py", "n = 1\ntwice = 2 * n")
    assert author.json("list", wfid)["fresh"] is False

    server.http.run(wfid)

    assert author.json("list", wfid)["values"] == ["n", "twice"]
    (run,) = author.json("log", wfid, "--runs")
    assert (run["version"], run["state"]) == (1, "complete")


def test_a_pulled_notebook_keeps_its_prose_and_the_outputs_of_unchanged_cells(author, colleague):
    shown = nbformat.v4.new_output("stream", text="1\n")
    cells = [
        nbformat.v4.new_markdown_cell("Our method"),
        nbformat.v4.new_code_cell("print(1)", outputs=[shown]),
        nbformat.v4.new_code_cell("b = 2"),
    ]
    author.write("n.ipynb", nbformat.writes(nbformat.v4.new_notebook(cells=cells)))
    colleague.vt("pull", add(author, "n.ipynb"))
    colleague.edit("n.ipynb", "b = 2", "b = 3")
    colleague.vt("add", "n.ipynb", "--server")

    author.vt("pull", "n.ipynb")

    notebook = nbformat.read(author / "n.ipynb", 4)
    assert [item.source for item in notebook.cells] == ["Our method", "print(1)", "b = 3"]
    assert notebook.cells[1].outputs == [shown]


def test_a_python_workflow_runs_there_and_shows_its_graph(author):
    code = "import vt_publish as vt\n@vt.module\ndef twice(n: int) -> int: return 2 * n\n"
    author.write("f.py", f"{code}@vt.workflow\ndef main(n: int = 2): return {{'out': twice(n)}}\n")
    wfid = add(author, "f.py")

    assert author.json("run", wfid, "--output", "out", "--param", "n=4")["value"] == 8
    assert "twice" in [item["name"] for item in author.json("show", wfid)["modules"]]


def _draw_on(path, user):
    """Add the next version to a vistrail, as another program would."""
    history = vistrails.read(path.read_bytes(), path.name)
    pipeline = copy.deepcopy(history.version(history.head).pipeline)
    pipeline["modules"][0]["label"] = user
    node = history.add(Version(workflow=path.name, id="f" * 12, pipeline=pipeline), history.head)
    node.user, node.date = user, "2024-01-01T00:00:00"
    history.hand_out_numbers()
    path.write_bytes(vistrails.write_bundle(history))
    return node.number


def test_two_versions_with_one_number_in_two_copies_of_a_vistrail_both_survive(author, colleague):
    for project in (author, colleague):
        shutil.copy(shared("vistrails") / "files/api_simplemath.vt", project / "math.vt")
    number = _draw_on(author / "math.vt", "ada")
    assert _draw_on(colleague / "math.vt", "bob") == number

    first = author.json("add", "math.vt", "--server")
    second = colleague.json("add", "math.vt", "--server")
    colleague.vt("pull", "math.vt")

    def users(source):
        return {item["version"]: item["user"] for item in colleague.json("log", source, "--all")}

    assert (first["wfid"], first["version"]) == (second["wfid"], number)
    assert [users(first["wfid"])[number + step] for step in (0, 1)] == ["ada", "bob"]
    assert [users("math.vt")[number + step] for step in (0, 1)] == ["bob", "ada"]
    assert colleague.json("add", "math.vt", "--server")["added"] == 0
    author.vt("tag", first["wfid"], "ada's", "--version", number)
    assert colleague.json("pull", "math.vt")["written"] == []
    assert colleague.json("tags", "math.vt")["ada's"] == number + 1


def test_a_stored_pipeline_is_added_run_and_pulled(author, colleague, server, monkeypatch):
    for name, setting in author.env.items():
        monkeypatch.setenv(name, setting)
    original = vt.history(shared("vistrails") / "files/primes.vt", project=colleague.root)
    vt.history("prime", project=author.root).commit(original.pipeline(61), None, "")

    wfid = add(author, "prime")

    assert vt.run(wfid, project=author.root).stdout == "True\n"
    vt.history(wfid, project=author.root).tag("good")
    colleague.vt("pull", wfid)
    assert list(colleague.json("tags", "prime")) == ["good"]


def test_pull_writes_no_file_that_is_not_a_source_in_the_project(reader, gate, server):
    wfid = server.upload("plain.py", "x = 1")
    for name in ("../plain.py", ".github/plain.py", "latexmkrc"):
        gate.alter = lambda path, content, name=name: content.replace(b"plain.py", name.encode())
        reader.vt("pull", wfid, expect=1)
        assert not (reader / name).exists()


_EDITS = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 5), st.booleans()), max_size=12)


@given(_EDITS)
def test_merging_keeps_every_version_and_every_number(edits):
    """Two authors make the same versions in other orders, each with comments of their own."""
    server, *authors = (History(workflow=name) for name in ("a.py", "a.py", "b.py"))
    numbers = {}
    for who, n, sends in edits:
        own = authors[who]
        text = f"# {who}\n" * (who + 1) + f"x = {n}\n"
        name = version_id([str(n)], {})
        own.add(Version(workflow=own.workflow, id=name, files={own.workflow: text}), own.head)
        own.head = name
        if sends:
            merge(server, History.from_json(json.loads(json.dumps(own.to_json()))))
            server.hand_out_numbers()
            assert own.nodes.keys() <= server.nodes.keys()
            numbers.setdefault(server.nodes[name].number, n)
        for number, expected in numbers.items():
            assert (
                server.version(server.find(str(number))).files["a.py"].endswith(f"= {expected}\n")
            )


@pytest.mark.parametrize(
    ("code", "path"),
    [
        ('D = Path(__file__).parent / "data"\nopen(D / "a.csv")', "data/a.csv"),
        ('open(os.path.join("data", "raw", "a.csv"))', "data/raw/a.csv"),
        ('open(f"raw/{year}.csv")', "raw/*.csv"),
        ('Path("raw").glob("*.nc")', "raw/*.nc"),
        ('d <- read.csv("a.csv") %>% head', "a.csv"),
    ],
)
def test_the_paths_that_code_spells_out_are_found(code, path):
    assert path in spelled_paths(code)
