"""Input past a limit. benchmarks/faults.py also tries what is just within, and documents."""

import threading

import pytest

from faults import straining
from vt_publish.errors import VtError
from vt_publish.exploration.examples import Example, fragment
from vt_publish.provenance import graphviz
from vt_publish.workflows.drawings import pipeline_dot
from vt_publish_server.access import OPERATOR, Visitor
from vt_publish_server.service import rates


@pytest.mark.parametrize("name", straining.COMPUTED)
def test_too_much_to_match_search_or_draw_is_refused(name):
    straining.check_refused(straining.COMPUTED[name])


@pytest.fixture(scope="module")
def asker(lab):
    return straining.Asker(lab)


@pytest.mark.parametrize("name", straining.ASKED)
def test_too_much_for_a_shared_server_is_refused(asker, name):
    straining.check_refused(straining.ASKED[name], asker)


def test_a_connected_example_is_found_among_thousands_of_modules():
    graph = straining.graph(3000, links=0)
    graph["connections"] = [[id, "out", id + 1, ""] for id in range(2996, 2999)]

    assert Example(fragment("_(_(_(_())))")).find(graph) == [2996, 2997, 2998, 2999]


@pytest.mark.parametrize("draw", [lambda dot: graphviz.draw(dot, []), graphviz.LiveDrawing().svg])
def test_a_layout_that_takes_too_long_is_given_up(monkeypatch, draw):
    monkeypatch.setattr(graphviz, "_MOST_SECONDS", 0.01)

    with pytest.raises(VtError, match="laying out the drawing took more than"):
        draw(pipeline_dot(straining.graph(1000, links=2)))


def test_visitors_who_wait_cannot_take_all_of_a_servers_threads():
    workers = threading.Semaphore(100)
    inside = [rates.turn(Visitor(), workers) for _ in range(rates._MOST_WAITING)]
    for turn in inside:
        turn.__enter__()
    try:
        with (
            rates.turn(OPERATOR, workers),
            pytest.raises(VtError, match="too many visitors"),
            rates.turn(Visitor(), workers),
        ):
            pass
    finally:
        for turn in inside:
            turn.__exit__(None, None, None)
