"""What the configured shared server knows about a result of one of its workflows.

A label gives only a wfid and a result's id. The address is always the user's own setting.
"""

from __future__ import annotations

import functools
from typing import Any

from vt_publish.errors import VtError
from vt_publish.tracing.found import Label
from vt_publish_client import Build


class Shared:
    def __init__(self, build: Build) -> None:
        self._server = build.calls.server
        self._trouble: VtError | None = None
        self._get = functools.cache(lambda path: self._server.json("GET", path))

    def details(self, label: Label) -> dict[str, Any]:
        """The code, when it was made, and what is newer; or in `changes` why that is not known."""
        from vt_publish_client.remote.http import Unavailable

        workflow = f"/api/workflows/{label.wfid:d}"
        try:
            if self._trouble:
                raise self._trouble
            made, latest = self._get(f"{workflow}/results/{label.result}"), self._get(workflow)
            is_latest = made["version"] == latest["latest"]
            files = self._get(f"{workflow}/versions/{made['number']:d}")["files"]
            run = {"started": str(made["date"]), "step": str(made["workflow"]), "state": "complete"}
            return {
                "code": str(files.get(made["workflow"], "")),
                "log": [run],
                "changes": [f"wfid {label.wfid} has a newer version"] * (not is_latest),
            }
        except VtError as error:
            self._trouble = error if isinstance(error, Unavailable) else None
            return {"changes": [f"the server does not say: {error.message}"]}
        except (LookupError, TypeError, ValueError, AttributeError):
            return {"changes": ["the server's answer cannot be read"]}
