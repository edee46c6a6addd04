"""What a step showed, moved into the store in the form that `selection` reads."""

from __future__ import annotations

import base64
import binascii
import contextlib
import io
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from vt_publish.kernels import bundles
from vt_publish.kernels.transcript import Message, decode_tail, notice
from vt_publish.outputs import Image, Output, Text, output_from_json, output_to_json
from vt_publish.results import digest
from vt_publish.runtime.mime import IMAGE, TABLE
from vt_publish.store.database import Store

_SUFFIXES = {".png": "png", ".jpg": "jpg", ".jpeg": "jpg", ".svg": "svg", ".pdf": "pdf"}
_NOTES = ("port", "on_disk", "is_result")
_MOST_WRITTEN_IMAGES = 50
_PIXELS_PER_INCH = 96


class Shown:
    def __init__(
        self, store: Store, limit: int, *, python: bool, traceback: Callable[[list[str]], str]
    ) -> None:
        self.store, self.limit, self.python, self.traceback = store, limit, python, traceback
        self.items: list[dict[str, Any]] = []
        self.deferred: list[tuple[int, str, Path]] = []  # Item, rendition, where it will appear.
        self._pictures: dict[
            int, tuple[dict[str, Any], dict[str, Any]]
        ] = {}  # The last, by serial.

    def add_messages(self, messages: Iterable[Message]) -> None:
        for message in messages:
            kind, content = message["type"], message["content"]
            if kind == "stream":
                if content["name"] == "stdout":
                    notes = {"artifact": content["artifact"]} if "artifact" in content else {}
                    self._add(Text(type="printed", text=content["text"]), **notes)
            elif kind == "error":
                self._add(Text(type="error", text=self.traceback(content["traceback"])))
            elif IMAGE in content["data"]:
                self._add_figure(content["data"][IMAGE])
            elif not content.get("incidental"):
                self._add_data(
                    content["data"], content.get("metadata") or {}, kind == "execute_result"
                )
            if self.items:
                self._annotate(self.items[-1], content.get("metadata") or {})

    def _annotate(self, item: dict[str, Any], metadata: dict[str, Any]) -> None:
        """Add what a workflow's module said of its output."""
        item.update((name, metadata[name]) for name in _NOTES if metadata.get(name))
        if metadata.get("vt_cell") and item["output"]["kind"] == "image":
            item["output"]["cell"] = metadata["vt_cell"]

    def add_written_images(self, paths: Iterable[str]) -> None:
        """Pictures that the code saved without matplotlib."""
        known = {name for item in self.items for name in item["output"].get("names", ())}
        others = [Path(path) for path in paths if Path(path).suffix.lower() in _SUFFIXES]
        for path in [path for path in others if path.name not in known][:_MOST_WRITTEN_IMAGES]:
            with contextlib.suppress(OSError):
                image = self._image({_SUFFIXES[path.suffix.lower()]: path.read_bytes()}, None)
                self._add(replace(image, names=(path.stem, path.name)), on_disk=True)

    def _add(self, output: Output, **notes: Any) -> dict[str, Any]:
        self.items.append({"output": output_to_json(output), **notes})
        return self.items[-1]

    def _add_data(self, data: dict[str, Any], metadata: dict[str, Any], last: bool) -> None:
        types = [name for name in bundles.IMAGE_TYPES if name in data]
        if TABLE in data:
            self._add(output_from_json(data[TABLE]))
        elif types and (not self.python or "text/latex" not in data):
            with contextlib.suppress(binascii.Error):
                files = {
                    bundles.IMAGE_TYPES[name]: data[name].encode()
                    if "svg" in name
                    else base64.b64decode(data[name])
                    for name in types
                }
                image, pixels = self._image(files, None), metadata.get(types[0], {}).get("width")
                if isinstance(pixels, int) and image.width and image.height:
                    width = pixels / _PIXELS_PER_INCH
                    image = replace(
                        image,
                        width=round(width, 2),
                        height=round(width * image.height / image.width, 2),
                    )
                self._add(image)
        elif output := bundles.text_output(data, python=self.python):
            notes: dict[str, Any] = {"last": True} if last else {}
            if (
                isinstance(output, Text)
                and output.type == "plain"
                and len(whole := output.text.encode()) > self.limit
            ):
                notes["artifact"] = self.store.put(whole)
                start = notice(len(whole) - self.limit, len(whole), notes["artifact"])
                output = replace(output, text=start + decode_tail(whole[len(whole) - self.limit :]))
            self._add(output, **notes)

    def _add_figure(self, figure: dict[str, Any]) -> None:
        serial, deferred = figure.get("serial"), figure.get("deferred", ())
        names = [part for name in figure["names"] for part in _spellings(name)]
        ready = {
            name: Path(path).read_bytes()
            for name, path in figure["files"].items()
            if name not in deferred
        }
        image = self._image(ready, figure["dpi"])
        earlier, item = self._pictures.get(serial, ({}, {})) if serial is not None else ({}, {})
        same_picture = item and (
            earlier["files"] == figure["files"]
            or (ready and image.files == item["output"]["files"])
        )
        if not same_picture:
            size = figure.get("size") if image.width is None else None
            image = replace(image, width=size[0], height=size[1]) if size else image
            extras = {
                name: figure[name] for name in ("drawable", "html", "problem") if name in figure
            }
            item = self._add(
                replace(image, **extras), landmark=digest(figure.get("landmark"), length=6)
            )
            self.deferred += [
                (len(self.items) - 1, name, Path(figure["files"][name])) for name in deferred
            ]
            if serial is not None:
                item |= {"serial": serial, "provisional": True}
                self._pictures[serial] = (figure, item)
        item["output"]["names"] = list(dict.fromkeys([*item["output"].get("names", ()), *names]))
        if not figure.get("provisional"):
            item.pop("provisional", None)

    def _image(self, files: dict[str, bytes], dpi: float | None) -> Image:
        sizes = (_inches(name, content, dpi) for name, content in files.items())
        width, height = next(filter(None, sizes), (None, None))
        stored = {name: self.store.put(content) for name, content in files.items()}
        return Image(
            files=stored, width=width and round(width, 2), height=height and round(height, 2)
        )


