"""What a named session reports of one cell: its outputs as a notebook stores them, and its text."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vt_publish.errors import VtError
from vt_publish.kernels import bundles
from vt_publish.kernels.transcript import Message
from vt_publish.runtime.mime import IMAGE, TABLE

_NOTEBOOK_FIELDS = ("name", "text", "data", "metadata", "ename", "evalue", "traceback")


@dataclass(frozen=True, slots=True, kw_only=True)
class CellReport:
    state: str
    messages: list[Message] = field(default_factory=list)
    count: int | None = None
    error: VtError | None = None
    warnings: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        contents = [message["content"] for message in self.messages]
        visible = [content for content in contents if content.get("name") != "stderr"]
        texts = (item.get("text") or bundles.text_of(item.get("data", {})) for item in visible)
        return {
            "state": self.state,
            "outputs": [self._output(message) for message in self.messages],
            "execution_count": self.count,
            "error": self.error.to_json() if self.error else None,
            "text": "\n".join(text.removesuffix("\n") for text in texts if text),
            "tables": [item["data"][TABLE] for item in contents if TABLE in item.get("data", ())],
            "artifacts": [item["artifact"] for item in contents if "artifact" in item],
            "warnings": self.warnings,
        }

    def _output(self, message: Message) -> dict[str, Any]:
        content = message["content"]
        output = {name: content[name] for name in _NOTEBOOK_FIELDS if name in content}
        if "data" in output:
            output["data"] = {name: form for name, form in output["data"].items() if name != TABLE}
        if message["type"] == "execute_result":
            output["execution_count"] = self.count
        return {"output_type": message["type"], **output}


def embed_image(content: dict[str, Any]) -> None:
    """Put Jupyter's standard forms in the place of our own, which only names files."""
    data = content.get("data", {})
    if image := data.pop(IMAGE, None):
        if "png" in image["files"]:
            data["image/png"] = base64.b64encode(Path(image["files"]["png"]).read_bytes()).decode()
        if image.get("html"):
            data["text/html"] = image["html"]
        data["text/plain"] = "<Figure>"
