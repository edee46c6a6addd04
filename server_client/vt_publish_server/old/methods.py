"""The original's XML-RPC methods. Each returns its payload, and its signature is the protocol's.

All but those in `WITHOUT_DATABASE` are called with a host, a port and a database's name first,
which are dropped. An argument annotated `str` or `bool` arrives as one, however it was sent.
"""

from __future__ import annotations

import base64
from collections.abc import Callable
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any, TypeVar

from vt_publish.sources import vistrails
from vt_publish.workflows.pipelines import all_modules
from vt_publish_server.access import Refusal
from vt_publish_server.old import documents, media
from vt_publish_server.old.callers import Caller, Later

Method = TypeVar("Method", bound=Callable[..., object])

METHODS: dict[str, Callable[..., object]] = {}
WITHOUT_DATABASE = ("get_package_list",)

_BETWEEN_ALIASES = "$&$"
_CODE = (".py", ".ipynb")


def _method(function: Method) -> Method:
    METHODS[function.__name__] = function
    return function


@_method
def run_from_db(
    caller: Caller,
    vt_id: str,
    path_to_figures: object,
    version: str = "",
    pdf: bool = False,
    vt_tag: str = "",
    build_always: bool = False,
    parameters: str = "",
    is_local: bool = True,
) -> Later[dict[str, bytes]]:
    """No caller shares the server's disk, so each gets the reply for one that does not."""
    aliases = {}
    for item in filter(str.strip, parameters.split(_BETWEEN_ALIASES)):
        name, equals, value = item.partition("=")
        if not equals:
            remedy = f"Write name=value, with {_BETWEEN_ALIASES} between two."
            raise Refusal(400, f'the parameter "{item[:80]}" has no value', remedy)
        aliases[name.strip()] = value.strip()
    return media.figures(
        caller,
        vt_id,
        vt_tag or version,
        "png",
        lambda pictures: {picture.name: picture.read() for picture in pictures},
        force=build_always,
        aliases=aliases,
    )


@_method
def get_tag_version(caller: Caller, vt_id: str, tag: str) -> int | str:
    history = caller.history(vt_id)
    return history.public(history.tags[tag].version) if tag in history.tags else -1


def _handed(picture: media.Picture, is_local: bool) -> str | bytes:
    return picture.path if is_local else picture.read()


@_method
def get_wf_graph_png(caller: Caller, vt_id: str, version: str, is_local: bool = True) -> object:
    return _handed(media.drawing(caller, vt_id, version, "png"), is_local)


@_method
def get_wf_graph_pdf(caller: Caller, vt_id: str, version: str, is_local: bool = True) -> object:
    return _handed(media.drawing(caller, vt_id, version, "pdf"), is_local)


@_method
def get_vt_graph_png(caller: Caller, vt_id: str, is_local: bool = True) -> object:
    return _handed(media.drawing(caller, vt_id, None, "png"), is_local)


@_method
def get_vt_graph_pdf(caller: Caller, vt_id: str, is_local: bool = True) -> object:
    return _handed(media.drawing(caller, vt_id, None, "pdf"), is_local)


@_method
def get_vt_xml(caller: Caller, vt_id: str) -> str:
    return documents.vistrail_xml(caller, vt_id).decode()


@_method
def get_wf_xml(caller: Caller, vt_id: str, version: str) -> str:
    return documents.workflow_xml(caller, vt_id, version).decode()


@_method
def get_vt_zip(caller: Caller, vt_id: str) -> str:
    return base64.b64encode(documents.bundle(caller, vt_id)).decode()


@_method
def get_wf_vt_zip(caller: Caller, vt_id: str, version: str) -> str:
    return base64.b64encode(documents.one_version_xml(caller, vt_id, version)).decode()


@_method
def get_db_vt_list(caller: Caller) -> object:
    return documents.rows(caller)


@_method
def get_db_vt_list_xml(caller: Caller) -> str:
    return documents.rows_xml(caller).decode()


@_method
def get_vt_tagged_versions(
    caller: Caller, vt_id: str, is_local: bool = True
) -> list[dict[str, Any]]:
    wfid, history = caller.workflow(vt_id).id, caller.history(vt_id)
    thumbnails = {
        version: media.stored_picture(caller, wfid, file, "thumbnail")
        for version, file in caller.service.results.thumbnails(caller.visitor, wfid).items()
    }
    tagged = [(name, history.nodes[tag.version]) for name, tag in history.tags.items()]
    return [
        {
            "id": history.public(node.id),
            "name": name,
            "notes": node.notes,
            "user": node.user,
            "date": _old_date(node.date),
            "thumbnail": _handed(thumbnails[node.id], is_local) if node.id in thumbnails else "",
        }
        for name, node in sorted(tagged, key=lambda item: item[1].number or 0)
    ]


def _old_date(date: str) -> str:
    try:
        return f"{datetime.fromisoformat(date):%d %b %Y %H:%M:%S}"
    except ValueError:  # A file may hold any text there, or none.
        return "01 Jan 1900 00:00:00"


@_method
def get_wf_modules(caller: Caller, vt_id: str, version: str) -> list[dict[str, str]]:
    pipeline = caller.service.workflows.pipeline(caller.visitor, vt_id, version or None)
    return [{"name": item["name"], "package": item["package"]} for item in pipeline["modules"]]


@_method
def get_runnable_workflows(caller: Caller, vt_id: str) -> list[list[int | str]]:
    """A script or a notebook is all code, so it counts as having a PythonSource."""
    history = caller.history(vt_id)
    tagged = {tag.version for tag in history.tags.values()}
    plain: list[int | str] = []
    with_code: list[int | str] = []
    for version in filter(tagged.__contains__, history.nodes):
        pipeline = history.version(version).pipeline
        if pipeline is None:
            with_code.append(history.public(version))
        elif not vistrails.missing_packages(pipeline):
            has_code = any(item["name"] == "PythonSource" for item in all_modules(pipeline))
            (with_code if has_code else plain).append(history.public(version))
    return [plain, with_code]


@_method
def get_package_list(caller: Caller) -> list[str]:
    return vistrails.package_identifiers()


@_method
def add_vt_to_db(
    caller: Caller,
    user: object,
    vt_filepath: object,
    filename: str,
    repository_vt_id: object = -1,
    repository_creator: object = "",
    is_local: bool = True,
) -> int:
    """The owner is the token's name, whatever `user` says."""
    content = _content(caller, vt_filepath)
    if not (vistrails.is_vistrail(filename) or filename.casefold().endswith(_CODE)):
        filename = f"{filename or 'vistrail'}.vt"  # It was only a name in the database.
    return caller.service.publishing.upload(caller.visitor, filename, content, apart=True).id


@_method
def merge_vt(
    caller: Caller, user: object, new_vt_filepath: object, old_db_vt_id: str, is_local: bool = True
) -> int:
    content, known = _content(caller, new_vt_filepath), caller.workflow(old_db_vt_id)
    name = PurePosixPath(known.source).name
    caller.service.publishing.upload(caller.visitor, name, content, wfid=known.id)
    return 1


@_method
def remove_vt_from_db(caller: Caller, user: object, vt_id: str) -> int:
    caller.service.workflows.remove(caller.visitor, vt_id)
    return 1


def _content(caller: Caller, file: object) -> bytes:
    caller.visitor.require("publish")
    if not isinstance(file, bytes):
        remedy = "Send the file's content as binary, in the place of its path."
        raise Refusal(400, "a request cannot name a file on the server", remedy)
    return file
