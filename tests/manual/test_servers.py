"""The pages on shared servers work as printed, with a real one in the place of theirs."""

import json
import re

import pytest

from manual.following import SCRIPT, follow, typeset, write
from manual.pages import blocks, transcript
from server.serving import Server
from support import need

# Each name in JSON, with its value if that depends on neither chance nor timing.
MEMBER = re.compile(r'("\w+"): (\d+|"(?!queued|running)[a-z. ]+\d?")?')


@pytest.fixture(scope="module")
def server(reader, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served")) as running:
        running.serve(reader)
        yield running


def aimed_at(server, wfid, block):
    block = block.replace("https://vt.example.org", server.url).replace("119", str(wfid))
    assert "example.org" not in block
    return block


def test_sharing(reader, server, folder):
    wfid = len(server.manage("workflows")) + 1
    commands, settings, body = (aimed_at(server, wfid, b) for b in blocks("sharing.md", "Do it"))
    reader.vt("note", "tides.py", "The first version", cwd=folder)
    write(folder, {"tides.py": SCRIPT + "plt.grid()\n"})

    follow(reader, folder, "\n".join(f"$ {command}" for command, _ in transcript(commands)))
    reader.write("vt-publish.toml", settings)
    text, figures = typeset(reader, folder, body)

    assert "The mean is 0.83 m" in text and figures == 2


def test_calling_a_server_over_http(reader, server, folder):
    need("bash", "curl")
    write(folder, {"gauges.py": blocks("sweeps.md", "Do it", "python")[0]})
    session = aimed_at(server, len(server.manage("workflows")) + 1, "".join(blocks("http.md")))
    (function, _), *commands = transcript(session)
    real_ids = {}

    for command, printed in commands:
        typed = re.sub("[0-9a-f]{16}", lambda found: real_ids[found[0]], command)
        lines = reader.call("bash", "-c", f"{function}\n{typed}", cwd=folder).stdout.splitlines()
        shown, replies = " ".join(printed), json.dumps([json.loads(x) for x in lines if x])
        for name in ("id", "result"):
            named = (re.findall(f'"{name}": "([0-9a-f]{{16}})"', text) for text in (shown, replies))
            real_ids.update(zip(*named, strict=False))
        assert set(MEMBER.findall(shown)) <= set(MEMBER.findall(replies)), replies

    assert (folder / "tides.png").read_bytes().startswith(b"\x89PNG")
