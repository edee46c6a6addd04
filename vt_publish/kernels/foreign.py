"""Steps in a kernel that does not have our runtime, such as R's.

Its messages are written to the artifact folder just as the runtime would write them, so that
everything after this point is the same for every kernel.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vt_publish.kernels.bundles import read_scalar
from vt_publish.kernels.kernel import Kernel
from vt_publish.kernels.transcript import Transcript, clean

# Values are run as cells, since few kernels implement `user_expressions`.
_PRINT_VALUE = {"r": "cat(format(local({{ {} }}), digits = 15))"}
_KEPT = ("display_data", "update_display_data", "execute_result", "clear_output")


def run(kernel: Kernel, folder: Path, tick: Callable[[], None]) -> None:
    request = json.loads((folder / "request.json").read_bytes())
    report: dict[str, Any] = {"error": None, "warnings": []}
    transcript = Transcript(folder)
    is_value = request["kind"] in ("value", "lookup")
    texts: list[str] = []

    def heard(kind: str, content: dict[str, Any]) -> None:
        if kind == "error":
            lines = [clean(line) for line in content["traceback"]]
            error = {
                "ename": content["ename"],
                "evalue": content["evalue"].strip(),
                "traceback": lines,
            }
            if request["may_raise"]:
                transcript.append(kind, error)
            else:
                report["error"] = error
        elif kind == "input_request":
            report["warnings"].append("the code asked for input, and got an empty reply")
        elif is_value and kind == "stream":
            texts.append(content["text"] * (content["name"] == "stdout"))
        elif is_value and kind in _KEPT:
            texts.append(content.get("data", {}).get("text/plain", ""))
        elif kind == "stream" or kind in _KEPT:
            transcript.append(kind, content)

    code = (
        _PRINT_VALUE.get(kernel.language, "{}").format(request["code"])
        if is_value
        else request["code"]
    )
    with kernel.lock:
        reply = kernel.execute(code, heard, tick)
    if reply["status"] != "ok" and not request["may_raise"] and not report["error"]:
        report["error"] = {"ename": reply["status"], "evalue": "", "traceback": []}
    if is_value:
        report["value"] = {"value": _value("".join(texts).strip())}
    (folder / "report.json").write_text(json.dumps(report), encoding="utf-8")


def _value(text: str) -> dict[str, Any]:
    if re.fullmatch(r'"[^"\\]*"', text):
        return {"kind": "value", "scalar": text[1:-1], "text": text[1:-1]}
    return {"kind": "value", "scalar": read_scalar(text), "text": text}
