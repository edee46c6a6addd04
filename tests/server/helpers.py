"""Small workflows, and requests as the client sends them."""

import json
from pathlib import Path

from vt_publish.errors import Location
from vt_publish.references import make_reference
from vt_publish_client.remote.wire import Ask, Query

PICTURE = """
from IPython.display import HTML, display
from PIL import Image

size = 4
display(Image.new("RGB", (size, size), "{colour}"))
display(HTML("<script>document.cookie</script>"))
"""


def waiting_for(folder):
    """A script that notes its start in `folder`, and goes on when a file named go is there."""
    return f"""
        import os, time
        n = 0
        with open({str(folder / "started")!r}, "a") as log:
            log.write(f"{{n}} ")
        while not os.path.exists({str(folder / "go")!r}):
            time.sleep(0.02)
    """


def starts(folder):
    return (folder / "started").read_text().split() if (folder / "started").exists() else []


def query(*references, look=False):
    """Each reference is options, or (options, expression) for a value."""

    def ask(given):
        options, code = given if isinstance(given, tuple) else (given, "")
        place = {"origin": Location("paper.tex"), "folder": Path()}
        kind = "value" if code else "source"
        return Ask(reference=make_reference(options, kind=kind, code=code, **place))

    return Query(build="build", asks=tuple(map(ask, references)), look=look).to_json()


def replies(client, *references, **options):
    reply = client.post("/api/results", json=query(*references, **options))
    assert reply.ok, reply.text
    return json.loads(reply.text.strip().rpartition("\n")[2])["result"]["replies"]


def refusal(reply):
    """The status and the message."""
    assert 400 <= reply.status_code < 500, reply.text
    return reply.status_code, reply.json()["error"]["message"]


def value(result):
    return result["outputs"][-1]["scalar"]
