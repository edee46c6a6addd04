"""A figure's other format is drawn after the build, so that a second document runs nothing."""

import pytest

from core.helpers import PLOT, build, cell, figure, pictures

FIGURES = (
    figure("plt.plot([1, 3, 2]); plt.title('left open')"),
    figure("for n in (1, 2):\n    plt.figure().add_subplot().bar([0], [n])"),
    figure("line, = plt.plot([2, 1]); fig = plt.gcf(); plt.show(); line.set_color('red')"),
    figure("plt.rc('font', size=20); plt.subplots(layout='constrained')[1].set_title('laid out')"),
)


@pytest.mark.parametrize(("first", "second"), [("png", "pdf"), ("pdf", "png")])
def test_a_format_drawn_later_is_as_if_it_had_been_asked_for(project, make_project, first, second):
    blocks = (cell(PLOT), *FIGURES)
    build(project, *blocks, formats=(first,))
    events = []
    later = build(project, *blocks, name="other.doc", formats=(second,), listener=events.append)
    assert not [event for event in events if event.get("state") == "running"]
    direct = build(make_project("direct"), *blocks, formats=(second,))
    assert all(map(pictures, direct[1:]))
    assert list(map(pictures, later)) == list(map(pictures, direct))