def fingerprint(items: list[dict[str, Any]]) -> list[Any]:
    """All that does not depend on which formats were drawn."""
    outputs = (item["output"] for item in items if not item.get("on_disk"))
    return [output for output in outputs if not output.get("drawable")]


def _spellings(name: str) -> list[str]:
    """A label as it is. Of a saved name: its stem, its last part, and all of it."""
    path = Path(name)
    if path.suffix.lower() not in (*_SUFFIXES, ".eps", ".ps", ".pgf", ".tif", ".tiff", ".webp"):
        return [path.name if os.path.isabs(name) else name]
    return [path.stem, path.name, *([] if path.is_absolute() else [path.as_posix()])]


def _inches(rendition: str, content: bytes, dpi: float | None) -> tuple[float, float] | None:
    kind, _, own_dpi = rendition.partition("@")
    if kind in ("pdf", "svg"):
        box = (
            rb"/MediaBox *\[ *0 0 ([\d.]+) ([\d.]+)"
            if kind == "pdf"
            else rb'width="([\d.]+)pt" height="([\d.]+)pt"'
        )
        found = re.search(box, content)
        return (float(found[1]) / 72, float(found[2]) / 72) if found else None
    if kind == "png" and (own_dpi or dpi) and len(content) > 24:  # Our own: spare an import.
        dots = float(own_dpi or dpi or 0)
        return int.from_bytes(content[16:20]) / dots, int.from_bytes(content[20:24]) / dots
    from PIL import Image as Pillow

    with (
        contextlib.suppress(OSError, Pillow.DecompressionBombError),
        Pillow.open(io.BytesIO(content)) as picture,
    ):
        dots = float(own_dpi or dpi or round(picture.info.get("dpi", [0])[0]) or _PIXELS_PER_INCH)
        return picture.width / dots, picture.height / dots
    return None
