"""The label's form, in image files and against damage."""

import hashlib
import io
import json

import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from PIL import Image

from vt_publish import image_labels, tracing
from vt_publish.errors import VtError
from vt_publish.labels import as_text, checksum, label_of
from vt_publish.outputs import Value
from vt_publish.references import Display
from vt_publish.results import Input, Record, Result
from vt_publish.tracing.found import Found

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"/>\n'
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def image(kind):
    if kind == "svg":
        return SVG
    Image.new("RGB", (8, 8), "blue").save(file := io.BytesIO(), kind)
    return file.getvalue()


def result(path="tides.csv", selection="mean", **params):
    record = Record(id="r", key="k", code="SECRET", inputs=(Input("file", path, "0" * 64),))
    return Result(
        id="0123456789abcdef",
        workflow="stats.py",
        version="a" * 12,
        records=(record,),
        outputs=(Value(scalar=1, text="1"),),
        params={name: repr(value) for name, value in params.items()},
        selection=selection,
    )


@given(st.sampled_from(["png", "jpeg", "svg", "pdf"]), st.text(), st.sampled_from([1, 9000]))
def test_a_labelled_image_still_opens_and_gives_back_its_bytes(kind, text, times):
    plain, line = image(kind), as_text({"text": f"{text}--->" * times})
    labelled = image_labels.add(plain, line)

    assert image_labels.take(labelled) == (plain, line)
    assert json.loads(line) == {"text": f"{text}--->" * times}
    again = image_labels.add(labelled, "{}")  # Code may show an image that has a label already.
    assert image_labels.original(again, hashlib.sha256(labelled).hexdigest()) == labelled
    if kind == "svg":
        assert etree.fromstring(labelled).tag.endswith("svg")
    elif kind == "pdf":
        assert len(pypdf.PdfReader(io.BytesIO(labelled), strict=True).pages) == 1
    elif times == 1 or kind == "jpeg":
        assert Image.open(io.BytesIO(labelled)).tobytes() == Image.open(io.BytesIO(plain)).tobytes()


@given(st.text(max_size=50), JSON | st.floats(allow_nan=False, allow_infinity=False), st.text())
def test_every_label_that_is_written_reads_back(path, value, na):
    made = result(path, x=value)
    display = Display(spec=".2f", na=na, columns=(na,), formats=((na, "d"),), index=False)
    label = Found.alone(as_text(label_of(made, display)), SVG).label

    assert label.display == display
    assert json.loads(json.dumps(label.to_json())).items() >= made.summary().items()


def test_a_label_holds_no_code():
    assert "SECRET" not in as_text(label_of(result(selection="f(SECRET)"), Display()))


@given(st.sampled_from([*label_of(result(), Display()), "args", "dpi"]), JSON, st.booleans())
def test_any_edit_of_a_label_is_reported_or_has_the_right_shape(key, value, carefully):
    label = label_of(result(), Display())
    edited = {**label, key: value}
    if carefully:
        edited["check"] = checksum(edited)
    found = Found.alone(as_text(edited), SVG)

    assert bool(found.problem) == (found.label is None)
    assert carefully or edited == label or found.problem
    assert json.dumps(found.to_json())


@pytest.mark.parametrize("text", ["", "[]", "{", '{"params":' + "[" * 100_000, "\xff"])
def test_a_label_that_is_not_ours_is_called_damaged(text):
    assert "damaged" in Found.alone(text, SVG).problem


@given(st.sampled_from(["png", "jpeg", "pdf"]), st.data())
def test_a_damaged_file_gives_results_or_a_message(tmp_path_factory, kind, data):
    whole = image_labels.add(image(kind), as_text(label_of(result(), Display())))
    cut = data.draw(st.integers(0, len(whole)))
    (path := tmp_path_factory.getbasetemp() / f"cut.{kind}").write_bytes(whole[:cut])
    try:
        assert len(tracing.read(path)) <= 1
    except VtError as error:
        assert error.code == "damaged"
