"""Dropping the runs that no document, draft or tag needs. Versions and stored data always stay."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator

from vt_publish.disk import Disk
from vt_publish.store.data import Data
from vt_publish.store.database import Store
from vt_publish.store.drafts import needed_by_drafts
from vt_publish.store.folder import all_results_folders
from vt_publish.store.histories import Histories
from vt_publish.store.modules import ModuleCache, ModuleRun
from vt_publish.store.runs import Run, shown_files


def clean(
    store: Store, disk: Disk, records: Iterable[str] = (), pictures: Iterable[str] = ()
) -> tuple[int, int]:
    """Returns the number of runs dropped and of bytes freed. Nothing may be running in the project.

    The runs of these `records`, and the `pictures` with these hashes, stay too.
    """
    if not store.index.path.exists():
        return 0, 0
    folders = all_results_folders(store, disk)
    used, drafts_inputs = needed_by_drafts(store, folders)
    used |= {step.id for folder in folders for entry in folder.entries for step in entry.witnesses}
    used.update(records)
    runs = list(store.all_runs())
    kept = _needed(runs, used | Histories(store).tagged_records())
    store.remove_runs({run.token for run in runs} - kept.keys())
    cache = ModuleCache(store)
    cache.keep_only(
        {token for run in kept.values() for token in (run.flow or {}).get("tokens", ())}
    )

    data = Data(store)
    files: set[str | None] = {
        datum.sha256 for name in data.names() for datum in data.versions(name)
    }
    files.update(drafts_inputs, pictures)
    staying: list[Run | ModuleRun] = [*kept.values(), *cache.all_runs()]
    files.update(name for run in staying for name in _files(run))
    doomed = [path for path in store.folder.glob("files/*/*") if path.name not in files]
    caches = store.folder.parent / "cache"
    size = sum(path.stat().st_size for path in (*doomed, *caches.rglob("*")) if path.is_file())
    for path in doomed:
        path.unlink()
    shutil.rmtree(caches, ignore_errors=True)
    return len(runs) - len(kept), size


def _needed(runs: list[Run], records: set[str]) -> dict[str, Run]:
    """The newest runs of these records, the runs before them, and the values taken from them."""
    by_token = {run.token: run for run in runs}
    newest = {run.record["id"]: run for run in reversed(runs)}
    kept: dict[str, Run] = {}
    for record in records:
        run = newest.get(record)
        while run is not None and run.token not in kept:
            kept[run.token] = run
            run = by_token.get(run.after)
    return kept | {run.token: run for run in runs if run.value is not None and run.after in kept}


def _files(run: Run | ModuleRun) -> Iterator[str | None]:
    yield from shown_files(run.shown)
    if isinstance(run, Run):
        yield from (run.variables, *(item.sha256 for item in run.inputs))
    else:
        yield from (run.environment, (run.value or "")[-64:])
