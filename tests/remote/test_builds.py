"""A result from a shared server is never silently stale, and a build can do without the server."""

import signal
import subprocess

from core.helpers import (
    build,
    cell,
    failure,
    pictures,
    published,
    source,
    status,
    texts,
    value,
)
from remote.helpers import PICTURE, SUM, new_name
from support import BIN, eventually


def test_changed_data_on_the_server_is_noticed_and_status_runs_nothing(reader, server):
    (server.archive / "n.txt").write_text("1")
    wfid = server.upload("n.py", f"{reader.mark('n')}\nn = int(open('archive/n.txt').read())")
    reader.write("page.md", f'<vistrail wfid="{wfid}" output="n"/>')
    command = ("build", "page.md", "-o", "out.md")
    reader.vt(*command)
    reader.vt("status", "page.md")
    assert reader.ran() == ["n"]

    (server.archive / "n.txt").write_text("2345")

    assert "n.txt changed" in reader.vt("status", "page.md", expect=1).stdout
    assert reader.ran() == []
    reader.vt(*command)
    assert "2345" in (reader / "out.md").read_text() and reader.ran() == ["n"]


def test_a_new_version_and_a_moved_tag_are_told_and_a_number_stays(reader, server):
    name = new_name()
    server.upload("v.py", "v = 10", name=name)
    reader.vt("tag", name, "final")
    blocks = [value("v", f"wfid={name}{which}") for which in ("", ", tag=final", ", version=1")]
    assert texts(reader, *blocks) == ["10"] * 3

    server.upload("v.py", "v = 20", name=name)
    assert [state for state, _ in status(reader, *blocks)] == ["stale", "fresh", "fresh"]
    reader.vt("tag", name, "final", "--move")
    latest, tagged, pinned = build(reader, *blocks)

    assert [latest.text, tagged.text, pinned.text] == ["20", "20", "10"]
    assert "moved on from version 1 to version 2" in latest.notices[0]
    assert 'tag "final"' in tagged.notices[0] and not pinned.notices
    assert not any(answer.notices for answer in build(reader, *blocks))


def test_without_the_server_stored_results_are_used_and_said_to_be_unchecked(
    reader, gate, server, monkeypatch
):
    wfid = server.upload("p.py", PICTURE, name=new_name())
    block = source(f"wfid={wfid}, show=both, buildalways")
    (first,) = build(reader, block)
    before = published(reader)
    assert b"".join(before.values()).count(b"127.0.0.1") == 1 and server.token not in str(before)

    gate.close()
    (stored,) = build(reader, block)

    assert stored.state == "unchecked" and "not rechecked" in stored.reasons[0]
    assert (pictures(stored), stored.link, stored.code) == (pictures(first), first.link, first.code)
    assert failure(reader, block, source(f"wfid={wfid}, version=1")).code == "unreachable"
    assert failure(reader, block, force=True).code == "unreachable"
    monkeypatch.setenv("VT_PUBLISH_SERVER", "http://localhost:1")
    assert failure(reader, block, frozen=True).code == "stale"
    monkeypatch.delenv("VT_PUBLISH_SERVER")
    assert build(reader, block)[0].link == first.link and published(reader) == before


def test_a_coauthor_without_a_token_gets_what_is_public_and_keeps_the_rest(
    reader, server, monkeypatch
):
    wfids = [
        server.upload("v.py", "v = 1", name=new_name(), public=on, outputs=["v"])
        for on in (True, False)
    ]
    blocks = [value("v", f"wfid={wfid}") for wfid in wfids]
    build(reader, *blocks)

    monkeypatch.delenv("VT_PUBLISH_TOKEN")

    assert [answer.state for answer in build(reader, *blocks)] == ["fresh", "unchecked"]
    monkeypatch.setenv("VT_PUBLISH_TOKEN", "revoked-long-ago")
    assert "login" in failure(reader, *blocks).remedy


def test_with_link_base_nothing_names_the_server(reader, server):
    reader.write("vt-publish.toml", 'link_base = "https://example.org/paper/"')

    (answer,) = build(reader, source(f"wfid={server.upload('p.py', PICTURE, name=new_name())}"))

    assert answer.link == f"https://example.org/paper/{answer.result.id}.html"
    assert b"127.0.0.1" not in b"".join(published(reader).values())


