"""The basic package's modules for files and folders. Relative paths start at the vistrail."""

from __future__ import annotations

import filecmp
import os
import shutil
import zipfile
from pathlib import Path

from ...runtime.flow import commands
from . import showing
from .calls import Call, ModuleError, new_file
from .constants import PathObject, as_text
from .kinds import Library, Port

_OVERWRITE = Port("Boolean", default=True)


def add_to(library: Library) -> None:
    for name, compute, inputs, outputs in (
        ("Path", _path, {}, {}),
        ("OutputPath", _path, {}, {}),
        ("File", _file, {"create_file": "Boolean"}, {"local_filename": "String"}),
        ("Directory", _directory, {"create_directory": "Boolean"}, {"itemList": "List"}),
    ):
        library.define(
            name,
            {"value": name, "name": "String", **inputs},
            {"value": name, "value_as_string": "String", **outputs},
        )(compute)
    text = {"in_value": "String", "suffix": "String", "encoding": "String"}
    library.define("WriteFile", text, {"out_value": "File"})(_write_file)
    text = {"in_value": "File", "encoding": "String"}
    library.define("ReadFile", text, {"out_value": "String"})(_read_file)
    member = {"archive_file": "File", "filename_in_archive": "String"}
    library.define("Unzip", member, {"file": "File"})(_unzip)
    library.define("UnzipDirectory", {"archive_file": "File"}, {"directory": "Directory"})(_unpack)
    sink: dict[str, Port | str] = {"outputPath": "OutputPath", "overwrite": _OVERWRITE}
    library.define("FileSink", {"file": "File", "publishFile": "Boolean", **sink})(_file_sink)
    library.define("DirectorySink", {"dir": "Directory", **sink})(_directory_sink)
    library.rename(
        "GetItemsFromDirectory",
        "Directory",
        inputs={"dir": "value"},
        outputs={"itemlist": "itemList"},
    )
    library.rename("FileSink", inputs={"outputName": "outputPath", "overrideFile": "overwrite"})


def _path(call: Call) -> PathObject:
    """A path."""
    given = call.get("value" if call.has("value") or not call.has("name") else "name")
    path = given if isinstance(given, PathObject) else PathObject(given)
    call.set("value", path)
    call.set("value_as_string", path.name)
    return path


def _file(call: Call) -> None:
    """A file that exists, or that `create_file` makes."""
    path = _path(call)
    if call.get("create_file", False) and not os.path.exists(path):
        Path(path).touch()
    if not os.path.isfile(path):
        raise _absent(call, "file", path)
    call.set("local_filename", path.name)


def _directory(call: Call) -> None:
    """A folder that exists, or that `create_directory` makes."""
    path = _path(call)
    if call.get("create_directory", False):
        os.makedirs(path, exist_ok=True)
    if not os.path.isdir(path):
        raise _absent(call, "folder", path)
    if "itemList" in call.wanted:
        call.set("itemList", [PathObject(item) for item in sorted(Path(path).iterdir())])


def _absent(call: Call, noun: str, path: PathObject) -> ModuleError:
    remedy = "Put it there. A relative path starts at the vistrail's folder."
    return ModuleError(call, f'there is no {noun} "{path.name}"', "missing-file", remedy)


def _write_file(call: Call) -> None:
    """A temporary file that holds a string."""
    path = new_file(call.get("suffix", ""))
    content = call.get("in_value")
    if not isinstance(content, bytes):
        content = content.encode(call.get("encoding", "") or "utf-8")
    Path(path).write_bytes(content)
    call.set("out_value", path)


def _read_file(call: Call) -> None:
    """The text of a file."""
    encoding = call.get("encoding", "") or "utf-8-sig"
    call.set("out_value", Path(call.get("in_value")).read_text(encoding, "replace"))


def _unzip(call: Call) -> None:
    """One member of a zip archive."""
    name = call.get("filename_in_archive")
    with zipfile.ZipFile(os.fspath(call.get("archive_file"))) as archive:
        if name not in archive.namelist():
            raise ModuleError(call, f'the archive has no member "{name}"')
        call.set("file", PathObject(archive.extract(name, commands.work_folder())))


def _unpack(call: Call) -> None:
    """All of a zip archive, in a temporary folder."""
    folder = commands.work_folder()
    with zipfile.ZipFile(os.fspath(call.get("archive_file"))) as archive:
        archive.extractall(folder)
    call.set("directory", PathObject(folder))


def _file_sink(call: Call) -> None:
    """Copies a file to `outputPath`."""
    source, target = os.fspath(call.get("file")), os.fspath(call.get("outputPath"))
    if not call.get("overwrite") and os.path.exists(target):
        if not filecmp.cmp(source, target, shallow=False):  # Else an earlier run put it there.
            raise _exists(call, target)
    elif os.path.realpath(source) != os.path.realpath(target):
        with open(source, "rb") as original, open(target, "wb") as copy:
            shutil.copyfileobj(original, copy)
    if call.get("publishFile", True) and showing.is_picture(target):
        showing.show_picture(call, target, on_disk=True)


def _directory_sink(call: Call) -> None:
    """Copies a folder's files to `outputPath`. It deletes none that are there."""
    target = os.fspath(call.get("outputPath"))
    if not call.get("overwrite") and os.path.exists(target):
        raise _exists(call, target)
    shutil.copytree(call.get("dir"), target, dirs_exist_ok=True)


def _exists(call: Call, target: str) -> ModuleError:
    fact = f'"{as_text(PathObject(target))}" exists, and `overwrite` is off'
    return ModuleError(call, fact, remedy="Move it away.")
