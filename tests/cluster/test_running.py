"""Results from workers are those that the server would have made, and stay as true."""

import hashlib
import os
import random

import pytest

from cluster.farm import error_of, logged
from server.helpers import replies, value
from support import eventually


def sent(server):
    return sum(line["sent"] for line in logged(server, "ran"))


def test_a_result_is_made_once_and_again_when_the_servers_data_changes(server, farm):
    (server.archive / "tides.txt").write_text("1 2")
    code = f"""
        from IPython.display import display
        from PIL import Image
        {farm.mark()}
        total = sum(map(int, open("archive/tides.txt").read().split()))
        display(Image.new("RGB", (total, total)))
    """
    wfid = server.upload("tides.py", code)

    first = server.http.run(wfid)
    assert first["inputs"] == [
        {"path": "archive/tides.txt", "sha256": hashlib.sha256(b"1 2").hexdigest()}
    ]
    assert server.http.get(first["images"][0]["png"]).content.startswith(b"\x89PNG")
    assert len(farm.ran()) == 1

    os.utime(server.archive / "tides.txt")
    assert server.http.run(wfid)["result"] == first["result"]
    assert value(server.http.run(wfid, output="total")) == 3
    assert farm.ran() == []

    (server.archive / "tides.txt").write_text("3 4")
    assert value(server.http.run(wfid, output="total")) == 7
    assert len(farm.ran()) == 1


def test_workers_see_neither_the_servers_disk_nor_anyones_secrets(server, farm):
    if not farm.hiding:
        pytest.skip("needs mount namespaces")
    seen = " ".join(os.listdir(f"/proc/{farm.workers['ann'].pid}/root{server.archive.parent}"))
    wfid = server.upload("secrets.py", "import os\nprint(dict(os.environ))")

    printed = server.http.run(wfid)["outputs"][0]["text"]

    assert seen == "" and "'LAB': 'tides'" in printed
    assert not any(secret in printed for secret in (server.token, "hunter2", "swordfish"))


def test_only_the_files_that_code_touches_are_sent_and_none_twice(server, farm):
    content = random.Random(1).randbytes(5_000_000)
    (server.archive / "big").mkdir()
    (server.archive / "big/used.bin").write_bytes(content)
    (server.archive / "big/unused.bin").write_bytes(content[::-1])
    code = f"""
        import subprocess
        name = "used.bin"
        n = 0
        {farm.mark()}
        mark = subprocess.check_output(["sha256sum", "archive/big/" + name], text=True)[:64]
    """
    wfid, before = server.upload("big.py", code), sent(server)

    def run(**params):
        return value(server.http.run(wfid, output="mark", params=params))

    assert run() == hashlib.sha256(content).hexdigest()
    os.utime(server.archive / "big/used.bin")
    assert run(n=1) == run()
    (server.archive / "big/copy.bin").write_bytes(content)
    assert run(name="copy.bin") == run()

    workers = {worker for _, worker, _ in farm.ran()}
    assert (sent(server) - before) // len(content) == len(workers)


def test_folders_links_and_times_are_as_on_the_server(server, tmp_path):
    folder = server.archive / "tree"
    (folder / "empty").mkdir(parents=True)
    (folder / "a é.txt").write_text("a")
    os.utime(folder / "a é.txt", (1000, 1000))
    (server.archive.parent / "far.txt").write_text("far")
    (folder / "link.txt").symlink_to(server.archive.parent / "far.txt")
    (folder / "loop").symlink_to("loop")
    (folder / "up").symlink_to("..")
    code = """
        import os, pathlib
        tree = pathlib.Path("archive/tree")
        texts = [path.resolve().read_text() for path in sorted(tree.glob("*.txt"))]
        seen = repr((sorted(os.listdir(tree)), texts, os.path.getmtime(tree / "a é.txt")))
    """
    wfid = server.upload("tree.py", code)

    def seen():
        return eval(value(server.http.run(wfid, output="seen")))

    assert seen() == (["a é.txt", "empty", "link.txt", "loop", "up"], ["a", "far"], 1000)
    assert server.http.start(wfid, output="seen").status_code == 200
    (folder / "empty").rmdir()
    (folder / "empty").write_text("")
    (folder / "link.txt").unlink()
    (folder / "link.txt").symlink_to("a é.txt")
    (folder / "up").unlink()
    assert seen() == (["a é.txt", "empty", "link.txt", "loop"], ["a", "a"], 1000)


