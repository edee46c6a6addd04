"""Choosing what goes into a bundle. See `bundles` for where it goes.

Data is taken only if a record says that a result read it, and only with the content that it read.
Guesses are not in records, so they are never taken.
"""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from importlib import metadata
from pathlib import Path, PurePosixPath

from vt_publish import leftovers
from vt_publish.catalogue import Catalogue
from vt_publish.code import source_bytes
from vt_publish.disk import is_by_product, listing
from vt_publish.project import SETTINGS_FILE, within
from vt_publish.provenance import bundles
from vt_publish.provenance.bundles import DATA, PROJECT, is_plain
from vt_publish.provenance.editions import DATA_KINDS, archived, has_source, in_project, with_code
from vt_publish.results import Input, Result, ancestry
from vt_publish.sources import vistrails
from vt_publish.store.data import Data
from vt_publish.store.drafts import Edition, inputs_of
from vt_publish.store.folder import Kept, ResultsFolder
from vt_publish.workflows.versions import History, Version

_PIN = re.compile(r"[A-Za-z0-9][\w.-]*==[\w.!+-]+", re.ASCII)


@dataclass(frozen=True, slots=True, kw_only=True)
class Wishes:
    outside: bool = False  # Take files from outside the project.
    hidden: bool = False  # Take files such as .env, which often hold secrets.
    exclude: tuple[str, ...] = ()  # Patterns of data files to leave out.


@dataclass(frozen=True, slots=True)
class Member:
    role: str  # "document", "code", "data", "results" or "about".
    content: bytes | Path


class Packing:
    """`results` is where the results folder stands in the bundle's project."""

    def __init__(
        self, edition: Edition, catalogue: Catalogue, wishes: Wishes, results: str
    ) -> None:
        self.results = results
        self.edition, self.catalogue, self.wishes = edition, catalogue, wishes
        self.store, self.project = catalogue.histories.store, catalogue.settings.project
        self.entries = edition.entries()
        self.members: dict[str, Member] = {}  # By path in the bundle.
        self.places: dict[Input, str] = {}  # Of the inputs that were taken.
        self.left_out: dict[str, str] = {}  # Why, by name.
        self.versions: dict[tuple[str, str], Kept] = {}
        self.unread: set[str] = set()  # Files of which only the name was seen, or is given.
        self._folders: set[str] = set()
        self._stored: list[list[object]] = []
        inputs = inputs_of(self.entries)
        for result in {
            (e.result.workflow, e.result.version): e.result for e in self.entries
        }.values():
            self._add_source(result)
        for item in inputs:
            self._add_input(item)
        for step in ancestry(record for entry in self.entries for record in entry.witnesses):
            self._folders.update(str(PurePosixPath(name).parent) for name in step.written)

    def finish(self, document: str, published: str, files: Mapping[str, Path]) -> None:
        """Add the document's own `files`, by path in the project, and what describes it all."""
        for name, path in files.items():
            if name not in self.left_out:
                self.members.setdefault(f"{PROJECT}/{name}", Member("document", path))
        with tempfile.TemporaryDirectory(prefix=leftovers.prefix()) as scratch:
            folder = ResultsFolder(Path(scratch, "results"), self.catalogue.disk)
            images = self.edition.images(self.entries)
            entries = with_code(self.entries, self.store)
            folder.save(entries, self.versions.values(), images, provenance="full")
            for path in folder.path.iterdir():
                member = Member("results", path.read_bytes())
                self.members[f"{PROJECT}/{self.results}/{path.name}"] = member
        settings = self.catalogue.settings
        tables = (
            {key: path for key, path in table.items() if f"{PROJECT}/{_tidy(path)}" in self.members}
            for table in (settings.workflows, settings.mirrors)
        )
        self.unread = {name for name in self.unread if f"{PROJECT}/{name}" not in self.members}
        manifest = {
            "format": bundles.FORMAT,
            "document": document,
            "published": published,
            "folders": sorted(name for name in self._folders if name != "." and is_plain(name)),
            "unread": sorted(self.unread),
            "stored": self._stored,
            "left_out": self.left_out,
        }
        self.describe(f"{PROJECT}/{SETTINGS_FILE}", bundles.settings_text(*tables))
        self.describe(bundles.MANIFEST, json.dumps(manifest, indent=1) + "\n")
        self.describe(bundles.REQUIREMENTS, requirements(entry.result for entry in self.entries))

    def describe(self, name: str, text: str) -> None:
        self.members[name] = Member("about", text.encode())

    def _add_source(self, result: Result) -> None:
        """Its recorded version, and its file as it is now. A notebook comes without outputs,
        and a vistrail without its users and log."""
        workflow, path = result.workflow, self.project / result.workflow
        if result.wfid is not None:
            self.left_out[f"wfid {result.wfid}"] = "its code and data are on the shared server"
        if not has_source(result):
            return
        history = self.catalogue.history(workflow) if is_plain(workflow) else None
        if history is None or history.head is None:
            self.left_out[workflow] = "it is outside the project; move it inside to include it"
            return
        files: Mapping[str, bytes | Path]
        if history.is_vistrail:
            files = {workflow: _anonymous(history, path)}
        else:
            texts = history.version(history.head).files
            files = {name: source_bytes(text) for name, text in texts.items()}
        for name, content in files.items() if path.is_file() else ():
            if self._may_take(name, self.project / name):
                self.members[f"{PROJECT}/{name}"] = Member("code", content)
        if (name := result.version) in history.nodes:
            is_in_file = history.nodes[name].is_original
            version = Version(workflow=workflow, id=name) if is_in_file else history.version(name)
            if all(self._may_take(file, self.project / file) for file in version.files):
                tags = {tag: history.tags[tag] for tag in history.tags_of(name)}
                is_latest = version.pipeline is not None and name == history.head
                self.versions[workflow, name] = Kept(version, tags, is_latest)

    def _add_input(self, item: Input) -> None:
        if item.kind in ("present", "folder") and is_plain(item.path):
            self._add_names(item)
        if item.kind not in DATA_KINDS:
            return
        place, is_code = f"{PROJECT}/{item.path}", item.kind == "module"
        if is_code and place in self.members:
            self.places[item] = place
            return
        is_local = item.kind in ("file", "module")
        if item.kind != "stored" and not self._may_take(
            item.path, is_local and self.project / item.path
        ):
            return
        if not is_code and any(_matches(item.path, pattern) for pattern in self.wishes.exclude):
            self.left_out[item.path] = "it was excluded"
            return
        content = in_project(item, self.catalogue.disk) or archived(item, self.store)
        if (content := content or self._outside(item)) is None:
            self.left_out[item.path] = "it is not here as it was read"
            return
        name = PurePosixPath(item.path).name
        if item.kind == "stored":
            filename = Data(self.store).find(item.path, int(item.detail)).filename
            self._stored.append([item.path, int(item.detail), item.sha256, filename])
        if not is_local or place in self.members:
            place = f"{DATA}/{item.sha256[:16]}/{name if is_plain(name) else 'data'}"
        self.members[place] = Member("code" if is_code else "data", content)
        self.places[item] = place

    def _add_names(self, item: Input) -> None:
        """What the code only looked for or listed is there again by name, and empty."""
        path = self.project / item.path
        names = [item.path]
        if item.kind == "folder":
            inner, patterns = (
                set(self.catalogue.disk.names(str(path)) or ()),
                item.detail.split("/"),
            )
            names += [
                _tidy(f"{item.path}/{name}")
                for name in inner
                if not is_by_product(name, inner) and listing(str(path), [name], patterns[1:])[1]
            ]
        for name in names:
            (self._folders if (self.project / name).is_dir() else self.unread).add(name)

    def _may_take(self, name: str, path: Path | bool) -> bool:
        """`path` is False for a file outside the project. A link may lead outside as well."""
        is_inside = isinstance(path, Path) and within(os.path.realpath(path), str(self.project))
        if not is_plain(name):
            self.left_out[PurePosixPath(name).name] = "it is outside the project"
        elif not is_inside and not self.wishes.outside:
            self.left_out[name] = "it is outside the project; take it with --include-outside"
        elif not self.wishes.hidden and re.search(r"(^|/)\.[^/]", name):
            self.left_out[name] = (
                "it is hidden, and may hold secrets; take it with --include-hidden"
            )
        else:
            return True
        return False

    def _outside(self, item: Input) -> Path | None:
        """Only a run that was made here knows where the file is."""
        steps = ancestry(record for entry in self.entries for record in entry.witnesses)
        runs = (run for s in steps if item in s.inputs for run in self.store.runs_of_record(s.id))
        for twin in (twin for run in runs for twin in run.private if twin.sha256 == item.sha256):
            if (self.catalogue.disk.hashes(twin.path) or ("",))[0] == item.sha256:
                return Path(twin.path)
        return None


