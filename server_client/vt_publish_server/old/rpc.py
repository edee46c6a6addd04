"""XML-RPC at POST /: reading a call, and replying `[payload, 1]` or `[message, 0]`.

What is not a call, is too large or has a wrong token gets an HTTP error.
"""

from __future__ import annotations

import inspect
import re
import xmlrpc.client
from collections.abc import Sequence
from typing import NoReturn
from xml.parsers import expat

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from vt_publish.errors import VtError, suggest
from vt_publish_server.access import Refusal, status_of
from vt_publish_server.guards import MOST_BYTES, retry_header
from vt_publish_server.old.callers import Caller, caller_of, given, is_true, settled, wording
from vt_publish_server.old.methods import METHODS, WITHOUT_DATABASE
from vt_publish_server.streams import read_body

_MOST_WITHOUT_FILE = 1 << 20  # Bytes, from a caller who may not publish.
_MOST_ELEMENTS = 200  # No method has more than a dozen arguments.
_DATABASE = ("host", "port", "db_name")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MALFORMED = (
    *(expat.ExpatError, xmlrpc.client.Error),
    *(ValueError, TypeError, LookupError, ArithmeticError),
)


def routes() -> list[BaseRoute]:
    return [Route(path, _serve, methods=["POST"]) for path in ("/", "/RPC2")]  # Libraries' default.


async def _serve(request: Request) -> Response:
    try:
        caller = caller_of(request)
        most = MOST_BYTES if caller.visitor.may("publish") else _MOST_WITHOUT_FILE
        body = await read_body(request, most)
        name, arguments = await run_in_threadpool(_read_call, body)
    except VtError as error:
        return PlainTextResponse(wording(error), status_of(error))
    if name == "try_ping":
        return _reply((1,))
    if name not in METHODS:
        message = f'there is no method "{name[:80]}". {suggest(name[:80], METHODS, "methods")}'
        return _reply(xmlrpc.client.Fault(xmlrpc.client.METHOD_NOT_FOUND, message))
    try:
        payload = await settled(lambda: _call(caller, name, arguments))
    except VtError as error:
        return _reply(([wording(error), 0],), retry_header(error))
    return await run_in_threadpool(_reply, ([payload, 1],))


def _read_call(body: bytearray) -> tuple[str, Sequence[object]]:
    """As `xmlrpc.client.loads`, which would expand entities and take any number of values."""
    values, parser = xmlrpc.client.Unmarshaller(use_builtin_types=True), expat.ParserCreate()
    elements = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal elements
        if (elements := elements + 1) > _MOST_ELEMENTS:
            raise ValueError(f"it has more than {_MOST_ELEMENTS} elements")
        values.start(tag, attributes)

    def declare(*_: object) -> NoReturn:
        raise ValueError("it has a DOCTYPE")

    values.xml("", None)  # The parser gives text, so there is nothing to decode.
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = declare
    parser.StartElementHandler, parser.EndElementHandler = start, values.end
    parser.CharacterDataHandler = values.data
    try:
        parser.Parse(body.lstrip(), True)
        if (name := values.getmethodname()) is None:
            raise ValueError("it names no method")
        return name.strip(), values.close()
    except _MALFORMED as error:
        message = f"the request is not an XML-RPC call: {error!s:.200}"
        raise Refusal(400, message, "Send one call, with plain arguments.") from None


def _call(caller: Caller, name: str, arguments: Sequence[object]) -> object:
    dropped = () if name in WITHOUT_DATABASE else _DATABASE
    _, *parameters = inspect.signature(METHODS[name]).parameters.values()
    least = sum(item.default is item.empty for item in parameters)
    if not least <= len(arguments) - len(dropped) <= len(parameters):
        names = ", ".join([*dropped, *(item.name for item in parameters)]) or "none"
        message = f"{name} cannot be called with {len(arguments)} arguments"
        raise Refusal(400, message, f"Its arguments are: {names}.")
    return METHODS[name](caller, *map(_converted, parameters, arguments[len(dropped) :]))


def _converted(parameter: inspect.Parameter, value: object) -> object:
    if parameter.annotation == "object":
        return value
    if not isinstance(value, str | int | None):
        raise Refusal(400, f"{parameter.name} must be text, a whole number or a truth value")
    return is_true(str(value)) if parameter.annotation == "bool" else given(str(value))


def _reply(
    content: tuple[object] | xmlrpc.client.Fault, headers: dict[str, str] | None = None
) -> Response:
    text = xmlrpc.client.dumps(content, methodresponse=True)  # type: ignore[arg-type]
    return Response(_NOT_XML.sub("\ufffd", text), headers=headers, media_type="text/xml")
