"""The url package. A mirror from the settings is an ordinary input. Any other address is asked in
every build whether its file has changed, and its copy is kept in the project's cache.
"""

from __future__ import annotations

import contextlib
import hashlib
import http.client
import json
import os
import re
import shutil
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

from ...runtime.tracking import tracker
from .calls import Call, ModuleError, Surroundings
from .constants import PathObject
from .kinds import Library
from .modules import Module

library = Library("url")

_FORMAT = 1
_TIMEOUT = 10  # Seconds of silence.
_SCHEMES = ("http", "https", "ftp")
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_FAILURES = (OSError, ValueError, http.client.HTTPException)


def _outlook(module: Module, surroundings: Surroundings, is_certain: bool) -> object:
    """A fixed address is revalidated before the run, so an unchanged file runs nothing again."""
    url = module.text("url")
    if url is None or not is_certain or any(feed.input == "url" for feed in module.feeds):
        return surroundings.mirrors
    address = _address(url, surroundings)
    if not _is_remote(address):
        return address
    surroundings.surveyed.add((module, address))
    copy = _checked(address, surroundings)
    return Path(copy).parent.name if isinstance(copy, str) else None


@library.define(
    "DownloadFile",
    {"url": "String", "insecure": "Boolean"},
    {"file": "File", "local_filename": "String"},
    product="file",
    outlook=_outlook,
)
def _download(call: Call) -> None:
    """The file at an address."""
    url, surroundings = call.get("url").strip(), call.surroundings
    address = _address(url, surroundings)
    if _is_remote(address):
        if (call.module, address) not in surroundings.surveyed:
            surroundings.inputs.append(("uncached", call.name))
        path = _checked(address, surroundings)
        if not isinstance(path, str):
            fact = f"{address} cannot be downloaded: {getattr(path, 'reason', path)}"
            raise _needs_mirror(call, url, fact)
        surroundings.inputs.append(("outside", Path(path).name, Path(path).parent.name))
    elif url not in surroundings.mirrors:
        raise _needs_mirror(call, url, f'"{url}" is no http, https or ftp address')
    else:
        path = address
        try:
            open(path, "rb").close()  # So that it is an input, whoever reads it later.
        except OSError as error:
            fact = f'"{path}", which stands for {url}, cannot be read: {error.strerror}'
            remedy = "Put the file there, or correct [mirrors] in vt-publish.toml."
            raise ModuleError(call, fact, "missing-file", remedy) from None
    call.set("file", PathObject(path))
    call.set("local_filename", path)


library.rename("HTTPFile", "DownloadFile")


@library.define(
    "HTTPDirectory",
    {"url": "String", "insecure": "Boolean"},
    {"directory": "Directory", "local_path": "String"},
    product="directory",
    outlook=lambda module, surroundings, is_certain: surroundings.mirrors,
)
def _directory(call: Call) -> None:
    """The folder that [mirrors] gives for an address."""
    url = call.get("url").strip()
    path = _address(url, call.surroundings)
    if url not in call.surroundings.mirrors or not os.path.isdir(path):
        raise _needs_mirror(call, url, f"the folder {url} has no mirror")
    call.set("directory", PathObject(path))
    call.set("local_path", path)


@library.define("URLEncode", {"string": "String"}, {"encoded": "String"})
def _encode(call: Call) -> None:
    """Text as it is written in an address."""
    call.set("encoded", urllib.parse.quote_plus(call.get("string")))


@library.define("URLDecode", {"encoded": "String"}, {"string": "String"})
def _decode(call: Call) -> None:
    """The text that part of an address stands for."""
    call.set("string", urllib.parse.unquote_plus(call.get("encoded")))


def _address(url: str, surroundings: Surroundings) -> str:
    """Where the file really is: a path, or an address on the web."""
    return surroundings.mirrors.get(url.strip(), url.strip())


def _is_remote(address: str) -> bool:
    return address.partition("://")[0].lower() in _SCHEMES


def _needs_mirror(call: Call, url: str, fact: str) -> ModuleError:
    remedy = f'If you have a copy, add "{url}" = "its/path" under [mirrors] in vt-publish.toml.'
    return ModuleError(call, fact, "download-failed", remedy)


def _checked(address: str, surroundings: Surroundings) -> str | Exception:
    """Each address is asked once in a run."""
    if address not in surroundings.checked:
        try:
            surroundings.checked[address] = _fetch(address, surroundings)
        except _FAILURES as error:
            surroundings.checked[address] = error
    return surroundings.checked[address]


def _fetch(address: str, surroundings: Surroundings) -> str:
    """The path of a copy, whose folder is named by its SHA-256."""
    key = hashlib.sha256(address.encode()).hexdigest()[:32]
    folder = Path(surroundings.private, "cache", "downloads", key)
    with tracker.paused():
        known = _known(folder)
        headers = {ask: known[name] for name, ask in _VALIDATORS.items() if known.get(name)}
        request = urllib.request.Request(address.replace(" ", "%20"), headers=headers)
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT) as response:
                return _keep(response, folder, _file_name(address))
        except _FAILURES as error:
            if not known:
                raise
            if getattr(error, "code", None) != http.HTTPStatus.NOT_MODIFIED:
                reason = getattr(error, "reason", error)
                surroundings.warnings.append(
                    f"{address} could not be checked ({reason}), so an earlier copy is used"
                )
            return str(folder / known["file"])


def _known(folder: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, KeyError):
        known: dict[str, Any] = json.loads((folder / "about.json").read_bytes())
        if known["format"] == _FORMAT and (folder / known["file"]).is_file():
            return known
    return {}


def _keep(response: Any, folder: Path, name: str) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    earlier = _known(folder).get("file")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        part, about, content = Path(scratch, "part"), Path(scratch, "about"), hashlib.sha256()
        with part.open("wb") as file:
            for chunk in iter(lambda: response.read(1 << 16), b""):
                content.update(chunk)
                file.write(chunk)
        if getattr(response, "length", None):
            raise ConnectionError("the transfer broke off")
        path = folder / content.hexdigest() / name
        path.parent.mkdir(exist_ok=True)
        part.replace(path)
        validators = {header: response.headers.get(header) for header in _VALIDATORS}
        place = f"{path.parent.name}/{name}"
        about.write_text(json.dumps({"format": _FORMAT, "file": place, **validators}))
        about.replace(folder / "about.json")
    if earlier and earlier != place:
        shutil.rmtree((folder / earlier).parent, ignore_errors=True)
    return str(path)


def _file_name(address: str) -> str:
    """Readers go by the suffix, which may be at the end of the path or of the query."""
    parts = urllib.parse.urlsplit(address)
    names = (re.split(r"[/=]", urllib.parse.unquote(x))[-1] for x in (parts.query, parts.path))
    name = next((name for name in names if re.search(r"\.[A-Za-z]\w*$", name)), "download")
    return re.sub(r"[^\w.-]", "_", name)[-100:]
