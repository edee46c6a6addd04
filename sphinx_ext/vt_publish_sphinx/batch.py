"""A site's references as one batch, and the answers sorted back into pages. Needs no Sphinx."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from vt_publish.answers import Answer, Target
from vt_publish.errors import Location, VtError
from vt_publish.references import Display, Reference

if TYPE_CHECKING:
    from vt_publish_client import Build

Key = tuple[str, int]  # A page, and the number of an entry on it.


@dataclass(frozen=True, slots=True)
class Entry:
    """One directive or role. A mistake in it is kept, so that every build reports it again."""

    reference: Reference
    error: VtError | None = None


@dataclass(frozen=True, slots=True)
class Resolved:
    """What the entries of a site came to."""

    pages: dict[str, list[Answer]]  # For each page, one answer for each entry.
    setups: list[Answer]  # Those of the set-up code that failed.
    provenance: str = "none"  # The project's setting.

    def __getitem__(self, key: Key) -> Answer:
        return self.pages[key[0]][key[1]]

    def __iter__(self) -> Iterator[Answer]:
        yield from self.setups
        for answers in self.pages.values():
            yield from answers


def unanswered(pages: Mapping[str, Sequence[Entry]], provenance: str = "none") -> Resolved:
    """Answers that hold nothing but the mistakes found while reading."""
    return Resolved(
        {
            page: [Answer(reference=e.reference, state="stale", error=e.error) for e in pages[page]]
            for page in sorted(pages)
        },
        [],
        provenance,
    )


def resolve_site(
    pages: Mapping[str, Sequence[Entry]], setup: str, conf: Path, run: Build, target: Target
) -> Resolved:
    """Resolve every entry of every page together, with `setup` at the start of each session."""
    resolved = unanswered(pages, run.settings.provenance)
    batch = [item for page in sorted(pages) for item in _runnable(page, pages[page], setup, conf)]
    complete = not any(answer.error for answer in resolved)
    answers = run.resolve(conf, [reference for _, reference in batch], target, prune=complete)
    for (key, _), answer in zip(batch, answers, strict=True):
        if key is not None:
            resolved.pages[key[0]][key[1]] = answer
        elif answer.error and not resolved.setups:
            resolved.setups.append(answer)
    return resolved


def _runnable(
    page: str, entries: Sequence[Entry], setup: str, conf: Path
) -> Iterator[tuple[Key | None, Reference]]:
    """A page's references, less those that would run without a cell that could not be read."""
    kernels: dict[tuple[str, str | None], str] = {}  # A session's first entry chooses its kernel.
    started: set[tuple[str, str | None, str]] = set()
    imported: set[tuple[str, str | None]] = set()
    broken: set[str] = set()
    for number, entry in enumerate(entries):
        reference = entry.reference
        if entry.error:
            if reference.kind == "cell":
                broken.add(reference.scope)
            continue
        if reference.source is None:
            if reference.scope in broken:
                continue
            session = (reference.scope, reference.session)
            usual = kernels.setdefault(session, reference.kernel or "python")
            kernel = (reference.kernel or usual).casefold().removesuffix("3")
            if setup and kernel.startswith("python") and (*session, kernel) not in started:
                started.add((*session, kernel))
                yield None, hidden_cell(setup, reference, Location(str(conf), None, "vt_setup"))
            is_docstring = reference.scope != page and kernel.startswith("python")
            if is_docstring and session not in imported and (cell := _own_import(page, reference)):
                imported.add(session)
                yield None, cell
        yield (page, number), reference


def _own_import(page: str, reference: Reference) -> Reference | None:
    """A cell that loads the module that a docstring documents, which all its docstrings then share.

    If that fails, the docstring's own import will, and has the author's line.
    """
    from vt_publish.sources.leading import leading_package

    module = leading_package(reference.code, reference.scope.removeprefix(f"{page}:"))
    if reference.kind == "value" or module is None:
        return None
    code = f"try:\n    __import__({module!r})\nexcept Exception:\n    pass"
    return hidden_cell(code, reference, Location(reference.origin.file, None, f"import {module}"))


def hidden_cell(code: str, before: Reference, origin: Location) -> Reference:
    """A cell that shows nothing, in the session of the reference that it stands `before`."""
    return Reference(
        kind="cell",
        origin=origin,
        folder=before.folder,
        scope=before.scope,
        session=before.session,
        kernel=before.kernel,
        code=code,
        display=Display(show="none"),
    )
