"""Small JSON Schemas. One schema both checks what arrives and describes it in the API."""

from __future__ import annotations

import functools
from typing import Any

from vt_publish.errors import VtError, suggest

Schema = dict[str, Any]

TRUTH: Schema = {"type": "boolean"}
NUMBER: Schema = {"type": "number"}
POSITIVE: Schema = {"type": "number", "exclusiveMinimum": 0, "maximum": 1e9}
SHA256: Schema = {"type": "string", "pattern": "^[0-9a-f]{64}$", "maxLength": 64}

_UNITS = {"maxLength": "characters", "maxItems": "items", "maxProperties": "entries"}


def text(most: int = 1000) -> Schema:
    return {"type": "string", "maxLength": most}


def whole(least: int = 0, most: int = 10**9) -> Schema:
    return {"type": "integer", "minimum": least, "maximum": most}


def array(items: Schema, most: int = 1000) -> Schema:
    return {"type": "array", "items": items, "maxItems": most}


def mapping(values: Schema, most: int = 1000) -> Schema:
    return {"type": "object", "additionalProperties": values, "maxProperties": most}


def record(*required: str, **fields: Schema) -> Schema:
    known = {"properties": fields, "additionalProperties": False}
    return {"type": "object", "required": list(required), **known}


def nullable(schema: Schema) -> Schema:
    kinds = schema["type"]
    return {**schema, "type": [*([kinds] if isinstance(kinds, str) else kinds), "null"]}


def check(data: object, schema: Schema, noun: str = "field") -> None:
    for error in _validator()(schema).iter_errors(data):
        rule: Any = error.schema
        if error.validator == "additionalProperties" and isinstance(error.instance, dict):
            name = min(error.instance.keys() - rule["properties"].keys())[:80]
            remedy = suggest(name, rule["properties"], f"{noun}s")
            raise VtError(f'there is no {noun} "{name}"', "request", remedy)
        place = ".".join(map(str, error.absolute_path))[:80] or "the request"
        if unit := _UNITS.get(str(error.validator)):
            message = f"{place} has more than {error.validator_value:,} {unit}"
            raise VtError(message, "too-large", "Shorten it.")
        if error.validator == "pattern" and "description" in rule:
            message = f"{place} cannot be {error.instance!r:.80}"
            raise VtError(message, "request", f"It must be {rule['description']}.")
        fact = error.message if len(error.message) < 120 else f"…{error.message[-80:]}"
        raise VtError(f"{place}: {fact}", "request")


@functools.cache
def _validator() -> Any:
    """JSON Schema takes 2.0 for a whole number, but Python cannot count or index with it."""
    from jsonschema import Draft202012Validator, validators

    types = Draft202012Validator.TYPE_CHECKER.redefine(
        "integer", lambda _, value: type(value) is int
    )
    extend: Any = validators.extend
    return extend(Draft202012Validator, type_checker=types)
