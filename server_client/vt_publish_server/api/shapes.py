"""The shapes of the API's larger bodies, for the OpenAPI file."""

from __future__ import annotations

from typing import Any

import msgspec

from vt_publish_server.models import Comment, Parameter
from vt_publish_server.schemas import SHA256, TRUTH, Schema, mapping, nullable, record, whole

TEXT: Schema = {"type": "string"}
OBJECT: Schema = {"type": "object"}
VERSION: Schema = {"type": ["string", "integer", "null"], "maxLength": 200}
BYTES: Schema = {"type": "string", "format": "binary"}
EVENTS = "application/x-ndjson"


def many(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def shape_of(kind: type) -> Schema:
    """A dataclass's schema, with those of its parts written in."""
    (top,), parts = msgspec.json.schema_components(
        [kind], ref_template="{name}", schema_hook=lambda _: TEXT
    )

    def inlined(schema: Any) -> Any:
        if isinstance(schema, dict):
            whole = parts[schema["$ref"]] if "$ref" in schema else schema
            return {key: inlined(value) for key, value in whole.items()}
        return [inlined(item) for item in schema] if isinstance(schema, list) else schema

    return dict(inlined(top))


def _texts(names: str) -> dict[str, Schema]:
    return dict.fromkeys(names.split(), TEXT)


COMMENT = shape_of(Comment)
WORKFLOW = record(
    **_texts("name source kind owner created updated description environment latest page"),
    id=whole(),
    public=TRUTH,
    opened=OBJECT,
    outputs=many(TEXT),
    versions=whole(),
    thumbnail=nullable(TEXT),
)
STORED_VERSION = record(
    id=TEXT,
    number=nullable(whole()),
    files=mapping(TEXT),
    pipeline=OBJECT,
    parameters=many(shape_of(Parameter)),
)
RESULT = {
    **record(
        **_texts("result workflow version author date link"),
        wfid=whole(),
        number=nullable(whole()),
        params=OBJECT,
        inputs=many(record(path=TEXT, sha256=SHA256)),
        packages=mapping(TEXT),
        outputs=many(OBJECT),
        images=many(mapping(TEXT)),
    ),
    "additionalProperties": True,
}
JOB = record(
    **_texts("id label author created"),
    state={"enum": ["queued", "running", "done", "failed", "cancelled", "interrupted"]},
    workflows=many(whole()),
    asked=many(OBJECT),
    started=nullable(TEXT),
    ended=nullable(TEXT),
    error=nullable(OBJECT),
    progress=many(TEXT),
    modules=mapping(OBJECT),
    results=many(
        record(
            **{name: nullable(TEXT) for name in ("result", "version", "link")},
            wfid=nullable(whole()),
            number=nullable(whole()),
            error=nullable(OBJECT),
        )
    ),
)