@pytest.mark.parametrize(
    "use",
    ["open(path).read()", "open(path).read() if os.path.exists(path) else 'a default'"],
    ids=["read", "probed"],
)
@pytest.mark.parametrize("folder", [".", "archive"])
def test_a_path_that_only_the_server_has_is_an_error_and_no_other_result(server, farm, folder, use):
    if not farm.hiding:
        pytest.skip("needs mount namespaces")
    path = server.archive.parent / folder / "calibration.txt"
    path.write_text("5")
    wfid = server.upload("outside.py", f"import os\npath = {str(path)!r}\ntext = {use}")

    error = error_of(server, wfid, output="text")

    assert error["code"] == "not-on-worker" and "calibration.txt" in error["message"]


def test_a_file_that_cannot_be_sent_is_an_error_even_if_the_code_carries_on(server):
    os.mkfifo(server.archive / "pipe")
    code = "try:\n    text = open('archive/pipe').read()\nexcept OSError:\n    text = 'a default'"

    error = error_of(server, server.upload("pipe.py", code), output="text")

    assert error["message"].startswith("archive/pipe cannot be sent to the worker")


def test_the_record_shows_the_workers_packages_and_an_upgrade_there_is_noticed(server, farm):
    wfid = server.upload("gauged.py", f"import gauge\n{farm.mark()}\nv = gauge.version")

    assert server.http.run(wfid, output="v")["packages"]["gauge"] == "1.0"
    assert server.http.start(wfid, output="v").status_code == 200
    farm.install("2.25")

    eventually(lambda: value(server.http.run(wfid, output="v")) == "2.25")
    assert server.http.run(wfid, output="v")["packages"]["gauge"] == "2.25"
    assert len(farm.ran()) == 2


def test_an_error_names_the_authors_line_and_no_folder_of_the_worker(server, farm):
    error = error_of(server, server.upload("wrong.py", "x = 1\nopen('nowhere.csv')"))

    assert "nowhere.csv" in error["message"] and '"wrong.py", line 2' in error["detail"]
    assert str(farm.folder) not in str(error)


def test_the_points_of_a_sweep_spread_over_the_workers(server, farm):
    wfid = server.upload("square.py", f"n = 0\n{farm.mark('n')}\nsquare = n * n")

    found = replies(server.http, *((f"wfid={wfid}, params={{n={n}}}", "square") for n in range(6)))

    assert [value(item["entry"]["result"]) for item in found] == [0, 1, 4, 9, 16, 25]
    ran = farm.ran()
    assert sorted(n for n, _, _ in ran) == list("012345")
    assert {worker for _, worker, _ in ran} == {"ann", "bob"}


@pytest.mark.parametrize(("base", "workers"), [("100", 2), ("random.randrange(10**9)", 1)])
def test_a_workflows_variants_spread_unless_they_share_a_random_sample(server, farm, base, workers):
    code = f"""
        import random
        import vt_publish as vt

        @vt.module
        def base() -> int:
            return {base}

        @vt.module
        def add(start: int, n: int) -> int:
            {farm.mark("n")}
            return start + n

        @vt.workflow
        def sums(n: int = 0):
            return {{"total": add(base(), n)}}
    """
    wfid = server.upload(f"sums{workers}.py", code)

    found = replies(server.http, *((f"wfid={wfid}, params={{n={n}}}", "total") for n in range(5)))

    totals = [value(item["entry"]["result"]) for item in found]
    assert [total - totals[0] for total in totals] == [0, 1, 2, 3, 4]
    ran = farm.ran()
    assert len(ran) == 5 and len({worker for _, worker, _ in ran}) == workers
    assert "add" in server.http.get(f"/api/workflows/{wfid}/graph.svg").text
