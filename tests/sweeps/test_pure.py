"""Reading dimensions, and laying out what points gave. Nothing runs."""

import ast
import csv
import io
import itertools

import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vt_publish import outputs
from vt_publish.errors import Location, VtError
from vt_publish.references import make_reference
from vt_publish.sweeps import dimensions, layout
from vt_publish.sweeps.exports import Export


def values(text):
    return [ast.literal_eval(item) for item in dimensions.parse([("k", text)])[0][1]]


def reference(options, **more):
    return make_reference(options, origin=Location("paper.tex", 3), folder=None, **more)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2019..2021", [2019, 2020, 2021]),
        ("1 .. \u22121", [1, 0, -1]),
        ("0..10:3", [0, 5, 10]),
        ("0..1:3", [0.0, 0.5, 1.0]),
        ("0.1..0.4:4", [0.1, 0.2, 0.3, 0.4]),
        ("1e-3..3e-3:3", [0.001, 0.002, 0.003]),
        ("[1..2, 9, 2]", [1, 2, 9]),
        ("{Oban, true}", ["Oban", True]),
        ("“a, b”, '1..2', ../tides.csv", ["a, b", "1..2", "../tides.csv"]),
        ("[1, 2], (3, 4)", [[1, 2], (3, 4)]),
    ],
)
def test_lists_and_ranges_give_the_values_as_written(text, expected):
    assert repr(values(text)) == repr(expected)


@pytest.mark.parametrize(
    ("text", "fact", "column"),
    [
        ("1,0..x:4", "a number at its end", 8),
        ("..4", "a number at its start", 3),
        ("0..0.5", "a count", 9),
        ("0..1:1", "a count of 2 or more", 8),
        ("0..1:", "a count of 2 or more", 8),
        ("1…5", "two dots", 4),
    ],
)
def test_a_malformed_range_says_where(text, fact, column):
    with pytest.raises(VtError, match=f"needs {fact}, at column {column} of k="):
        values(text)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("sweep={a=1..100000000000, b=[1, 2]}", "200000000000 points"),
        ("sweep={a=1..2, b=1..2, c=1..2, d=1..2, e=1..2}", "5 dimensions"),
        ("sweep={a=[]}", "no values"),
        ("sweep={a=1, 2}", "in brackets"),
        ("sweep={a=1..2, a=3}", "twice"),
        ("sweep={a=1..2}, params={a=3}", "in both"),
    ],
)
def test_a_sweep_that_cannot_be_is_refused_at_its_place(options, complaint):
    with pytest.raises(VtError, match=f"paper.tex:3: (?s:.*){complaint}"):
        reference(f"filename=a.py, {options}")


@given(st.text("0123456789.,:-e []{}'\"a…", max_size=14))
def test_any_text_gives_values_or_a_clear_error_and_values_read_back(text):
    try:
        found = dimensions.parse([("k", text)])
    except VtError:
        return
    if len(written := dimensions.as_text(found)) < 10_000:
        assert reference(f"filename=a.py, sweep={{{written}}}").sweep == found


@given(st.lists(st.integers(1, 3), min_size=1, max_size=4))
def test_every_point_has_one_place_of_its_own_in_the_grid(sizes):
    asked = dimensions.parse((f"k{n}", f"1..{size}") for n, size in enumerate(sizes))
    cells = [
        layout.Cell(pictures=(layout.Picture(repr(point).encode(), 1 + place % 3, 2),))
        for place, point in enumerate(dimensions.points(asked))
    ]
    sheets = layout.sheets(asked, cells)
    page = layout.arrange(sheets)

    assert sorted(item for _, item in page.pictures) == sorted(cell.pictures[0] for cell in cells)
    for (a, _), (b, _) in itertools.combinations(page.pictures, 2):
        assert a.x + a.width <= b.x or a.y + a.height <= b.y
    for sheet in (sheet for sheet in sheets if sheet.row_labels):
        heads = itertools.product(sheet.row_labels, sheet.column_labels)
        for cell, labels in zip(sheet.cells, heads, strict=True):
            point = ast.literal_eval(cell.pictures[0].content.decode())
            claimed = {*labels, *filter(None, sheet.title.split(", "))}
            assert claimed <= {f"{name} = {value}" for name, value in point.items()}


def test_text_stays_text_in_the_csv_and_numbers_stay_numbers():
    asked = dimensions.parse([("value", "'=1+1', -2, '@x'")])
    gave = [[outputs.Value(scalar=item, text=str(item))] for item in ("+SUM(A1)", -3.5)]
    text = Export(asked, [*gave, VtError("=bad")], {}.get).csv()

    assert list(csv.reader(io.StringIO(text))) == [
        ["value", "value (result)", "error"],
        ["'=1+1", "'+SUM(A1)", ""],
        ["-2", "-3.5", ""],
        ["'@x", "", "'=bad"],
    ]


@pytest.mark.parametrize("name", ["a (b) \\c", "Tromsø Ω", "x" * 3000])
def test_a_grid_is_drawn_alike_each_time_whatever_its_labels_and_pictures(name):
    file = io.BytesIO()
    Image.new("RGBA", (300, 200), "blue").save(file, "png")
    files = {"good": file.getvalue(), "cut": file.getvalue()[:60]}
    gave = [[outputs.Image(files={"png": key})] for key in files]
    export = Export([("site", (repr(name), "''"))], gave, files.get)

    assert export.grid("pdf") == export.grid("pdf")
    page = pypdfium2.PdfDocument(export.grid("pdf"))[0]
    for image in (Image.open(io.BytesIO(export.grid("png"))), page.render(2).to_pil()):
        image = image.convert("RGB")
        assert image.getpixel((image.width // 4, image.height // 2)) == (0, 0, 255)
        assert image.crop((0, 0, image.width // 2, 20)).getextrema()[2][0] < 128  # Its label.
    if name.startswith("a"):
        assert f"site = {name}" in page.get_textpage().get_text_range()
