"""What the kernel does only to save time changes no result."""

import io

import numpy as np
import pypdf
from hypothesis import example, given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.image import imsave
from PIL import Image

from core.helpers import PLOT, build, cell, figure, pictures, source, texts, value
from support import needs_feature
from vt_publish.runtime import png


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    shape=st.tuples(st.integers(1, 70), st.integers(1, 300)),
    noise=st.sampled_from([0, 0.002, 1]),
    is_opaque=st.booleans(),
    dpi=st.sampled_from([72, 100, 137.5]),
)
@example(shape=(2, 16_400), noise=0, is_opaque=False, dpi=100)
def test_a_png_has_the_pixels_and_the_density_that_matplotlib_would_give_it(
    shape, noise, is_opaque, dpi
):
    random = np.random.default_rng(shape)
    pixels = np.full((*shape, 4), 255, "uint8")
    speckled = random.random(shape) < noise
    pixels[speckled, :3] = random.integers(0, 256, (speckled.sum(), 3))
    pixels[-1, -1, 3] = 255 if is_opaque else 254
    ours, theirs = io.BytesIO(), io.BytesIO()

    imsave(ours, pixels, format="png", dpi=dpi, **png.saving_options(Figure()))
    imsave(theirs, pixels, format="png", dpi=dpi)

    Image.open(ours).verify()
    image = Image.open(ours)
    assert image.convert("RGBA").tobytes() == pixels.tobytes()
    assert image.mode == ("RGB" if is_opaque else "RGBA")
    assert image.info == Image.open(theirs).info


def test_truetype_fonts_are_embedded_in_pdf_and_postscript(project):
    answers = build(
        project,
        cell(f"{PLOT}plt.rcParams['pdf.fonttype'] = plt.rcParams['ps.fonttype'] = 42"),
        figure("plt.title('Tides');"),
        figure("plt.title('Tides'); plt.savefig('tides.eps')"),
        figure("from fontTools import subset\nprint(type(subset).__name__)"),
        formats=("pdf",),
    )

    [page] = pypdf.PdfReader(io.BytesIO(*pictures(answers[1]))).pages
    assert [font["/Subtype"] for font in page["/Resources"]["/Font"].values()] == ["/Type0"]
    assert b"/FontType 42" in (project / "tides.eps").read_bytes()
    assert answers[3].text.strip() == "module"


def test_loading_a_large_library_loses_no_open_file_and_stops_no_collection(project):
    code = """
        import gc, weakref
        logs = [open("log.txt", "w")]
        garbage = weakref.ref(type("Cycle", (), {}))
        import pandas
        logs[0].write("whole")
        gc.collect()
        print(gc.isenabled(), garbage())
        """
    project.write("a.py", code)

    assert texts(project, source("filename=a.py, output=stdout")) == ["True None"]
    assert (project / "log.txt").read_text() == "whole"


def test_text_left_in_a_wrapper_around_standard_output_is_not_lost(project):
    writer = "csv.writer(io.TextIOWrapper(sys.stdout.buffer))"
    project.write("a.py", f"import csv, io, sys\nw = {writer}\nw.writerow('ab')")

    assert texts(project, source("filename=a.py, output=stdout")) == ["a,b"]


def test_a_back_end_can_be_named_until_the_first_figure(project):
    late = "plt.rcParams['backend'] = 'svg'\nprint(type(plt.figure().canvas).__name__)"

    assert texts(project, cell(PLOT), figure(late))[1] == "FigureCanvasSVG"


def test_a_module_that_an_earlier_cell_wrote_can_be_imported(project):
    writing = """
        import importlib.util, os
        assert importlib.util.find_spec("made") is None
        before = os.stat(".")
        with open("made.py", "w") as file:
            file.write("x = 7")
        os.utime(".", ns=(before.st_atime_ns, before.st_mtime_ns))
        """

    assert texts(project, cell(writing), cell("import made\nprint(made.x)"))[1] == "7"


@needs_feature("fork")
def test_an_early_edit_in_a_long_session_keeps_its_sample_and_a_late_one_runs_little(project):
    def blocks(early, late):
        sample = cell(f"{project.mark('sample')}\nimport random\nx = 0\nprint(random.random())")
        steps = [*[cell("x += 1")] * 5, cell(f"x += {early}"), *[cell("x += 1")] * 55]
        before = cell(f"{project.mark('before')}\nx += 1")
        return [sample, *steps, before, cell(f"x += {late}"), value("x")]

    first = texts(project, *blocks(100, 1000))
    assert (first[-1], project.ran()) == ("1161", ["before", "sample"])

    second = texts(project, *blocks(200, 1000))
    assert (second[0], second[-1], project.ran()) == (first[0], "1261", ["before"])

    assert (texts(project, *blocks(200, 2000))[-1], project.ran()) == ("2261", [])
