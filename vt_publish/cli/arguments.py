"""Kinds of argument that several commands take."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path


def file_of(*formats: str) -> Callable[[str], Path]:
    """For a file to write, whose suffix chooses among these formats."""

    def check(name: str) -> Path:
        if format_of(Path(name)) not in formats:
            raise argparse.ArgumentTypeError(f"{name} must end in .{', .'.join(formats)}")
        return Path(name)

    return check


def format_of(path: Path) -> str:
    return path.suffix[1:].lower()


def assignment(text: str, form: str) -> tuple[str, str]:
    """The name and the rest of `NAME=...`. A refusal says that it should have this `form`."""
    name, equals, rest = text.partition("=")
    if not equals or not name.strip():
        raise argparse.ArgumentTypeError(f'"{text}" is not {form}')
    return name.strip(), rest
