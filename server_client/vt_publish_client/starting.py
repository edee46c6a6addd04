"""Starting a project's local server without waiting for it.

A first build calls this before it imports anything large, so that client, server and kernel all get
ready at once.
"""

from __future__ import annotations

import os
import sys

from vt_publish.project import PRIVATE_FOLDER, RESULTS_FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess
    from collections.abc import Callable
    from pathlib import Path

early: dict[Path, subprocess.Popen[bytes]] = {}  # What `prepare` started, by address file.


def prepare(project: str | os.PathLike[str], document: str | os.PathLike[str]) -> None:
    """Start the server and a kernel, if nothing is stored that could answer this document.

    A site's document is its conf.py. Any trouble is left for the build, which knows the place.
    """
    stored = (project, PRIVATE_FOLDER, "store"), (os.path.dirname(document), RESULTS_FOLDER)
    if any(os.path.exists(os.path.join(*parts)) for parts in stored):
        return
    import contextlib
    from pathlib import Path

    from vt_publish.errors import VtError
    from vt_publish.settings import load_settings
    from vt_publish_client.addresses import address_file

    def caller() -> tuple[str, dict[str, str]]:
        from vt_publish.disk import Disk
        from vt_publish.environment import find_python, kernel_environment

        return find_python(settings, Disk(root)), kernel_environment(os.environ)

    root = Path(os.path.realpath(project))
    with contextlib.suppress(VtError, OSError):
        settings, path = load_settings(root), address_file(root)
        if not (settings.frozen or settings.server or path in early or path.exists()):
            early[path] = spawn(root, path, caller)


def spawn(
    project: Path, path: Path, caller: Callable[[], tuple[str, dict[str, str]]]
) -> subprocess.Popen[bytes]:
    """A process that will publish its address at `path`, unless another is quicker.

    `caller` gives the Python and the environment for its first kernel.
    """
    import contextlib
    import json
    import subprocess
    import threading

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    with path.with_suffix(".log").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "vt_publish_server", str(project), str(path)],
            cwd=path.parent,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
            creationflags=flags,
        )
    threading.Thread(target=process.wait, daemon=True).start()
    assert process.stdin is not None
    with contextlib.suppress(BrokenPipeError), process.stdin:
        process.stdin.write(json.dumps(caller()).encode())
    return process
