"""One process of TeX or latexmk, with vistrails.sty reporting to us.

It is started before the adapter is loaded (see `head_start`), so this module stays light.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import tempfile
import time

from vt_publish import leftovers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypedDict

    class Command(TypedDict):
        arguments: list[str]
        folder: str
        variables: dict[str, str]  # Added to our own environment.
        orders: str  # For vistrails.sty.
        asks: bool  # They let it wait for us: for one result, or until `finish` for all.
        report: str  # The file that it writes.
        spent: list[str]  # Other files of an earlier pass, which must not be taken for this one's.
        format: list[str]  # A copy that `variables` lead to and its original, or nothing.


DRIVER = "vistrails-driver.tex"  # Its presence on the search path says that we are listening.
_WAITING, _HOLDING = b"vistrails:waiting", b"vistrails:holding"


class Launch:
    """A running process. Leaving a `with` block ends it, and clears up after it."""

    def __init__(self, command: Command) -> None:
        self.command = command
        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=leftovers.prefix()))
            self.driver = os.path.join(folder, DRIVER)
            self._order(command["orders"])
            for path in (command["report"], *command["spent"]):
                _remove(path)
            stack.callback(_remove, command["report"])
            env = {**os.environ, **command["variables"]}
            env["TEXINPUTS"] = os.pathsep.join([folder, env["TEXINPUTS"]])
            env.pop("TEXMF_OUTPUT_DIRECTORY", None)  # Set if a TeX pass has started us.
            self._process = stack.enter_context(
                subprocess.Popen(
                    command["arguments"],
                    cwd=command["folder"],
                    env=env,
                    stdin=subprocess.PIPE if command["asks"] else subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                )
            )
            stack.callback(self._process.kill)
            self.close = stack.pop_all().close

    def __enter__(self) -> Launch:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def finish(self, answer: Callable[[str], str | None] | None = None) -> tuple[int, str, str]:
        """Returns the exit status, the terminal's text, and what vistrails.sty reported.

        Whenever TeX waits for a result, `answer` gets the report so far. It returns lines of the
        index, or None if TeX should carry on without asking again.
        """
        process, output, reported = self._process, [], ""
        assert process.stdout is not None
        for line in process.stdout:
            output.append(line)
            if process.stdin and line.strip() == _HOLDING:
                process.stdin.write(b"go\n")
                process.stdin.flush()
            elif process.stdin and line.strip() == _WAITING:
                reported += self._reported()
                lines = answer(reported) if answer else None
                reported = reported[: reported.rfind("begin reference\n")]
                self._order(lines or "")
                process.stdin.write(b"stop\n" if lines is None else b"read\n")
                process.stdin.flush()
        status = process.wait()
        return status, b"".join(output).decode(errors="replace"), reported + self._reported()

    def _order(self, text: str) -> None:
        with open(self.driver, "w", encoding="utf-8") as file:
            file.write(text)

    def _reported(self) -> str:
        try:
            with open(self.command["report"], encoding="utf-8", errors="surrogateescape") as file:
                return file.read()
        except FileNotFoundError:
            return ""


class Begun:
    """A pass that typesets, with the time of its start and the auxiliary files as they were."""

    def __init__(self, command: Command, carried: list[str]) -> None:
        self.started = time.time_ns()
        self.before = {path: content(path) for path in carried}
        self.is_held = "\\VTHold" in command["orders"]
        self.launch = Launch(command)

    def abandon(self) -> None:
        """Unless it is held, let it end: cut short, it would leave its files half written."""
        with self.launch:
            if not self.is_held:
                self.launch.finish()


class SparePdf:
    """A copy of the PDF that TeX is about to replace.

    It is made first, since TeX may leave no room on the disk to write the PDF back.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self._copy = leftovers.name_beside(os.path.realpath(path)) if os.path.exists(path) else ""
        try:
            if self._copy:
                shutil.copy2(path, self._copy)
        except OSError as error:
            self.discard()
            raise OSError(error.errno, error.strerror, path) from None

    def restore(self) -> None:
        from pathlib import Path

        from vt_publish.files import move_over

        if self._copy:
            move_over(Path(self._copy), Path(self.path).resolve())
        else:
            Path(self.path).unlink(missing_ok=True)

    def discard(self) -> None:
        _remove(self._copy)


def content(path: str | os.PathLike[str]) -> bytes:
    """Of a file that TeX may not have written."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)
