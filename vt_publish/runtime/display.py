"""Where a step's output goes: files in its artifact folder, which the server reads as they grow.

Printed text is caught at the descriptors, so native code and child processes are heard too, and
no amount of it passes through anyone's memory. Rich output goes to `events` as Jupyter messages,
each with the length that the printed text had reached.
"""

from __future__ import annotations

import base64
import contextlib
import json
import os
import sys
from typing import Any

from IPython.core.getipython import get_ipython

from . import unheard

folder = ""
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)


def shell() -> Any:
    return get_ipython()


def install() -> None:
    options: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "closefd": False}
    sys.stdout = open(1, "w", buffering=1, **options)  # noqa: SIM115
    sys.stderr = open(2, "w", buffering=1, **options)  # noqa: SIM115
    shell().display_pub.publish = publish
    shell().display_pub.clear_output = lambda wait=False: emit("clear_output", {"wait": wait})


def begin(artifacts: str) -> None:
    global folder
    flush()
    folder = artifacts
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        opened = unheard.opener(os.path.join(folder, name), _APPEND)
        os.dup2(opened, descriptor)
        os.close(opened)


def flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__):
        with contextlib.suppress(Exception):
            stream.flush()  # type: ignore[union-attr]


def emit(kind: str, content: dict[str, Any]) -> None:
    flush()
    sizes = {"stdout": os.fstat(1).st_size, "stderr": os.fstat(2).st_size}
    line = json.dumps({"type": kind, "content": content, "at": sizes}, default=_plain)
    with open(os.path.join(folder, "events"), "ab", opener=unheard.opener) as events:
        events.write(line.encode() + b"\n")


def publish(
    data: dict[str, Any],
    metadata: dict[str, Any] | None = None,
    source: Any = None,
    *,
    transient: dict[str, Any] | None = None,
    update: bool = False,
    **_: Any,
) -> None:
    content = {"data": data, "metadata": metadata or {}, "transient": transient or {}}
    emit("update_display_data" if update else "display_data", content)


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.tolist() if hasattr(value, "tolist") else str(value)
