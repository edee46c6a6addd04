"""The provenance page: its drawing, its command, and that all text stays text."""

import io
import itertools
import shlex

import lxml.html
import pypdf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vt_publish.outputs import Value
from vt_publish.provenance.graphviz import draw
from vt_publish.provenance.pages import page, page_body
from vt_publish.results import Input, Module, Record, Result

NASTY = '"><script>alert(1)</script>'


def made_by(*records, **more):
    facts = {"id": "0" * 16, "workflow": "plots.py", "version": "v1", "outputs": (), **more}
    return Result(records=records, **facts)


def drawing(result, **options):
    return lxml.html.fromstring(page_body(result, **options)).find(".//svg")


def labels(svg):
    return [title.text for title in svg.iter("title")]


def test_a_workflows_page_draws_its_modules_and_its_command_gives_the_result(project):
    project.write("tides.csv", "3")
    project.write(
        "flows.py",
        """
        import vt_publish as vt
        from matplotlib.figure import Figure

        @vt.module
        def load(path: str) -> int:
            return int(open(path).read())

        @vt.module
        def plot(height: int, name: str):
            figure = Figure(figsize=(1, 1))
            figure.suptitle(f"{name} {height}")
            return figure

        @vt.module
        def unused(height: int) -> int:
            return height

        @vt.workflow
        def tides(site: str = "Oban"):
            height = load("tides.csv")
            return {"plot": plot(height, site), "other": unused(height)}
        """,
    )
    project.write("notes.md", '<vistrail filename="flows.py" params="site=St Ives"/>')
    project.vt("build", "notes.md")
    (path,) = (project / "vistrails-results/notes-md").glob("*.html")
    html = lxml.html.fromstring(path.read_text())

    assert labels(html.find(".//svg")) == ["this figure", "plot", "load", "tides.csv"]
    command = shlex.split(html.find_class("vt-command")[0].text)
    (image,) = project.json(*command[1:])["images"]
    with Image.open(project / image) as new, Image.open(next(path.parent.glob("*.png"))) as old:
        assert new.tobytes() == old.tobytes()


def test_a_long_session_and_a_crowd_of_files_are_folded():
    files = tuple(Input("file", f"raw/{number}.csv", "0") for number in range(500))
    step = None
    for number in range(300):
        step = Record(id=str(number), key="", parent=step, code="x = 1", inputs=files * (not step))

    found = labels(drawing(made_by(step)))
    assert found[:3] == ["this output", "step 300", "steps 1 to 299"]
    assert "497 more" in found


def test_modules_that_make_no_graph_are_one_box():
    for upstream in (0, 9):
        step = Record(id="a", key="", modules=(Module("loop", (upstream,)),))
        assert labels(drawing(made_by(step))) == ["this output", "plots.py"]


def test_a_drawing_in_pdf_has_no_date():
    files, _ = draw("digraph { a -> b }", ["pdf"])
    assert pypdf.PdfReader(io.BytesIO(files["pdf"]), strict=True).metadata.creation_date is None


def test_without_code_the_drawing_quotes_none():
    step = Record(id="b", key="", parent=Record(id="a", key="", code="password = 1"))

    assert "password" in page_body(made_by(step))
    assert "password" not in page_body(made_by(step), with_code=False)


def test_all_text_stays_text():
    inputs, modules = (Input("file", NASTY, NASTY),), (Module(NASTY, (), (NASTY,)),)
    step = Record(
        id="a", key="", code=NASTY, inputs=inputs, modules=modules, packages={NASTY: NASTY}
    )
    outputs = (Value(scalar=NASTY, text=NASTY),)
    result = made_by(step, workflow=NASTY, params={NASTY: NASTY}, outputs=outputs)
    html = lxml.html.fromstring(
        page(result, with_code=True, document=NASTY, drafts={NASTY: result})
    )

    assert not html.xpath("//script | //*[@style]")
    assert NASTY in html.text_content()


def test_a_shared_servers_result_is_run_by_its_numbers():
    result = made_by(Record(id="a", key=""), wfid=119, number=3)
    assert "vt-publish run 119 --version 3" in page_body(result)


@given(st.lists(st.tuples(st.text("ab潮", min_size=1), st.sets(st.integers(0, 20))), max_size=12))
def test_no_box_of_a_drawing_covers_another_or_leaves_it(parts):
    upstream = [set() for _ in range(len(parts) + 1)]
    for at, (_, consumers) in enumerate(parts, 1):
        for consumer in consumers or {0}:
            upstream[consumer % at].add(at)
    names = ["last", *(name for name, _ in parts)]
    modules = tuple(Module(name, tuple(ups)) for name, ups in zip(names, upstream, strict=True))
    svg = drawing(made_by(Record(id="a", key="", modules=modules)))
    left, _, width, height = map(float, svg.get("viewbox").split())
    boxes = [[float(r.get(n)) for n in ("x", "y", "width", "height")] for r in svg.iter("rect")]

    assert len(boxes) == len(modules) + 1
    assert all(left <= x and x + w <= left + width and y + h <= height for x, y, w, h in boxes)
    for (x, y, w, _), (x2, y2, w2, _) in itertools.combinations(boxes, 2):
        assert y != y2 or x + w < x2 or x2 + w2 < x
