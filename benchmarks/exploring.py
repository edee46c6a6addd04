"""A query by example over every version of the largest vistrails, against reading the file."""

import statistics
import sys
import time
from pathlib import Path

from harness import Verdicts, option_parser, require

from vt_publish.exploration.examples import fragment
from vt_publish.exploration.search import Query
from vt_publish.sources import vistrails

FILES = Path(__file__).resolve().parents[2] / "shared" / "vistrails" / "files"


def seconds(work, repeats):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(repeats))


def measure(path, repeats, verdicts):
    def read():
        return vistrails.read(path.read_bytes(), path.name)

    def read_every_action():
        return [list(node.actions) for node in read().nodes.values()]

    history = read()
    latest = history.version(history.head).pipeline
    names = {module["id"]: module["name"] for module in latest["modules"]}
    source, _, target, _ = latest["connections"][0]
    query = Query("", fragment(f"{names[target]}({names[source]}())"))
    require(history.head in [match.node.id for match in query.search(history)], "no match")
    searching = seconds(lambda: query.search(read(), pruned=True), repeats)
    reading, opening = seconds(read_every_action, repeats), seconds(read, repeats)
    basis = f"5 times reading its actions; {searching / opening:.1f} times opening it"
    verdicts.at_most(path.name, searching * 1000, reading * 5000, "ms", basis)


def main():
    options = option_parser(__doc__, repeats=9).parse_args()
    verdicts, files = Verdicts(), list(FILES.glob("*.vt"))
    require(files, f"there are no vistrails in {FILES}")

    def versions(path):
        return len(vistrails.read(path.read_bytes(), path.name).nodes)

    for path in {max(files, key=lambda path: path.stat().st_size), max(files, key=versions)}:
        measure(path, options.repeats, verdicts)
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
