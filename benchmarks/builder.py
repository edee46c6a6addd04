"""An edit in the builder, from the request to the new drawing, on the largest vistrails."""

import html
import statistics
import sys
import tempfile
import time
from pathlib import Path

from exploring import FILES
from harness import Verdicts, option_parser, require, use_this_python

from server import call, shared_server

LIMIT = 100  # Milliseconds. Anything quicker feels immediate.


def measure(port, path, repeats):
    upload = {"params": {"filename": path.name}, "data": path.read_bytes()}
    workflow = call(port, "POST", "/api/uploads", **upload).json()
    version, times = workflow["latest"], []
    action = {"do": "add", "package": "org.vistrails.vistrails.basic", "name": "Integer"}
    for _ in range(repeats + 1):
        start, address = time.perf_counter(), f"/api/workflows/{workflow['id']}/versions/{version}"
        canvas = call(port, "POST", f"{address}/edits", json=action).json()
        times.append(time.perf_counter() - start)
        drawn = f'id="module-{canvas["module"]}"' in html.unescape(canvas["svg"])
        require(drawn, "the module is not drawn")
        version = canvas["version"]
    return statistics.median(times[1:])  # The first also asks a kernel for the palette.


def main():
    options, verdicts = option_parser(__doc__, repeats=15).parse_args(), Verdicts()
    with tempfile.TemporaryDirectory(prefix="vt-bench-") as folder:
        use_this_python(Path(folder, "state"))
        with shared_server(Path(folder, "store")) as (_, port):
            for path in sorted(FILES.glob("*.vt"), key=lambda path: path.stat().st_size)[-2:]:
                seconds = measure(port, path, options.repeats)
                verdicts.at_most(f"an edit of {path.name}", seconds * 1000, LIMIT, "ms")
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
