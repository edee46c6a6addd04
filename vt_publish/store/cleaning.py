"""Dropping the runs that no document uses. Versions are history, and always stay."""

from __future__ import annotations

import shutil

from vt_publish.disk import Disk
from vt_publish.results import ancestry
from vt_publish.store.database import Store
from vt_publish.store.folder import ResultsFolder


def clean(store: Store, disk: Disk) -> tuple[int, int]:
    """Returns the number of runs dropped and of bytes freed. No server may be running."""
    if not store.index.exists():
        return 0, 0
    known = {(store.project / name).parent for name in store.results_folders()}
    folders = [
        ResultsFolder(path, disk)
        for parent in known
        if parent.is_dir()
        for path in parent.iterdir()
    ]
    witnesses = (
        record for folder in folders for entry in folder.entries for record in entry.witnesses
    )
    used = {record.id for record in ancestry(witnesses)}
    runs = list(store.all_runs())
    newest = {(run.record["id"], run.after): run for run in reversed(runs)}
    kept = [run for run in newest.values() if run.record["id"] in used]
    tokens = {run.token for run in kept}
    kept += [
        run for run in newest.values() if run.value and run.after in tokens - {run.token}
    ]  # Tiny.
    dropped = {run.token for run in runs} - {run.token for run in kept}
    store.remove_runs(dropped)
    needed = store.version_files() | {run.variables for run in kept}
    for item in (item for run in kept for item in run.shown):
        needed |= {item.get("artifact"), *item["output"].get("files", {}).values()}
    cache = store.folder.parent / "cache"
    doomed = [path for path in store.folder.glob("files/*/*") if path.name not in needed]
    size = sum(path.stat().st_size for path in (*doomed, *cache.rglob("*")) if path.is_file())
    for path in doomed:
        path.unlink()
    shutil.rmtree(cache, ignore_errors=True)
    return len(dropped), size