def _anonymous(history: History, path: Path) -> bytes | Path:
    """A link file stays as it is, since it also chooses a version."""
    if (suffix := path.suffix.casefold()) == ".vtl":
        return path
    bundle = vistrails.write_bundle(history, anonymous=True)
    return bundle if suffix == ".vt" else vistrails.write_xml(vistrails.read(bundle, path.name))


def requirements(results: Iterable[Result]) -> str:
    """Where results disagree on a version, that of the most is pinned."""
    versions: dict[str, Counter[str]] = defaultdict(Counter)
    languages, has_drawing = {"python"}, False
    for result in results:
        has_drawing |= result.is_drawing
        languages.update(step.language for step in result.steps)
        for name, version in result.packages.items():
            if _PIN.fullmatch(f"{name}=={version}"):
                versions[name][version] += 1
    notes, pins = [], []
    for name, counts in sorted(versions.items()):
        first, *others = (version for version, _ in counts.most_common())
        if name in languages:
            notes.append(f"# {name} {', '.join(counts)}")
        else:
            pins.append(f"{name}=={first}" + f"  # Also: {', '.join(others)}" * bool(others))
    if has_drawing and "pygraphviz" not in versions:  # We draw, so no record names it.
        pins.append(_drawing_package())
    return "".join(f"{line}\n" for line in (*notes, *pins))


def _drawing_package() -> str:
    try:
        return f"pygraphviz=={metadata.version('pygraphviz')}"
    except metadata.PackageNotFoundError:
        return "pygraphviz>=2"


def _tidy(path: str) -> str:
    return str(PurePosixPath(path.replace("\\", "/")))


def _matches(path: str, pattern: str) -> bool:
    """By its path, its base name or a folder above it."""
    whole = PurePosixPath(path)
    return any(
        fnmatch(str(name), _tidy(pattern)) for name in (whole, whole.name, *whole.parents[:-1])
    )
