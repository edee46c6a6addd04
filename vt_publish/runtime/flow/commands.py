"""Command-line programs as modules."""

from __future__ import annotations

import os
import shlex
import string
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from . import authoring
from .graphs import VALUE, Port, Spec


def _temporary_folder() -> str:
    return tempfile.mkdtemp(prefix="vt-")


work_folder: Callable[[], str] = _temporary_folder  # In a run, one that lasts as its result does.


class _Outputs(dict[str, Any]):
    """What a plain call returns. Its ports are attributes too, as they are on a wire."""

    def __getattr__(self, port: str) -> Any:
        if port not in self:
            raise AttributeError(port)
        return self[port]


def command(
    line: str,
    *,
    outputs: Mapping[str, str] | None = None,
    types: Mapping[str, Any] | None = None,
    cache: bool = True,
) -> Any:
    """A module that runs a program, without a shell: `command("sort {source} -o {result}", ...)`.

    Each `{name}` is a port. `outputs` gives the suffix of each file that the program writes, and
    `types` the type of each input that is no file. What it prints is on the port "stdout".
    """
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = lexer.escape.replace(os.sep, "")  # On Windows a backslash is part of a path.
    words, files, kinds = list(lexer), dict(outputs or {}), dict(types or {})
    fields = [name for word in words for _, name, _, _ in string.Formatter().parse(word) if name]
    inputs = {name: Port(kinds.get(name, Path)) for name in fields if name not in files}

    def compute(given: dict[str, Any]) -> dict[str, Any]:
        paths = {name: os.path.abspath(given[name]) for name in inputs if name not in kinds}
        for path in filter(os.path.isfile, paths.values()):
            open(path, "rb").close()  # So that it is tracked, even where the program is not.
        folder = work_folder()
        made = {name: Path(folder, name + suffix) for name, suffix in files.items()}
        arguments = [word.format_map({**given, **paths, **made}) for word in words]
        done = subprocess.run(
            arguments, stdout=subprocess.PIPE, text=True, errors="replace", check=False
        )
        if done.returncode:
            raise ChildProcessError(f"{words[0]} ended with status {done.returncode}")
        for name in (name for name, path in made.items() if not path.exists()):
            raise FileNotFoundError(f'{words[0]} did not write its output "{name}"')
        return {**made, "stdout": done.stdout}

    ports = {**dict.fromkeys(files, Path), "stdout": str, VALUE: dict}
    spec = Spec(
        os.path.basename(words[0]),
        compute,
        inputs,
        ports,
        [line, files],
        cache=cache,
        programs=(words[0],),
    )

    def call(*arguments: Any, **options: Any) -> Any:
        if len(arguments) > len(inputs):
            raise TypeError(f"{spec.name} has these inputs only: {', '.join(inputs) or 'none'}")
        given = {**dict(zip(inputs, arguments)), **options}
        return authoring.wire(spec, given) if authoring.is_wiring() else _Outputs(compute(given))

    call.vt_spec = lambda: spec  # type: ignore[attr-defined]
    call.__name__ = spec.name
    return call
