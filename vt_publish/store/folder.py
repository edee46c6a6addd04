"""A document's results folder: what it needs to be built anywhere, and nothing more.

`results.jsonl` has one self-contained JSON object on each line: the format, a step's record, an
entry, or a version that is named or tagged. Git merges it by taking both sides' lines, so a
reader must expect duplicates. Images and pages are named by 16 hex digits. An image's name and
recorded hash are those of its bytes without the label that it carries.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from vt_publish import image_labels
from vt_publish.disk import Disk
from vt_publish.errors import Location, VtError
from vt_publish.files import write_if_changed
from vt_publish.outputs import Image
from vt_publish.project import RESULTS_FOLDER
from vt_publish.results import Entry, Record, ancestry
from vt_publish.store.database import Store
from vt_publish.workflows.versions import Tag, Version

FORMAT = 1
MANIFEST = "results.jsonl"

_OURS = re.compile(r"[0-9a-f]{16}\.(pdf|png|svg|jpg|html)")
_ATTRIBUTES = "* -text\n*.jsonl merge=union\n*.tex merge=union\n"


def results_folder(document: Path) -> Path:
    """Its name uses only characters that TeX and arXiv accept."""
    name = "sphinx" if document.name == "conf.py" else f"{document.stem}-{document.suffix[1:]}"
    safe = re.sub(rb"[^\w.-]|^\.", lambda byte: b"+" + byte[0].hex().encode(), os.fsencode(name))
    return document.parent / RESULTS_FOLDER / safe.decode()


def image_name(rendition: str, sha256: str) -> str:
    return f"{sha256[:16]}.{rendition.partition('@')[0]}"


def images_of(entry: Entry) -> dict[str, str]:
    """The hash of each of an entry's image files, by name."""
    images = [output for output in entry.result.outputs if isinstance(output, Image)]
    return {image_name(*item): item[1] for image in images for item in image.files.items()}


class Kept(NamedTuple):
    """A version that travels with a document: it is named there, or tagged."""

    version: Version
    tags: dict[str, Tag]
    latest: bool = False  # For a pipeline, which has no file to say so.

    def to_json(self) -> dict[str, Any]:
        moves = {name: tag.moves for name, tag in sorted(self.tags.items())}
        return {**asdict(self.version), "tags": moves, "latest": self.latest}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Kept:
        tags = {name: Tag(data["id"], int(moves)) for name, moves in data["tags"].items()}
        version = {key: value for key, value in data.items() if key not in ("tags", "latest")}
        return cls(Version(**version), tags, bool(data["latest"]))


def all_results_folders(store: Store, disk: Disk) -> list[ResultsFolder]:
    """Those of the documents built here, and any others near the top of the project."""
    parents = {(store.project / name).parent for name in store.results_folders()}
    for pattern in ("", "*/", "*/*/"):
        parents.update(store.project.glob(pattern + RESULTS_FOLDER))
    return [
        ResultsFolder(path, disk)
        for parent in sorted(parents)
        if parent.is_dir()
        for path in sorted(parent.iterdir())
    ]


