"""A step's output, read from the files in its artifact folder: see `runtime.display`.

However much was printed, only its tail is ever in memory.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

STREAMS = ("stdout", "stderr")

_LIVE_LIMIT = 1 << 14  # Bytes passed on for one stream at one look.
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)?|[@-_])")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_CONTINUATION = bytes(range(0x80, 0xC0))

Message = dict[str, Any]  # {"type": ..., "content": ...}, as in Jupyter's protocol.
Displays = dict[str, list[dict[str, Any]]]  # The contents that bear each display id.


def clean(text: str) -> str:
    """Text as a terminal would leave it, without control codes."""
    text = _ESCAPES.sub("", text)
    if "\r" in text:
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    if "\b" in text:
        kept: list[str] = []
        for char in text:
            kept[-1:] = [] if char == "\b" else [*kept[-1:], char]
        text = "".join(kept)
    return _CONTROLS.sub("", text)


def notice(omitted: int, total: int, artifact: str) -> str:
    command = f"vt-publish artifact {artifact[:12]}"
    return f"[{omitted:,} of {total:,} bytes left out; see all with: {command}]\n"


def decode_tail(data: bytes) -> str:
    """Bytes that may start in the middle of a character."""
    return data.lstrip(_CONTINUATION).decode(errors="replace")


class Transcript:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._passed = dict.fromkeys((*STREAMS, "events"), 0)

    def append(self, kind: str, content: dict[str, Any]) -> None:
        if kind == "stream":
            name = "stderr" if content["name"] == "stderr" else "stdout"
            data = content["text"].encode(errors="replace")
        else:
            event = {"type": kind, "content": content, "at": self._sizes()}
            name, data = "events", json.dumps(event).encode() + b"\n"
        with (self.folder / name).open("ab") as file:
            file.write(data)

    def news(self, *, final: bool = False) -> Iterator[Message]:
        """What has come since the last look. A flood of text is skipped to its end."""
        sizes = self._sizes()
        start = self._passed["events"]
        for event, end in self._events(start):
            self._passed["events"] = end
            yield from self._new_text(event["at"], whole=True)
            yield {"type": event["type"], "content": event["content"]}
        yield from self._new_text(sizes, whole=final)

    def last(self, kind: str) -> dict[str, Any] | None:
        """The content of the latest message of this type."""
        found = [event["content"] for event, _ in self._events(0) if event["type"] == kind]
        return found[-1] if found else None

    def _new_text(self, sizes: dict[str, int], whole: bool) -> Iterator[Message]:
        for name in STREAMS:
            start = max(self._passed[name], sizes[name] - _LIVE_LIMIT)
            if start < sizes[name]:
                data = self._read(name, start, sizes[name])
                if not whole and data[-1:] >= b"\x80":  # Its last character may be unfinished.
                    data = data.rstrip(_CONTINUATION)[:-1]
                self._passed[name] = start + len(data)
                if text := clean(decode_tail(data)):
                    yield {"type": "stream", "content": {"name": name, "text": text}}

    def messages(
        self, limit: int, keep: Callable[[Path], str], displays: Displays | None = None
    ) -> list[Message]:
        """The output as a notebook would show it in the end. Call it once, after the step.

        Past `limit` bytes a stream keeps its tail, and `keep` stores the whole file. With
        `displays` carried from step to step, updates reach the messages of earlier steps too.
        """
        items = self._settled({} if displays is None else displays)
        for name in STREAMS:
            spans = [item for item in items if item.get("stream") == name]
            total = sum(span["end"] - span["start"] for span in spans)
            excess = omitted = max(total - limit, 0)
            for span in spans:
                skip = min(excess, span["end"] - span["start"])
                excess -= skip
                text = clean(decode_tail(self._read(name, span["start"] + skip, span["end"])))
                span |= {"type": "stream", "content": {"name": name, "text": text}}
            if omitted:
                content = spans[0]["content"]
                content["artifact"] = keep(self.folder / name)
                content["text"] = notice(omitted, total, content["artifact"]) + content["text"]
        return [
            {"type": item["type"], "content": item["content"]}
            for item in items
            if item["type"] != "stream" or item["content"]["text"]
        ]

    def _settled(self, displays: Displays) -> list[dict[str, Any]]:
        """Events and spans of text in order, after every clearing and update."""
        items: list[dict[str, Any]] = []
        reached, clearing = dict.fromkeys(STREAMS, 0), False
        end = {"type": "end", "content": {}, "at": self._sizes()}
        for event in (*(event for event, _ in self._events(0)), end):
            at, content = event["at"], event["content"]
            new = [
                {"stream": n, "start": reached[n], "end": at[n]}
                for n in STREAMS
                if at[n] > reached[n]
            ]
            reached = {name: max(at[name], reached[name]) for name in STREAMS}
            shown = displays.setdefault(
                (content.get("transient") or {}).get("display_id") or "", []
            )
            if event["type"] == "update_display_data":
                for earlier in shown:
                    earlier.update(content)
            elif event["type"] not in ("clear_output", "end"):
                new.append(event)
                shown.append(content)
            if new and clearing:
                items, clearing = [], False
            items += new
            if event["type"] == "clear_output":
                clearing = bool(content.get("wait"))
                items = items if clearing else []
        return items

    def _events(self, start: int) -> Iterator[tuple[dict[str, Any], int]]:
        if (self.folder / "events").exists():
            with (self.folder / "events").open("rb") as file:
                file.seek(start)
                for line in file:
                    if line.endswith(b"\n"):
                        start += len(line)
                        yield json.loads(line), start

    def _sizes(self) -> dict[str, int]:
        paths = {name: self.folder / name for name in STREAMS}
        return {name: os.stat(path).st_size if path.exists() else 0 for name, path in paths.items()}

    def _read(self, name: str, start: int, end: int) -> bytes:
        with (self.folder / name).open("rb") as file:
            file.seek(start)
            return file.read(end - start)
