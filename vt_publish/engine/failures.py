"""Why a step failed, in the author's own terms: their files and lines, and not our scratch view."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from typing import Any

from vt_publish.engine.demands import Demands
from vt_publish.engine.recording import Setting
from vt_publish.errors import VtError
from vt_publish.kernels.execution import Execution
from vt_publish.kernels.explaining import explain, explain_raised, place_frames
from vt_publish.results import Input
from vt_publish.workflows.steps import Step

# A frame in a file, and the lines of that file which follow it, indented further.
_QUOTED = re.compile(
    r'^(?P<frame>(?P<margin>[ |]+)File "(?!<cell ).*)(\n(?P=margin) .*)+', re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Failure:
    error: VtError
    inputs: tuple[Input, ...] = ()  # If one of these changes, it is worth another try.


def traceback_name(step: Step) -> str:
    return f"<cell {step.key[:8]}>"


class Explainer:
    def __init__(self, setting: Setting, demands: Demands, execution: Execution) -> None:
        self.setting, self.demands, self.execution = setting, demands, execution
        self.step = setting.step

    def step_error(self) -> VtError:
        """For code in a document it has the failing line. The client places the others."""
        step, origin = self.step, self.step.origin
        cells = {traceback_name(link): (link.origin, link.code) for link in self._chain()}
        timeout = self.demands.timeouts.get(step.key)
        error, lines = explain(self.execution, step.label, timeout, cells, self._tidy)
        if step.context.file is None and origin is not None and origin.line is not None:
            return error.at(
                replace(origin, line=origin.line + lines.get(traceback_name(step), 1) - 1)
            )
        return error

    def module_error(self, raised: dict[str, Any], label: str) -> VtError:
        return explain_raised(raised, label, place_frames(raised["traceback"], {})[0], self._tidy)

    def public_traceback(self, lines: list[str]) -> str:
        """For an error that a document shows: no paths, no code but that of its own cells, and
        nothing that moves with the prose."""
        cells = {traceback_name(link): (None, link.code) for link in self._chain()}
        text = place_frames(_QUOTED.sub(r"\g<frame>", "\n".join(lines)).split("\n"), cells)[0]
        text = re.sub(r'File "[^"]*[/\\]', 'File "', text)
        return text.replace(self.setting.request.project + os.sep, "")

    def _chain(self) -> list[Step]:
        return [self.demands.steps[key] for key in self.demands.chain(self.step.key)]

    def _tidy(self, text: str) -> str:
        view = self.setting.view
        return text.replace(view.root, os.path.splitdrive(view.project)[0]) if view else text
