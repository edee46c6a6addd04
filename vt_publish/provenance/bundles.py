"""The layout of an exported bundle, and opening one as a project. Nothing in it is trusted.

project/                 the document, its results, code and inputs, each at its own path
data/HASH/NAME           inputs that have no such path: from outside, or stored by name
results/                 provenance pages
requirements.txt         the packages, pinned
vt-publish-bundle.json   which file is the document, and what a zip file cannot hold
"""

from __future__ import annotations

import json
import os
import shutil
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from vt_publish.errors import Location, VtError
from vt_publish.project import PRIVATE_FOLDER, SETTINGS_FILE
from vt_publish.settings import load_settings
from vt_publish.store.data import Data, Datum
from vt_publish.store.database import Store

FORMAT = 1
MANIFEST, REQUIREMENTS = "vt-publish-bundle.json", "requirements.txt"
PROJECT, DATA, RESULTS = "project", "data", "results"
_MOST_MEMBERS = 200_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Bundle:
    project: Path
    document: Path
    published: Path  # The built file, or the folder of a built site.
    requirements: Path


def is_plain(name: str) -> bool:
    """Whether a path stays inside the folder that it starts from, and out of our private one."""
    parts = name.replace("\\", "/").casefold().split("/")
    return not ({"", "..", PRIVATE_FOLDER} & set(parts) or os.path.splitdrive(name)[0])


def settings_text(workflows: Mapping[str, str], mirrors: Mapping[str, str]) -> str:
    """The only settings that a bundle has. The others are of the author's own machine."""
    import tomlkit

    return tomlkit.dumps({"workflows": workflows, "mirrors": mirrors})


def is_bundle(path: Path) -> bool:
    if path.is_dir():
        return (path / MANIFEST).is_file()
    try:
        with zipfile.ZipFile(path) as archive:
            return _top(archive) is not None
    except (OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
        return False


def open_bundle(path: Path, into: Path) -> Bundle:
    """Unpack a zip file, or copy a folder, into an empty folder."""
    into = Path(os.path.realpath(into))
    try:
        if path.is_dir():
            shutil.copytree(path, into, ignore=_unwanted, dirs_exist_ok=True)
        else:
            _unzip(path, into)
        return _prepare(into, json.loads((into / MANIFEST).read_bytes()))
    except VtError as error:
        raise VtError(error.message, error.code, error.remedy, Location(str(path))) from None
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, FileNotFoundError),
        *(ValueError, LookupError, TypeError),
    ) as error:
        fact = f"the bundle is damaged: {str(error).replace(str(into), '')[:200]!a}"
        raise VtError(fact, "damaged", "Ask for a new export.", Location(str(path))) from None


def _top(archive: zipfile.ZipFile) -> str | None:
    """One that was unpacked and zipped again has gained a folder."""
    found = (name for name in archive.namelist() if PurePosixPath(name).name == MANIFEST)
    return min((n.removesuffix(MANIFEST) for n in found if n.count("/") < 2), default=None)


def _unwanted(folder: str, names: list[str]) -> list[str]:
    paths = (Path(folder, name) for name in names)
    return [
        path.name
        for path in paths
        if not is_plain(path.name) or path.is_symlink() or not (path.is_file() or path.is_dir())
    ]


def _unzip(path: Path, into: Path) -> None:
    into.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path) as archive:
        top, members = _top(archive) or "", archive.infolist()
        size = sum(member.file_size for member in members)
        if len(members) > _MOST_MEMBERS or size > shutil.disk_usage(into).free // 2:
            fact = f"the bundle is too large to unpack: {len(members)} files, {size / 1e6:.0f} MB"
            raise VtError(fact, "too-large", "Set TMPDIR to a folder with more room.")
        for member in members:
            name = member.filename.removeprefix(top)
            if member.filename.startswith(top) and is_plain(name):
                (into / name).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, (into / name).open("wb") as target:
                    shutil.copyfileobj(source, target)


def _prepare(root: Path, manifest: dict[str, Any]) -> Bundle:
    if manifest["format"] > FORMAT:
        message = "this bundle was made by a newer release"
        raise VtError(message, "newer-format", "Upgrade vt-publish.")
    project = root / PROJECT

    def inside(name: str) -> Path:
        if not is_plain(str.__str__(name)):
            raise ValueError(f"it names a path outside itself, {name}")
        return project / name

    settings = load_settings(project)
    for name in (*settings.workflows.values(), *settings.mirrors.values()):
        inside(name)
    text = settings_text(settings.workflows, settings.mirrors)
    (project / SETTINGS_FILE).write_text(text, encoding="utf-8")
    for name in manifest["folders"]:
        inside(name).mkdir(parents=True, exist_ok=True)
    for name in manifest["unread"]:
        inside(name).parent.mkdir(parents=True, exist_ok=True)
        inside(name).touch()
    store = Store(project)
    kept = {store.copy(path) for path in root.glob(f"{DATA}/*/*") if path.is_file()}
    for name, version, sha256, filename in manifest["stored"]:
        if sha256 in kept and (filename is None or is_plain(filename)):
            Data(store).put(Datum(name, int(version), sha256, filename))
    published = inside(manifest["published"])
    if not published.exists():
        raise ValueError(f"{manifest['published']} is missing")
    return Bundle(
        project=project,
        document=inside(manifest["document"]),
        published=published,
        requirements=root / REQUIREMENTS,
    )
