"""A shared server's settings, from `server.toml` in its store. Every one has a default."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from vt_publish.disk import Disk
from vt_publish.environment import find_python, kernel_environment
from vt_publish.errors import Location, VtError, suggest
from vt_publish.settings import KernelSettings, Settings, read_toml
from vt_publish.workflows.jobs import Caller
from vt_publish_server.schemas import POSITIVE, array, check, mapping, record, text, whole

SETTINGS_FILE = "server.toml"

# All that a kernel gets of the server's own environment. Any other variable may be a secret.
_HARMLESS = re.compile(
    r"PATH|HOME|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TEMP|TMP|PYTHONPATH|LD_LIBRARY_PATH|JUPYTER_PATH"
    r"|\w+_NUM_THREADS|SYSTEMROOT|COMSPEC|PATHEXT|USERPROFILE|(LOCAL)?APPDATA|VT_PUBLISH_PORTABLE"
)
_FOLDER_NAME = {"pattern": r"^\w[\w .-]*$", "description": "the name of one folder, as in tides"}
_SCHEMA = record(
    url={
        "type": "string",
        "pattern": r"^https?://[^/?#@\s]+/?$",
        "description": 'an address with no path, as in "https://vt.example.org"',
    },
    hosts=array(text()),
    quota_mb=whole(1),
    upload_mb=whole(1),
    runs=whole(1, 1000),
    queue=whole(0, 10_000),
    time_limit=POSITIVE,
    public_time_limit=POSITIVE,
    cluster_wait=POSITIVE,
    public_runs_per_minute=whole(1, 100_000),
    data={**mapping(text()), "propertyNames": _FOLDER_NAME},
    environments=mapping(text()),
    variables=mapping({**text(10_000), "type": ["string", "integer"]}),
    kernels=record(
        **{
            item.name: {"int": whole(), "float": POSITIVE}[str(item.type)]
            for item in fields(KernelSettings)
            if item.name != "mode"
        }
    ),
)


@dataclass(frozen=True, slots=True, kw_only=True)
class ServerSettings:
    """Times are in seconds. Paths are absolute."""

    url: str = ""  # As visitors reach the server.
    hosts: tuple[str, ...] = ()  # Its other names.
    quota_mb: int = 20_000
    upload_mb: int = 2_000  # For one file of data.
    runs: int = 2  # Jobs that run at once.
    queue: int = 32  # Jobs that may wait.
    time_limit: float | None = None
    public_time_limit: float = 60
    public_runs_per_minute: int = 10
    cluster_wait: float = 60  # For a worker, when the cluster has none.
    data: dict[str, str] = field(default_factory=dict)
    environments: dict[str, str] = field(default_factory=dict)  # Interpreters by name.
    variables: dict[str, str] = field(default_factory=dict)
    kernels: KernelSettings = field(default_factory=KernelSettings)

    def caller(self, environment: str = "") -> Caller:
        known = {"default": sys.executable, **self.environments}
        if (python := known.get(environment or "default")) is None:
            message = f'the server has no environment "{environment}"'
            raise VtError(message, "no-python", suggest(environment, known, "environments"))
        inherited = {name: value for name, value in os.environ.items() if _HARMLESS.fullmatch(name)}
        return Caller(python=python, environ=kernel_environment(inherited | self.variables))


def load_server_settings(store: Path) -> ServerSettings:
    path = store / SETTINGS_FILE
    table = {key.casefold().replace("-", "_"): value for key, value in read_toml(path)[1].items()}
    try:
        check(table, _SCHEMA, "setting")
    except VtError as error:
        remedy = error.remedy or "Write numbers bare, and text in quotes."
        raise VtError(error.message, "settings", remedy, Location(str(path))) from None
    kernels = KernelSettings(**table.pop("kernels", {}))
    given = ServerSettings(**table, kernels=kernels)
    return replace(
        given,
        url=given.url.rstrip("/"),
        hosts=tuple(given.hosts),
        variables={name: str(value) for name, value in given.variables.items()},
        data={
            name: os.path.abspath(store / os.path.expanduser(folder))
            for name, folder in given.data.items()
        },
        environments={
            name: find_python(Settings(project=store, python=python), Disk(store))
            for name, python in given.environments.items()
        },
    )


def check_paths(settings: ServerSettings, store: Path) -> None:
    """A server must not start without what its settings name."""
    for name, path in (*settings.data.items(), *settings.environments.items()):
        if not os.path.exists(path):
            place = Location(str(store / SETTINGS_FILE))
            remedy = "Correct the path, or mount its disk. A relative path starts at the store."
            raise VtError(f'"{name}" is {path}, which is not there', "settings", remedy, place)