class ResultsFolder:
    def __init__(self, path: Path, disk: Disk) -> None:
        self.path, self.disk = path, disk
        self.entries: list[Entry] = []
        self.versions: list[Kept] = []
        self.by_plan: dict[str, list[Entry]] = defaultdict(list)
        self.by_slot: dict[str, Entry] = {}
        manifest = path / MANIFEST
        if disk.status(str(manifest)):
            self._load(manifest)
        distinct = {(entry.plan, entry.result.content): entry for entry in self.entries}
        for entry in distinct.values():
            self.by_plan[entry.plan].append(entry)
        for entry in self.entries:
            self.by_slot[entry.slot] = entry

    def _load(self, manifest: Path) -> None:
        """A line that is damaged is a result that is missing, and so is made again."""
        lines: dict[str, list[Any]] = defaultdict(list)
        for line in manifest.read_bytes().splitlines():
            with contextlib.suppress(ValueError, AttributeError, RecursionError):
                ((kind, data),) = json.loads(line).items() if line else [("", None)]
                lines[kind].append(data)
        if any(found != FORMAT for found in lines["format"]):
            message = "these results were stored by a newer release"
            raise VtError(message, "newer-format", "Upgrade vt-publish.", Location(str(manifest)))
        damage = contextlib.suppress(KeyError, TypeError, ValueError, AttributeError)
        children: dict[str | None, list[Any]] = defaultdict(list)
        samples: dict[str, set[str]] = defaultdict(set)
        for data in lines["step"]:
            with damage:
                samples[data["id"]].add(data["sample"])
                children[data["parent"]].append(data)
        records: dict[str, Record] = {}
        waiting = children.pop(None, [])
        for data in waiting:
            if len(samples[data["id"]]) > 1:  # A merge brought two runs of one step together.
                continue
            with damage:
                records[data["id"]] = Record.from_json(data, records.get(data["parent"]))
                waiting += children.pop(data["id"], [])
        for data in lines["entry"]:
            with damage:
                entry = Entry.from_json(data, records)
                if all(map(_OURS.fullmatch, [*images_of(entry), f"{entry.result.id}.html"])):
                    self.entries.append(entry)
        for data in lines["version"]:
            with damage:
                self.versions.append(Kept.from_json(data))

    def neighbours(self) -> list[ResultsFolder]:
        """The folders of other documents beside this one, which a renamed copy can draw on."""
        names = sorted(os.listdir(self.path.parent)) if self.path.parent.is_dir() else []
        others = (self.path.parent / name for name in names if name != self.path.name)
        return [ResultsFolder(path, self.disk) for path in others]

    def has(self, name: str, sha256: str) -> bool:
        return self.image(name, sha256) is not None

    def image(self, name: str, sha256: str) -> bytes | None:
        """Without its label. None if the file is gone or has been changed."""
        path = self.path / name
        with contextlib.suppress(OSError):
            if self.disk.status(str(path)):
                return image_labels.original(path.read_bytes(), sha256)
        return None

    def save(
        self,
        entries: Iterable[Entry],
        versions: Iterable[Kept],
        files: Mapping[str, bytes],
        *,
        provenance: str,
    ) -> None:
        """Write `files`, then the manifest, then remove the files that it no longer names.

        Where two entries have different samples of one step, the later entry's is kept.
        """
        entries = list(entries)
        if not entries and not self.entries:
            return
        records: dict[str, Record] = {}
        for entry in entries:
            records |= {record.id: record for record in (*entry.witnesses, *entry.result.records)}
        steps = [
            step if provenance == "full" else replace(step, code="")
            for step in ancestry(reversed(records.values()))
        ]
        lines = {
            *(_line("entry", entry.to_json()) for entry in entries),
            *(_line("step", step.to_json()) for step in steps),
            *(_line("version", kept.to_json()) for kept in versions),
        }
        manifest = "\n".join([_line("format", FORMAT), *sorted(lines)])
        write_if_changed(self.path.parent / ".gitattributes", _ATTRIBUTES)
        images = self._images(entries, files, labelled=provenance != "none")
        for name, content in {**files, **images, MANIFEST: manifest.encode()}.items():
            write_if_changed(self.path / name, content)
            self.disk.status(str(self.path / name))
        used = {name for entry in entries for name in images_of(entry)}
        used |= {f"{entry.result.id}.html" for entry in entries if provenance != "none"}
        for path in self.path.iterdir():
            if _OURS.fullmatch(path.name) and path.name not in used:
                path.unlink(missing_ok=True)
                self.disk.watched.pop(str(path), None)

    def _images(
        self, entries: list[Entry], new: Mapping[str, bytes], *, labelled: bool
    ) -> dict[str, bytes]:
        """A picture that several results share has the label of the first by id."""
        files: dict[str, bytes] = {}
        results = (entry.result for entry in entries)
        for result in sorted(results, key=lambda item: (item.id, item.workflow, item.version)):
            images = (output for output in result.outputs if isinstance(output, Image))
            for number, image in enumerate(images):
                for rendition, sha256 in image.files.items():
                    if (name := image_name(rendition, sha256)) in files:
                        continue
                    content = image_labels.original(new[name], sha256) if name in new else None
                    if content := content or self.image(name, sha256):
                        label = labelled and image_labels.labelled(
                            content, result, number, rendition
                        )
                        files[name] = label or content
        return files


def _line(kind: str, data: object) -> str:
    return json.dumps({kind: data}, separators=(",", ":")) + "\n"
