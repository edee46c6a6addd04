"""One build, as adapters see it: they hand over references and get answers."""

from __future__ import annotations

import contextlib
import functools
import os
import weakref
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from vt_publish.answers import Answer, Target
from vt_publish.catalogue import Catalogue
from vt_publish.disk import Disk
from vt_publish.environment import find_python, kernel_environment
from vt_publish.errors import VtError
from vt_publish.project import SETTINGS_FILE, relative
from vt_publish.references import Reference
from vt_publish.results import Served
from vt_publish.settings import load_settings
from vt_publish.sources.files import Source
from vt_publish.store.database import Store
from vt_publish.store.folder import ResultsFolder, results_folder
from vt_publish.store.mending import answer_despite_damage
from vt_publish.workflows.jobs import Batch, Caller
from vt_publish_client import sweeps
from vt_publish_client.chores import Chores
from vt_publish_client.delivery import Delivery
from vt_publish_client.resolution import Resolution
from vt_publish_client.verdicts import Verdict

if TYPE_CHECKING:
    from vt_publish_client.remote.calls import Calls


class Build:
    """`look` runs and writes nothing. What is forced runs once for each `id`.

    With `scratch`, all code runs in a scratch view of the project.
    """

    def __init__(
        self,
        project: str | os.PathLike[str],
        *,
        frozen: bool = False,
        force: bool = False,
        rerun: Iterable[str] = (),
        look: bool = False,
        scratch: bool = False,
        listener: Callable[[dict[str, Any]], None] | None = None,
        id: str | None = None,
    ) -> None:
        root = Path(os.path.realpath(project))
        self.disk = Disk(root)
        self.watch(root / SETTINGS_FILE)
        self.settings = load_settings(root)
        self.store = Store(root)
        weakref.finalize(self, self.store.index.close)
        self.frozen = (frozen or self.settings.frozen) and not force
        self.force, self.rerun, self.look, self.listener = force, tuple(rerun), look, listener
        self.scratch = scratch
        self.id = id or os.urandom(8).hex()
        self.executed: list[str] = []  # The label of each step that ran.
        self.named: set[str] = set()  # Those of `rerun` that some reference has answered to.
        self.variables: set[str] = set()  # The environment variables that were consulted.
        self.wanted: set[str] = set()  # Files that its documents' code reads, or tried to.
        self.wrote = False  # Code that ran has written files.
        self.always = False  # Something is to run, or be asked of a server, in every build.
        self.chores = Chores()
        self._sources: dict[Reference, Source | Served | None] = {}

    def resolve(
        self, document: Path, references: Sequence[Reference], target: Target, *, prune: bool = True
    ) -> list[Answer]:
        """One answer for each reference, which must come in the document's order.

        Unless `prune` is false they are all its references, and other results are dropped.
        """
        attempt = functools.partial(self._resolve, document, references, target, prune)
        return attempt() if self.look else answer_despite_damage(self.store, attempt)

    def confirm(
        self, document: Path, references: Sequence[Reference], target: Target
    ) -> list[Answer] | None:
        """As `resolve`, if all is as it was last delivered. Otherwise nothing runs or is stored."""
        if self.settings.server or self.force or self.rerun:
            return None
        try:
            answers = self._resolve(document, references, target, prune=True, idle=True)
        except VtError:  # `resolve` will mend it, or report it.
            return None
        return answers if all(map(_is_settled, answers)) else None

    def _resolve(
        self,
        document: Path,
        references: Sequence[Reference],
        target: Target,
        prune: bool,
        *,
        idle: bool = False,
    ) -> list[Answer]:
        folder = ResultsFolder(self.results_folder(document), self.disk)
        resolution = Resolution(self, folder, target)
        resolution.idle = idle
        outcomes = sweeps.resolve(resolution, references)
        verdicts = [outcome for outcome in outcomes if isinstance(outcome, Verdict)]
        verdicts += [point for verdict in verdicts for point in verdict.points]
        delivery = Delivery(resolution, verdicts)
        answers = [
            delivery.answer(outcome, look=self.look)
            if isinstance(outcome, Verdict)
            else Answer(reference=reference, state="stale", error=outcome.at(reference.origin))
            for reference, outcome in zip(references, outcomes, strict=True)
        ]
        for verdict in verdicts:
            entry = delivery.entries.get(verdict.plan.slot)
            self._sources[verdict.plan.reference] = verdict.plan.source or (
                entry.served if entry else None
            )
        if idle and not all(map(_is_settled, answers)):
            return answers
        if not self.look:  # A failed reference may be a slip of the pen, so it costs no result.
            built = document.parent if document.name == "conf.py" else document
            name = relative(built, self.settings.project)
            delivery.save(
                built.name if name.startswith("..") else name,
                prune=prune and not any(answer.error for answer in answers),
            )
        return answers

    def watch(self, *paths: str | os.PathLike[str]) -> None:
        """Note that the outcome depends on these files or folders, as they are now."""
        for path in paths:
            self.disk.rely_on(os.path.abspath(path))

    @property
    def watched(self) -> list[Path]:
        return [Path(path) for path in self.disk.watched]

    def results_folder(self, document: Path) -> Path:
        return results_folder(Path(os.path.abspath(document)))

    def workflow_files(self, answer: Answer) -> dict[str, str]:
        """The text of the source and its local modules, by path in the project."""
        source = self._sources.get(answer.reference) if answer.result else None
        if isinstance(source, Source):
            return source.embedded(answer.reference.flags)
        return source.files if source else {}

    def link(self, answer: Answer, folder: Path) -> str | None:
        """For a vistrail in the project: a .vtl to it, which is to lie in `folder`."""
        source = self._sources.get(answer.reference)
        if isinstance(source, Source) and source.vistrail is not None:
            return source.link(answer.reference.flags, folder)
        return None

    def has_disowned_files(self) -> bool:
        """Whether its code reads a file that is no longer as the run that wrote it left it."""
        for name in self.wanted:
            left = self.store.written_hashes(name)
            hashes = self.disk.hashes(os.path.normpath(self.store.project / name)) if left else None
            if left and (hashes is None or hashes[0] not in left):
                return True
        return False

    def catalogue(self, folders: Callable[[], Iterable[ResultsFolder]] | None = None) -> Catalogue:
        """A new view of the project's sources, which reads each file once."""
        return Catalogue(self.settings, self.store, self.disk, folders)

    def caller(self) -> Caller:
        environ = kernel_environment(os.environ)
        return Caller(python=find_python(self.settings, self.disk), environ=environ)

    def is_named(self, reference: Reference, result: str | None) -> bool:
        """Whether `rerun` means this reference."""
        if not self.rerun:
            return False
        file = PurePath(reference.filename or "")
        names = {
            reference.name,
            reference.label,
            reference.source,
            reference.output,
            reference.cell,
            reference.session,
            file.name,
            file.stem,
        }
        names = {name.casefold() for name in names if name}
        found = {
            name
            for name in self.rerun
            if name.casefold() in names or (len(name) > 5 and (result or "").startswith(name))
        }
        if reference.filename:
            path = os.path.realpath(reference.folder / reference.filename)
            found |= {name for name in self.rerun if os.path.realpath(name) == path}
        self.named |= found
        return bool(found)

    def send(self, batch: Batch) -> Any:
        """Have the server run a batch. If it dies meanwhile, another takes over, once."""
        from vt_publish_client.connection import Unreachable
        from vt_publish_client.local import connect

        def hear(event: dict[str, Any]) -> None:
            self.chores.begin()
            self.hear(event)

        try:
            for _ in range(2):
                with contextlib.suppress(Unreachable):
                    server = connect(self.settings.project, batch.caller)
                    return server.call("/api/batches", batch.to_json(), hear)
        finally:
            self.chores.end()
        raise VtError("the local server died twice", "server", "Run: vt-publish doctor")

    @functools.cached_property
    def calls(self) -> Calls:
        """To the shared server."""
        from vt_publish_client.remote.calls import Calls

        return Calls(self)

    def has_news(self) -> bool:
        """Whether a shared server would now answer this build differently."""
        return "calls" in vars(self) and self.calls.has_news()

    def hear(self, event: dict[str, Any]) -> None:
        if event["event"] == "state" and event["state"] == "running" and not event["minor"]:
            self.executed.append(event["label"])
        if self.listener is not None:
            self.listener(event)


def _is_settled(answer: Answer) -> bool:
    has_news = answer.before is not None or (answer.reasons and answer.state != "unchecked")
    return not (answer.error or has_news)
