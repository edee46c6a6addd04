"""Checking a worker's report, and only then storing it, as if the runs had been made here."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from vt_publish.disk import Disk
from vt_publish.engine.demands import Demands
from vt_publish.engine.keeping import keep_with
from vt_publish.errors import VtError
from vt_publish.files import replacing
from vt_publish.freshness import Freshness, time_digest, variable_digest
from vt_publish.outputs import output_from_json
from vt_publish.project import PRIVATE_FOLDER, private_folder, within
from vt_publish.results import Input, Record
from vt_publish.store.data import Data
from vt_publish.store.database import Store
from vt_publish.store.runs import CREATED, Run, is_hash
from vt_publish.workflows.jobs import Batch
from vt_publish_server import schemas
from vt_publish_server.cluster.environments import Environment, Environments
from vt_publish_server.cluster.listing import Listing
from vt_publish_server.cluster.transfer import Read, download
from vt_publish_server.schemas import SHA256, TRUTH, array, mapping, nullable, record, text, whole

Failure = dict[str, Any]

_MANY = 1_000_000
_PATH = {**text(5000), "pattern": r"^[^\x00]*$"}
_INPUT = {**array(text(_MANY), 4), "minItems": 4}
_OBJECT = {"type": "object"}


def _all(**fields: schemas.Schema) -> schemas.Schema:
    return record(*fields, **fields)


_ENVIRONMENT = _all(
    machine=text(), python=nullable(_PATH), version=nullable(text()), inputs=array(_INPUT, _MANY)
)
_FAILURE = _all(error=_OBJECT, paths=array(_PATH, _MANY), missed=array(_PATH, _MANY))
_ENTRY = {**_OBJECT, "required": ["step", "version", "started", "seconds", "state", "modules"]}
_REPORT = _all(
    failures=array(nullable(_FAILURE), _MANY),  # One for each job.
    runs=array(_all(run=_OBJECT, environment=_ENVIRONMENT), _MANY),  # Oldest first.
    written={**mapping(text(64), _MANY), "propertyNames": _PATH},  # As `Run.writes`.
    data=array({"prefixItems": [text(), SHA256, nullable(text())], "minItems": 3, "maxItems": 3}),
    log=array({"prefixItems": [_PATH, _ENTRY], "minItems": 2, "maxItems": 2}, _MANY),
    random=TRUTH,
    sizes={**mapping(whole(0, 1 << 60), _MANY), "propertyNames": SHA256},
)


def unsound(fact: str) -> VtError:
    message = f"a worker's answer was refused: {fact}"
    return VtError(message, "cluster", "Ask again. If it recurs, restart that worker.")


@contextlib.contextmanager
def checking() -> Iterator[None]:
    """For a block that does nothing but read what a worker has sent."""
    try:
        yield
    except VtError as error:
        raise unsound(error.message) from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise unsound(f"it is malformed ({type(error).__name__})") from None


class Intake:
    """`most` is how many bytes one report may bring."""

    def __init__(
        self,
        store: Store,
        disk: Disk,
        batch: Batch,
        listing: Listing,
        environments: Environments,
        most: int,
    ) -> None:
        self._store, self._disk, self._batch = store, disk, batch
        self._listing, self._environments, self._most = listing, environments, most
        self._freshness = Freshness(disk, batch.caller.python, batch.caller.environ)
        self._demands = Demands(batch.steps, batch.jobs)

    def take(self, report: dict[str, Any], read: Read) -> list[Failure | None]:
        """Returns for each job its failure, or None."""
        with checking():
            runs = self._check(report)
        for name in report["written"]:
            self._check_writable(name)
        kept, refused = self._adapt(runs)
        self._fetch(report["sizes"], read)
        for name, left in report["written"].items():
            self._write(self._store.project / name, left)
        for name, sha256, filename in report["data"]:
            Data(self._store).add(name, sha256, filename)
        for run in kept:
            step = self._batch.steps[run.key]
            self._store.add_run(run, precious=False)
            keep_with(run, step, self._store, self._disk, self._batch.archive_limit)
        for workflow, entry in report["log"]:
            self._store.add_to_log(workflow, entry)
        self._store.index.flush()
        return [
            self._failure(filter(None, (*job.targets, job.state, job.evaluate)), failure, refused)
            for job, failure in zip(self._batch.jobs, report["failures"], strict=True)
        ]

    def _check(self, report: dict[str, Any]) -> list[tuple[Run, Environment]]:
        schemas.check(report, _REPORT)
        if len(report["failures"]) != len(self._batch.jobs):
            raise VtError("it is not for the jobs that were sent")
        for failure in filter(None, report["failures"]):
            VtError.from_json(failure["error"]).describe()
        runs = [(Run.from_json(item["run"]), item["environment"]) for item in report["runs"]]
        named = {sha256 for _, sha256, _ in report["data"]}
        named.update(filter(is_hash, report["written"].values()))
        for run, _ in runs:
            step, made = self._batch.steps.get(run.key), Record.from_json(run.record, None)
            if step is None or made.key != run.key or made.code not in (step.code, ""):
                raise VtError("it has a run of code that was not sent")
            if not all(
                isinstance(part, str) for part in (run.token, run.after, run.build, made.id)
            ):
                raise TypeError
            schemas.check([list(item) for item in run.inputs], array(_INPUT, _MANY))
            for item in run.shown:
                output_from_json(item["output"])
            named.update(run.files)
        if named != report["sizes"].keys():
            raise VtError("its files are not those that its runs name")
        if report["written"] and all(job.scratch for job in self._batch.jobs):
            raise VtError("it has written files, though all ran in scratch views")
        return runs

    def _check_writable(self, name: str) -> None:
        project = self._listing.project
        path = os.path.realpath(os.path.join(project, name))
        if not within(path, project) or within(path, os.path.join(project, PRIVATE_FOLDER)):
            message = f"the code wrote to {name}, but a worker has only a copy of that folder"
            raise VtError(message, "not-on-worker", "Write inside the project, not in its data.")

    def _adapt(self, runs: list[tuple[Run, Environment]]) -> tuple[list[Run], dict[str, VtError]]:
        """The runs as the server can check them, and by step, why others cannot be trusted."""
        kept, refused = [], {}
        for run, environment in runs:
            beyond = self._beyond(run, environment)
            unlike = [item for item in beyond if self._freshness.changes([item], here=True)]
            if strange := sorted(item.path for item in unlike if os.path.exists(item.path)):
                refused[run.key] = _not_on_worker(strange[0])
            elif refused.keys().isdisjoint(self._demands.chain(run.key)):
                # What only the worker has is part of its environment.
                private = [self._own(item) for item in run.private if item not in unlike]
                private.append(self._environments.add(environment, self._store.project))
                kept.append(replace(run, private=tuple(sorted(private))))
        return kept, refused

    def _beyond(self, run: Run, environment: Environment) -> list[Input]:
        """The inputs for which the worker did not look among the files that it was sent."""
        its_own = {Input(*item) for item in environment["inputs"]}
        outside = (item for item in run.private if os.path.isabs(item.path))
        return [item for item in outside if item in its_own or not self._listing.covers(item.path)]

    def _own(self, item: Input) -> Input:
        if item.kind == "variable":  # The worker's own value is part of its environment.
            return item._replace(sha256=variable_digest(self._batch.caller.environ.get(item.path)))
        if item.kind == "time":  # The worker has only a copy of the folder.
            status = self._disk.status(os.path.join(self._listing.project, item.path))
            return item._replace(sha256=time_digest(status)) if status else item
        if item.kind == "link":
            folder, name = os.path.split(os.path.join(self._listing.project, item.path))
            if link := self._listing.links.get(os.path.join(os.path.realpath(folder), name)):
                return item._replace(sha256=link[1])
        return item

    def _fetch(self, sizes: dict[str, int], read: Read) -> None:
        store = self._store
        lacking = {name: size for name, size in sizes.items() if not store.path(name).exists()}
        if sum(lacking.values()) > self._most:
            raise unsound("its files are larger than the server's disk quota")
        with tempfile.TemporaryDirectory(dir=private_folder(store.project, "cache")) as folder:
            arrived = download(lacking, read, Path(folder))
            if len(arrived) < len(lacking):
                raise unsound("a file does not have the hash that it was given")
            for path in arrived.values():
                store.take(path)

    def _write(self, path: Path, left: str) -> None:
        if left == CREATED:
            path.mkdir(parents=True, exist_ok=True)
        elif not is_hash(left):
            with contextlib.suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
        elif (self._disk.hashes(str(path)) or [""])[0] != left:
            path.parent.mkdir(parents=True, exist_ok=True)
            with self._store.path(left).open("rb") as source, replacing(path) as target:
                shutil.copyfileobj(source, target)

    def _failure(
        self, keys: Iterator[str], failure: Failure | None, refused: dict[str, VtError]
    ) -> Failure | None:
        errors = [refused[k] for key in keys for k in self._demands.chain(key) if k in refused]
        missed = failure["missed"] if failure else ()
        errors += [_not_on_worker(path) for path in missed if os.path.exists(path)]
        if errors:
            return {"error": errors[0].to_json(), "paths": []}
        return failure and {"error": failure["error"], "paths": failure["paths"]}


def _not_on_worker(path: str) -> VtError:
    message = f"the code uses {os.path.basename(path)}, which the worker lacks or has differently"
    remedy = (
        "Workers get only the workflow's own files and the server's data folders. "
        "Put it in one of those, and name it by a relative path."
    )
    return VtError(message, "not-on-worker", remedy, detail=path)
