"""Running TeX once, or latexmk, with vistrails.sty reporting to us."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from vt_publish import leftovers
from vt_publish.errors import Location, VtError
from vt_publish_latex import logs, package
from vt_publish_latex.auxiliary import carried, forget_times, glossaries
from vt_publish_latex.formats import Formats
from vt_publish_latex.index import command
from vt_publish_latex.launch import Begun, Launch
from vt_publish_latex.requests import Reading, confirm_echoes, parse_reading
from vt_publish_latex.toolchain import DRIVEN, Habits, program, rules

if TYPE_CHECKING:
    from vt_publish_latex.launch import Command

# Gets the reading so far, whose last request TeX is waiting for. Returns lines of the index that
# answer it, or None if TeX should carry on without asking again.
Oracle = Callable[[Reading], str | None]
# TeX may ask for each result that it lacks, or hold before the first until they are all stored.
Order = Literal["", "Ask", "Hold"]

_FLAGS = ("-interaction=nonstopmode", "-file-line-error", "-recorder")
_CHAPTER_FOLDER = re.compile(r"^\s*\\include\{((?:\w[\w -]*/)+)", re.MULTILINE)
_UNWRITABLE = re.compile(r"I can't write on file [`']\"?([^\n]+?\.aux)")


@dataclass(frozen=True, slots=True, kw_only=True)
class Pass:
    reading: Reading
    inputs: frozenset[Path]  # All that TeX read, or said was missing, and did not write itself.
    outputs: frozenset[Path]
    log: str
    error: VtError | None
    styles: tuple[str, ...]  # Those of our packages that it loaded.

    @property
    def finished(self) -> bool:
        """Whether TeX got to the end, and so reported every reference."""
        return self.reading.complete if self.styles else self.error is None


@dataclass(frozen=True, kw_only=True)
class Tex:
    """One way to run TeX on one document."""

    document: Path
    results: Path
    engine: str
    habits: Habits = field(default_factory=Habits)
    frozen: bool = False  # Then neither the shell nor latexmkrc may run the author's code.
    opening: Sequence[str] = ()  # What the author's own command line had in place of a file name.

    @property
    def aux_folder(self) -> Path:
        return self.document.parent / self.habits.aux

    @cached_property
    def formats(self) -> Formats:
        return Formats(self.engine, self.document.parent, self.habits.paths)

    def job(self, suffix: str) -> Path:
        return self.aux_folder / f"{self.document.stem}{suffix}"

    def command(self, order: Order = "") -> Command:
        """For a pass that typesets."""
        orders = command(order) if order else ""
        return self._engine(self.aux_folder, self._flags(), orders, asks=bool(order))

    def would_give(self, earlier: Command, order: Order) -> bool:
        """Whether that command is this pass's. It may do without a copy of the format."""
        now = self.command(order)
        if now["format"] and not earlier["format"]:
            now["format"] = []
            del now["variables"]["TEXFORMATS"]
        return now == earlier

    def begin(self, order: Order = "", carried: Iterable[Path] = ()) -> Begun:
        self._make_folders(self.aux_folder)
        return Begun(self.command(order), list(map(str, carried)))

    def finish(self, launch: Launch, oracle: Oracle | None = None) -> Pass:
        """See a pass of the engine to its end."""
        folder = Path(launch.command["report"]).parent
        while True:
            with launch:
                status, output, report = launch.finish(
                    oracle and (lambda report: oracle(parse_reading(report)))
                )
            done = self._collect(folder, status, report, launch)
            if status and done.error is None:
                if not _discard_format(launch.command):
                    raise self.failure(self.engine, output)
                launch = Launch(launch.command)
                continue
            # TeX makes no folders, and \include writes beside the chapter's own name.
            chapter = _UNWRITABLE.search(done.log)
            needed = Path(os.path.normpath(folder / chapter[1])).parent if chapter else folder
            if needed.exists() or folder == self.document.parent or folder not in needed.parents:
                return done
            needed.mkdir(parents=True)
            launch = Launch(launch.command)

    def survey(self) -> Pass:
        """Read the whole document for its references, without touching the author's folder."""
        flags = ["-no-shell-escape", "-no-pdf" if self.engine == "xelatex" else "-draftmode"]
        with tempfile.TemporaryDirectory(prefix=leftovers.prefix()) as scratch:
            self._make_folders(Path(scratch))
            done = self.finish(Launch(self._engine(Path(scratch), flags, command("EveryChapter"))))
        if not done.finished:
            raise done.error or self.failure(self.engine, done.log)
        return done

    def latexmk(self) -> Pass:
        """Have latexmk make bibliographies and indexes, and run the passes that they need."""
        folder = self.habits.aux or "."
        engine = " ".join([self.engine, *_FLAGS, *self._eight_bit(), *self._flags(), "%O %S"])
        arguments = [
            program("latexmk", self.document),
            *(["-norc"] if self.frozen else []),
            *("-e", rules(glossaries(self.job(".aux")))),
            *("-pdf", "-dvi-", "-ps-", "-pvc-", "-pv-", "-recorder", f"-pdflatex={engine}"),
            *(f"-outdir={folder}", f"-auxdir={folder}", f"-jobname={self.document.stem}"),
            self._file_argument(),
        ]
        bibliography = self.job(".bbl")
        if bibliography.exists() and not bibliography.stat().st_size:
            bibliography.unlink()  # A failed Biber leaves it so, and latexmk takes it for done.
        forget_times(self.job(".fdb_latexmk"))
        with Launch(self._command(arguments, self.aux_folder, "")) as launch:
            status, output, report = launch.finish()
        done = self._collect(self.aux_folder, status, report, launch)
        if status and done.error is None:
            said = logs.read_log(self.job(".blg")) + output
            error = logs.bibliography_error(said, self.document)
            raise error or self.failure("latexmk", output)
        if done.styles and not report:  # It saw no need of a pass.
            return self.finish(self.begin().launch)
        return done

    def failure(self, name: str, output: str) -> VtError:
        ending = "\n".join(output.strip().splitlines()[-12:])
        return VtError(f"{name} failed", "tex", "", Location(str(self.document)), ending)

    def _flags(self) -> list[str]:
        flags = ["-synctex=1"] if self.habits.synctex else []
        if self.frozen:
            return [*flags, "-shell-restricted"]
        return [*flags, "-shell-escape"] if self.habits.shell_escape else flags

    def _eight_bit(self) -> list[str]:
        """Else XeTeX would report a tab as ^^I."""
        return ["-8bit"] if self.engine == "xelatex" else []

    def _file_argument(self) -> str:
        name = self.document.name
        if odd := re.search(r'[%~"\\]', name):
            message = f"TeX cannot open a file with {odd[0]} in its name"
            raise VtError(message, "tex", "Rename it.", Location(str(self.document)))
        return f"./{name}" if name.startswith(("-", "&")) else name

    def _make_folders(self, folder: Path) -> None:
        if folder != self.document.parent:
            folder.mkdir(parents=True, exist_ok=True)
            text = self.document.read_text(encoding="utf-8", errors="replace")
            for name in _CHAPTER_FOLDER.findall(text):  # Any others are found by trying.
                (folder / name).mkdir(parents=True, exist_ok=True)

    def _engine(
        self, folder: Path, flags: list[str], orders: str, *, asks: bool = False
    ) -> Command:
        arguments = [program(self.engine, self.document), *_FLAGS, *self._eight_bit(), *flags]
        if folder != self.document.parent:
            arguments.append(f"-output-directory={folder}")
        if self.opening:
            arguments.append(f"-jobname={self.document.stem}")
        arguments += self.opening or [self._file_argument()]
        made = self._command(arguments, folder, orders)
        made["asks"], made["spent"] = asks, [str(folder / f"{self.document.stem}.log")]
        if unpacked := self.formats.unpacked():
            made["format"] = [str(unpacked.copy), str(unpacked.original)]
            made["variables"]["TEXFORMATS"] = f"{unpacked.copy.parent}{os.pathsep}"
        return made

    def _command(self, arguments: list[str], folder: Path, orders: str) -> Command:
        search = self.habits.paths.get("TEXINPUTS", os.environ.get("TEXINPUTS", ""))
        mode = command("Mode", "driven") + command("Folder", self.results.name)
        return {
            "arguments": arguments,
            "folder": str(self.document.parent),
            "variables": {
                **self.habits.paths,
                "TEXINPUTS": os.pathsep.join([str(package.FOLDER), search]),
                DRIVEN: "1",
                "max_print_line": "100000",
            },
            "orders": f"{mode}{orders}\n",
            "asks": False,
            "report": str(folder / f"{self.document.stem}.vtr"),
            "spent": [],
            "format": [],
        }

    def _collect(self, folder: Path, status: int, report: str, launch: Launch) -> Pass:
        log_path = folder / f"{self.document.stem}.log"
        log = logs.read_log(log_path)
        home, results = str(self.document.parent), f"{self.results}{os.sep}"
        recorded: dict[str, set[Path]] = {"INPUT": set(), "OUTPUT": set()}
        for line in set(logs.read_log(log_path.with_suffix(".fls")).splitlines()):
            verb, _, name = line.partition(" ")
            path = os.path.normpath(os.path.join(home, name))
            if verb in recorded and not path.startswith(results):
                recorded[verb].add(Path(path))
        missing = {self.document.parent / name for name in re.findall(r"\nNo file (.+)\.\n", log)}
        inputs = {self.document, *recorded["INPUT"], *missing} - recorded["OUTPUT"]
        inputs.discard(Path(launch.driver))
        if launch.command["format"]:
            copy, original = map(Path, launch.command["format"])
            inputs = inputs - {copy} | {original}
        kept = log_path if folder == self.aux_folder else None
        if kept is None:  # The copies that the author's own passes left are no sources.
            own = (path for path in recorded["OUTPUT"] if folder in path.parents)
            inputs -= {self.document.parent / path.relative_to(folder) for path in own}
        reading = parse_reading(confirm_echoes(report, carried(recorded["OUTPUT"])))
        for name in reading.unread:  # LaTeX looks for a chapter even if it will skip it.
            inputs.discard(self.document.parent / f"{name.strip().removesuffix('.tex')}.tex")
        return Pass(
            reading=reading,
            inputs=frozenset(inputs),
            outputs=frozenset(recorded["OUTPUT"]),
            log=log,
            error=logs.first_error(log, self.document, kept) if status else None,
            styles=package.among(inputs),
        )


def _discard_format(command: Command) -> bool:
    """Whether TeX had a copy of its format, which may be why it failed without a word."""
    for copy in command["format"][:1]:
        with contextlib.suppress(OSError):
            os.unlink(copy)
            return True
    return False
