"""A project's settings, from `vt-publish.toml`. Every one has a default."""

from __future__ import annotations

import os
import re
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from vt_publish.errors import Location, VtError, suggest
from vt_publish.files import read_text
from vt_publish.project import SETTINGS_FILE

MOST_BYTES = 256 << 10
MOST_DOTS = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class KernelSettings:
    """The `[kernels]` table. Times are in seconds."""

    mode: str = "session"  # Or "per-call": shut down after every build or call.
    max_sessions: int = 4
    idle_timeout: float = 300
    sweep_interval: float = 30
    liveness_interval: float = 5
    checkpoint_memory_mb: int = 2048
    output_limit: int = 50_000  # Bytes of a cell's text that are kept with its result.
    module_cache_mb: int = 2048  # For the values of workflows' modules.
    jobs: int = 0  # Steps that run at once; 0 means one for each core.


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    project: Path
    server: str = ""
    run: str = "local"
    link_base: str = ""
    python: str = ""
    provenance: str = "full"
    frozen: bool = False
    archive_limit_mb: int = 10  # Inputs up to this size are kept with their results.
    workflows: dict[str, str] = field(default_factory=dict)
    mirrors: dict[str, str] = field(default_factory=dict)
    kernels: KernelSettings = KernelSettings()


_CHOICES = {
    "run": ("local", "server"),
    "provenance": ("full", "no-code", "none"),
    "mode": ("session", "per-call"),
}


def read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    """The text of a settings file, and what it holds. One that is not there is empty."""

    def refuse(fact: str, remedy: str, line: int | None = None) -> VtError:
        return VtError(f"the settings {fact}", "settings", remedy, Location(str(path), line))

    if not path.exists():
        return "", {}
    if path.stat().st_size > MOST_BYTES:
        raise refuse(f"are larger than {MOST_BYTES >> 10} KB", "Keep only settings in this file.")
    text = read_text(path)
    for number, line in enumerate(text.split("\n"), 1):
        if line.count(".") > MOST_DOTS:  # The parser takes the square of a dotted key's length.
            raise refuse(f"have more than {MOST_DOTS} dots in one line", "Split it.", number)
    try:
        return text, tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        found = re.search(r"line (\d+)", str(error))
        place = int(found[1]) if found else None
        remedy = 'Write name = "text", with straight quotes, plain spaces and forward slashes.'
        raise refuse(f"are not valid TOML: {error}", remedy, place) from None


def load_settings(project: str | os.PathLike[str]) -> Settings:
    path = Path(os.path.realpath(project), SETTINGS_FILE)
    text, table = read_toml(path)

    def refuse(key: str, message: str, remedy: str) -> VtError:
        found = re.search(rf"^[ \t\[\"]*{re.escape(key)}\b", text, re.MULTILINE)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        return VtError(message, "settings", remedy, Location(str(path), line))

    def checked(given: dict[str, Any], defaults: Settings | KernelSettings) -> dict[str, Any]:
        types = {item.name: str(item.type) for item in fields(defaults) if item.name != "project"}
        values = {}
        for key, value in given.items():
            name = key.casefold().replace("-", "_")
            if name not in types:
                raise refuse(key, f'there is no setting "{key}"', suggest(key, types, "settings"))
            if wanted := _mismatch(name, types[name], value):
                raise refuse(key, f"{key} cannot be {value!r}", f"It must be {wanted}.")
            values[name] = value.casefold() if name in _CHOICES else value
        return values

    values = checked(table, Settings(project=path.parent))
    values["kernels"] = KernelSettings(**checked(values.get("kernels", {}), KernelSettings()))
    values["server"] = os.environ.get("VT_PUBLISH_SERVER") or values.get("server", "")
    return Settings(project=path.parent, **values)


def _mismatch(name: str, annotation: str, value: object) -> str | None:
    """What a setting must be, if `value` is not that."""
    if name in _CHOICES:
        fits = isinstance(value, str) and value.casefold() in _CHOICES[name]
        wanted = " or ".join(f'"{choice}"' for choice in _CHOICES[name])
    elif annotation == "str":
        fits, wanted = isinstance(value, str), "text in quotes"
    elif annotation == "bool":
        fits, wanted = isinstance(value, bool), "true or false"
    elif annotation == "int":
        fits, wanted = type(value) is int and value >= 0, "a whole number, 0 or more"
    elif annotation == "float":
        fits, wanted = isinstance(value, int | float) and 0 < value < 1e9, "a positive number"
    elif name == "kernels":
        fits, wanted = isinstance(value, dict), "a table, [kernels]"
    else:
        fits = isinstance(value, dict) and all(isinstance(item, str) for item in value.values())
        wanted = f'a table, [{name}], of lines like name = "path"'
    return None if fits else wanted
