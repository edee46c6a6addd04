"""One picture refreshed in a deck of 300 slides and 200 MB: its memory and its time."""

import io
import os
import random
import statistics
import sys
import time
import zipfile

import pptx
from harness import MEGABYTE, PYTHON, VT_PUBLISH, Verdicts, option_parser, require, scratch_project
from PIL import Image

SCRIPT = "import matplotlib.pyplot as plt\nplt.plot([0, {}, 1])\n"
# A child inherits its parent's peak on some systems, so a small process starts the build.
PEAK = """\
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
"""


def write_deck(path, slides):
    deck, chance = pptx.Presentation(), random.Random(0)
    for number in range(slides):
        slide = deck.slides.add_slide(deck.slide_layouts[1 if number == slides // 2 else 5])
        slide.shapes.title.text = f"Slide {number + 1}"
        if number == slides // 2:
            slide.placeholders[1].text = "{{vistrail: filename=plot.py}}"
        else:
            noise = Image.frombytes("RGB", (472, 472), chance.randbytes(472 * 472 * 3))
            noise.save(photo := io.BytesIO(), "PNG", compress_level=0)
            slide.shapes.add_picture(photo, 0, 0)
    deck.save(path)


def media(path):
    """Each image with how it is stored, which would differ had we compressed it."""
    with zipfile.ZipFile(path) as archive:
        found = (info for info in archive.infolist() if "/media/" in info.filename)
        return {(info.filename, info.CRC, info.compress_type, info.compress_size) for info in found}


def copying(path):
    """The time that it takes only to write the file's bytes safely."""
    start = time.perf_counter()
    with path.with_name("copy").open("wb") as copy:
        copy.write(path.read_bytes())
        os.fsync(copy.fileno())
    return time.perf_counter() - start


def main():
    args = option_parser(__doc__, repeats=3).parse_args()
    verdicts, times, peaks = Verdicts(), [], []
    with scratch_project() as project:
        write_deck(path := project.root / "talk.pptx", 4 if args.small else 300)
        project.write("plot.py", SCRIPT.format(0))
        project.vt("build", path.name)
        for revision in range(1, args.repeats + 1):
            before = media(path)
            project.write("plot.py", SCRIPT.format(revision + 1))
            project.vt("build", "--results-only", path.name)
            times.append(project.time(PYTHON, "-c", PEAK, VT_PUBLISH, "build", path.name))
            peaks.append(int(project.output.split()[0]))
            require(len(media(path) ^ before) == 2, "not just one image was replaced")
        size, floor = path.stat().st_size / MEGABYTE, copying(path)
    basis = f"twice the file; {statistics.median(times):.2f} s, and a plain copy {floor:.2f} s"
    limit = max(2 * size, 100 * args.small)
    verdicts.at_most("memory to refresh one picture", max(peaks) / MEGABYTE, limit, "MB", basis)
    return verdicts.status


if __name__ == "__main__":
    sys.exit(main())