def test_hold_rerun_and_drawings_work_there_as_here(reader, server):
    name = new_name()
    server.upload("h.py", f"{reader.mark('h')}\nv = 1", name=name)
    held, tree = value("v", f"wfid={name}, hold, name=slow"), source(f"wfid={name}, showtree")
    assert pictures(build(reader, held, tree)[1]) and reader.ran() == ["h"]
    assert status(reader, held, tree) == [("fresh", "")] * 2

    server.upload("h.py", f"{reader.mark('h')}\nv = 2", name=name)
    (kept,) = build(reader, held)

    assert (kept.text, kept.state, reader.ran()) == ("1", "stale", [])
    assert "--rerun slow" in kept.warnings[0]
    assert texts(reader, held, rerun=["slow"]) == ["2"] and reader.ran() == ["h"]


def test_a_failure_there_is_reported_at_the_reference_without_the_servers_folder(reader, server):
    wfid = server.upload("bad.py", "x = 1\n1 / 0", name=new_name())

    error = failure(reader, source(f"wfid={wfid}"))

    assert error.location.file.endswith("paper.doc") and '"bad.py", line 2' in error.detail
    assert "ZeroDivisionError" in str(error) and str(server.store) not in str(error)
    assert failure(reader, source("wfid=987654")).location.file.endswith("paper.doc")


def test_what_anyone_may_have_typed_keeps_its_limits_there(reader, server):
    wfid = server.upload("u.py", "import os\npath = 'a.txt'", name=new_name())

    outside = value("path", f"wfid={wfid}, params={{path=../../server.sqlite}}")

    assert failure(reader, outside, trusted=False).code == "outside-project"
    assert failure(reader, value("os.environ", f"wfid={wfid}"), trusted=False)


def test_files_and_cells_run_on_the_server_with_only_the_inputs_that_they_name(
    reader, gate, server, monkeypatch
):
    reader.write("vt-publish.toml", 'run = "server"')
    for name, text in {"numbers.txt": "1 2", "extra.txt": "5", "private.txt": "no"}.items():
        reader.write(name, text)
    (reader / "key.txt").symlink_to(server.log)
    reader.write("sum.py", f"{SUM}unread = 'key.txt'")
    reader.write("helper.py", "def read(name): return open(name[::-1]).read()")
    blocks = [
        value("total", "filename=sum.py"),
        cell("import helper, os\nextra = helper.read('txt.artxe')", "inputs={extra.txt}"),
        value("extra"),
        value(f"os.getcwd().startswith({str(server.store)!r})"),
    ]

    assert texts(reader, *blocks) == ["3", "", "5", "True"]
    assert not [*server.store.rglob("private.txt"), *server.store.rglob("key.txt")]
    assert {state for state, _ in status(reader, *blocks)} == {"fresh"}

    reader.write("numbers.txt", "10 20")
    gate.requests()
    assert texts(reader, *blocks)[0] == "30"
    assert sum(line.startswith("PUT") for line in gate.requests()) == 1

    monkeypatch.setenv("VT_PUBLISH_TOKEN", server.new_token(new_name(), "run"))
    assert "publish" in str(failure(reader, *blocks))

    gate.close()
    assert {answer.state for answer in build(reader, *blocks)} == {"unchecked"}
    reader.write("numbers.txt", "7")
    assert "numbers.txt changed" in failure(reader, *blocks).message


def test_an_old_version_of_a_file_runs_on_the_server(reader):
    reader.write("vt-publish.toml", 'run = "server"')
    reader.write("v.py", "v = 1")
    reader.vt("tag", "v.py", "first")
    reader.write("v.py", "v = 2")

    blocks = value("v", "filename=v.py, tag=first"), value("v", "filename=v.py")

    assert texts(reader, *blocks) == ["1", "2"]


def _start(project, *arguments):
    command = [BIN / "vt-publish", *map(str, arguments)]
    options = {"cwd": project.root, "env": project.environment(), "text": True}
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)


def test_progress_comes_while_it_runs_and_an_interrupt_cancels_the_run(author, server):
    code = "import sys, time\nprint('working', file=sys.stderr, flush=True)\ntime.sleep(600)"
    wfid = server.upload("slow.py", code, name=new_name())
    with _start(author, "run", wfid) as process:
        assert process.stderr.readline() == "working\n"
        process.send_signal(signal.SIGINT)
        process.communicate()

    assert process.returncode == 130
    eventually(lambda: '"cancelled"' in server.http.get(f"/api/jobs?wfid={wfid}").text)


def test_watch_builds_again_when_the_server_has_a_new_version(author, server):
    name, out = new_name(), author / "out.md"
    server.upload("w.py", "w = 111", name=name)
    author.write("page.md", f'<vistrail wfid="{name}" output="w"/>')
    with _start(author, "watch", "page.md", "-o", "out.md") as process:
        try:
            eventually(out.exists)
            server.upload("w.py", "w = 'anew'", name=name)
            eventually(lambda: "anew" in out.read_text())
        finally:
            process.send_signal(signal.SIGINT)
