"""One computation of one module: what it was given, and what it makes and shows."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ...runtime import display, figures
from ...runtime.flow import commands
from ...runtime.values import Refused
from .constants import PathObject, Stream

if TYPE_CHECKING:
    from .modules import Module

Outputs = dict[str, Any]  # By port. A port that has no value is absent.

_REQUIRED: Any = object()


class Given(NamedTuple):
    """One function's or connection's value."""

    port: str
    value: Any
    types: tuple[str, ...] = ()
    connected: bool = True


@dataclass
class Surroundings:
    """What all modules of a run share."""

    mirrors: dict[str, str]
    private: str  # The project's private folder, which holds every temporary file.
    # What the wiring learnt of fixed addresses: the path of a good copy, or why there is none.
    checked: dict[str, str | Exception] = field(default_factory=dict)
    surveyed: set[tuple[Module, str]] = field(default_factory=set)  # For whom it asked, and what.
    warnings: list[str] = field(default_factory=list)
    # These two are about the module that is being computed for the cache.
    inputs: list[tuple[str, ...]] = field(default_factory=list)  # Those that tracking cannot see.
    keep: bool = True

    def is_temporary(self, path: PathObject) -> bool:
        return path.name.startswith(self.private + os.sep)


class ModuleError(Refused):
    """Scripts raise it too, with their `self`."""

    def __init__(
        self, module: Any, message: object, code: str = "code-failed", remedy: str = "", **_: Any
    ) -> None:
        text = f"the module {getattr(module, 'label', module)} failed: {message}"
        super().__init__(text, code, remedy or "Check its inputs, or choose another version.")
        self.msg = str(message)


class Call:
    def __init__(self, module: Module, given: Sequence[Given], surroundings: Surroundings) -> None:
        self.module, self.given, self.surroundings = module, list(given), surroundings
        self.name, self.id, self.label = module.name, module.id, module.label
        self.wanted = module.wanted
        self.outputs: Outputs = {}
        self.keep = True  # False keeps the outputs out of the cache.
        self._values: dict[str, list[Any]] = {}
        for item in given:
            self._values.setdefault(item.port, []).append(item.value)

    @property
    def ports(self) -> list[str]:
        return list(self._values)

    def specs(self, side: str) -> list[str]:
        return list(self.module.specs[side])

    def has(self, port: str) -> bool:
        return port in self._values

    def all(self, port: str) -> list[Any]:
        return list(self._values.get(port, ()))

    def get(self, port: str, fallback: Any = _REQUIRED) -> Any:
        """A port that takes a list joins all its values. Any other takes the first."""
        values, declared = self._values.get(port), self.module.input(port)
        if not values:
            if fallback is not _REQUIRED:
                return fallback
            if declared is None or declared.default is None:
                raise self.lacks(port)
            return declared.default
        if len(values) > 1 and declared and (declared.depth or declared.type == "List"):
            return [item for value in values for item in value]
        return list(values[0]) if isinstance(values[0], Stream) else values[0]

    def lacks(self, port: str) -> Refused:
        message = f'the module {self.label} has no value on its input "{port}"'
        remedy = "Give the workflow's inputs with params=, or choose a version that sets it."
        return Refused(message, "missing-input", remedy)

    def set(self, port: str, value: Any) -> None:
        self.outputs[port] = value

    def show(self, picture: Any) -> None:
        """A matplotlib figure, or the bytes of a PNG file."""
        is_png = isinstance(picture, bytes)
        self.publish({"image/png": picture} if is_png else figures.bundle(picture))

    def publish(self, data: dict[str, Any], **notes: bool) -> None:
        """Show Jupyter display data as a result of the workflow, in this module's cell."""
        cell = self.get("Location", None)
        display.publish(data, {"is_result": True, "vt_cell": cell, **notes})


def new_file(suffix: str = "", stem: str = "file") -> PathObject:
    """An empty temporary file, which lasts as long as the running module's result does."""
    path = os.path.join(commands.work_folder(), os.path.basename(stem + suffix))
    open(path, "wb").close()
    return PathObject(path)
