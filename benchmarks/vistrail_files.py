"""Reading the largest vistrail in a folder: its tags, beside lxml's parse; and all its versions."""

import io
import statistics
import sys
import timeit
import zipfile
from pathlib import Path

from harness import Verdicts, option_parser, require
from lxml import etree

from vt_publish.sources import vistrails

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "vistrails" / "files"


def document(path):
    return zipfile.ZipFile(io.BytesIO(path.read_bytes())).read("vistrail")


def tags(path):
    """From the file on disk, so this includes unpacking it."""
    return vistrails.read(vistrails.load(path), path.name).tags


def walk(path):
    return sum(1 for _ in vistrails.read(vistrails.load(path), path.name).walk())


def main():
    parser = option_parser(__doc__, repeats=51)
    parser.add_argument("--folder", type=Path, default=SAMPLES, help="where the .vt files are")
    options = parser.parse_args()
    paths = list(options.folder.glob("*.vt"))
    require(paths, f"there is no .vt file in {options.folder}")
    path = max(paths, key=lambda path: len(document(path)))
    text = document(path)
    require(len(tags(path)) == text.count(b'key="__tag__"') + text.count(b"<tag "), "tags differ")
    work = (lambda: etree.fromstring(text), lambda: tags(path), lambda: walk(path))
    repeats = 3 if options.small else options.repeats
    rounds = [[1000 * timeit.timeit(item, number=1) for item in work] for _ in range(repeats)]
    parse, listing, walking = map(statistics.median, zip(*rounds, strict=True))
    verdicts = Verdicts()
    verdicts.at_most(f"tags of {path.name}", listing, 3 * parse, "ms", "3 x lxml's parse")
    print(f"Walking its {walk(path)} versions takes {walking:.1f} ms.")
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
