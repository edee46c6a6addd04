"""Running a shared server's batches on Dask workers, which share no disk with it.

The server stays the authority on what is fresh. A worker mirrors the files, takes over the server's
good runs, runs the same engine, and hands back its new runs in the server's terms.

On the server: `runner` shares a batch out among the workers on the `roster`, an `errand` takes one
share over the `link`, a `listing` offers the files, and `intake` checks and stores what comes back.
On a worker: `worker` is the entry, a `shift` runs one share, `mirror` keeps the files, and
`reporting` says what came of it.
On both: `transfer` moves files, and `environments` notices when the workers' packages change.
"""

from __future__ import annotations

import importlib.util
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from vt_publish.errors import VtError

if TYPE_CHECKING:
    from vt_publish_server.service.running import Runner
    from vt_publish_server.settings import ServerSettings

FOLDER = "cluster"  # In the server's store.


def join_cluster(address: str, store: Path, settings: ServerSettings) -> Runner:
    if importlib.util.find_spec("distributed") is None:
        remedy = 'Install it with: pip install "vt-publish[cluster]"'
        raise VtError("--cluster needs Dask, which is not installed", "cluster", remedy)
    from vt_publish_server.cluster.runner import ClusterRunner

    return ClusterRunner(address, store, settings)


def leave_cluster(store: Path) -> None:
    """Make stale what workers have made, since nothing will now check their environment."""
    shutil.rmtree(store / FOLDER, ignore_errors=True)
