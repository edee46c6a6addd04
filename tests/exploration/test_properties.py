"""Diff, analogy and query on generated pipelines, texts and queries."""

import contextlib
import copy

from hypothesis import given
from hypothesis import strategies as st

from vt_publish.errors import VtError
from vt_publish.exploration.analogy import Analogy
from vt_publish.exploration.comparison import GraphChange, namesakes
from vt_publish.exploration.examples import Example, fragment
from vt_publish.exploration.matching import match
from vt_publish.exploration.merging import merge
from vt_publish.exploration.search import Query
from vt_publish.exploration.syntax import parse_query
from vt_publish.workflows.versions import History, pipeline_version

NAMES = ("Read", "Smooth", "Plot", "Join")


def module(number, name, **values):
    functions = [{"name": port, "params": [str(value)]} for port, value in values.items()]
    return {"id": number, "package": "lab", "name": name, "namespace": "", "functions": functions}


def chain(*names, first=0):
    return {
        "modules": [module(number, name) for number, name in enumerate(names, first)],
        "connections": [[n, "value", n + 1, "data"] for n in range(first, first + len(names) - 1)],
    }


@st.composite
def pipelines(draw):
    ids = sorted(draw(st.sets(st.integers(0, 7), max_size=7)))
    values = st.dictionaries(st.sampled_from(["size", "step"]), st.integers(0, 2))
    modules = [module(number, draw(st.sampled_from(NAMES)), **draw(values)) for number in ids]
    connections = [
        [draw(st.sampled_from(ids[:place])), "value", number, port]
        for place, number in enumerate(ids[1:], 1)
        for port in draw(st.sets(st.sampled_from(["data", "other"])))
    ]
    return {"modules": modules, "connections": sorted(connections)}


def content(pipeline, ids=None):
    """In a form that compares equal, with other ids if given."""
    pipeline = copy.deepcopy(pipeline)
    for item in pipeline["modules"] if ids else ():
        item["id"] = ids[item["id"]]
    for item in pipeline["connections"] if ids else ():
        item[::2] = [ids[end] for end in item[::2]]
    return pipeline_version("", pipeline).pipeline


@given(pipelines(), pipelines())
def test_a_to_b_applied_to_a_gives_b(a, b):
    change = GraphChange(a, b, namesakes(a, b))
    made = Analogy(change, a, namesakes(a))

    assert made.skipped == []
    assert content(made.pipeline) == content(b, change.back | made.added)


@given(pipelines())
def test_a_pipeline_under_other_ids_is_matched_whole(a):
    other = content(a, {number: 100 - number for number in range(8)})

    assert not GraphChange(a, other, {})


@given(pipelines(), pipelines(), pipelines())
def test_any_analogy_leaves_a_sound_pipeline(a, b, c):
    made = Analogy(GraphChange(a, b, namesakes(a, b)), c, {}).pipeline

    ids = [item["id"] for item in made["modules"]]
    inputs = [tuple(item[2:]) for item in made["connections"]]
    assert len(set(ids)) == len(ids) and len(set(inputs)) == len(inputs)
    assert {end for item in made["connections"] for end in item[::2]} <= set(ids)


def test_a_module_of_another_kind_matches_by_its_neighbours_and_a_stranger_does_not():
    a = chain("Read", "ConeSource", "Plot")
    c = chain("Read", "SphereSource", "Plot", first=10)
    c["modules"].append(module(20, "Mail"))
    a["modules"].append(module(3, "Print"))

    assert match(a, c, {}) == {0: 10, 1: 11, 2: 12}


def test_of_two_alike_modules_the_one_in_the_right_place_matches():
    a = chain("Read", "Smooth", "Plot")
    c = chain("Smooth", "Join", "Read", "Smooth", "Plot", first=10)

    assert match(a, c, {})[1] == 13


def test_an_inserted_module_goes_in_where_the_target_has_a_step_more():
    a, b = chain("Read", "Plot"), chain("Read", "Smooth", "Plot", first=5)
    made = Analogy(GraphChange(a, b, {}), chain("Read", "Join", "Plot", first=10), {})

    assert sorted(item[::2] for item in made.pipeline["connections"]) == [
        [6, 12],
        [10, 11],
        [11, 6],
    ]


lines = st.lists(st.sampled_from(["a = 1", "a = 2", "b = f(a)", "", "plot(b)", "b = g(a, 2)"]))


@given(lines, lines)
def test_a_change_of_text_applied_to_its_own_start_gives_its_end(old, new):
    assert merge(old, new, old) == (new, [])


@given(lines, lines)
def test_no_change_of_text_changes_nothing(old, other):
    assert merge(old, old, other) == (other, [])


def test_a_line_that_is_moved_keeps_the_targets_own_value():
    old, new = ["k = 1", "load()", "plot()"], ["load()", "plot()", "k = 1"]

    assert merge(old, new, ["k = 7", "load()", "plot()"]) == (["load()", "plot()", "k = 7"], [])


@given(st.lists(pipelines(), max_size=6), st.data())
def test_a_search_of_the_history_finds_what_a_look_at_each_version_finds(versions, data):
    history = History(workflow="w")
    for pipeline in versions:
        parent = data.draw(st.sampled_from([None, *history.nodes]))
        history.add(pipeline_version("w", pipeline), parent)
    pattern = fragment(data.draw(st.sampled_from(["Plot(Read())", "_(Smooth(size=1))", "Join()"])))

    found = Query("step>0", pattern).search(history)

    def matches(pipeline):
        steps = (
            f for item in pipeline["modules"] for f in item["functions"] if f["name"] == "step"
        )
        return any(f["params"] != ["0"] for f in steps) and Example(pattern).find(pipeline)

    expected = [name for name in history.nodes if matches(history.version(name).pipeline)]
    assert [item.node.id for item in found] == expected


@given(st.text() | st.text("ab:<>=!~\"' -*[.1 ") | st.text("()_,=a\n*[]"))
def test_any_text_is_a_query_or_gets_a_clear_error(text):
    try:
        assert bool(parse_query(text)) == bool(text.split())
    except VtError as error:
        assert "column" in error.message
    with contextlib.suppress(VtError):
        Query(text).search(History(workflow="w"))
    with contextlib.suppress(VtError):
        Example(fragment(text))


def gathering(*sources):
    """A vistrail in which these feed one port, in this order."""
    return {
        "dialect": "vistrails",
        "modules": [module(0, "List"), *(module(n, f"Step{n}") for n in sorted(sources))],
        "connections": [[number, "value", 0, "head"] for number in sources],
    }


orders = st.lists(st.integers(1, 5), unique=True)


@given(orders, orders)
def test_the_order_of_a_ports_connections_is_compared_and_carried_over(first, second):
    a, b = gathering(*first), gathering(*second)
    change = GraphChange(a, b, namesakes(a, b))

    assert bool(change) == (first != second)
    assert content(Analogy(change, a, namesakes(a)).pipeline) == content(b)


def test_namesakes_from_two_namespaces_or_files_differ():
    for key, one, other in (("namespace", "read", "write"), ("package", "a.steps", "b.steps")):
        a, b = ({**chain(), "modules": [module(0, "CSV") | {key: at}]} for at in (one, other))
        assert GraphChange(a, b, namesakes(a, b))


def test_a_vistrails_module_is_the_same_in_its_packages_new_home():
    old = module(0, "MplBar") | {"package": "edu.utah.sci.vistrails.matplotlib.new"}
    new = module(6, "MplBar") | {"package": "org.vistrails.vistrails.matplotlib", "namespace": "x"}

    assert GraphChange(*({**chain(), "modules": [m]} for m in (old, new)), {}).pairs == {0: 6}


def test_an_analogy_does_not_add_what_is_there_already():
    a, b = chain("Read"), chain("Read", "Smooth", "Plot")
    c = chain("Read", "Smooth", "Plot", first=10)

    made = Analogy(GraphChange(a, b, {}), c, {})

    assert (made.pipeline, made.carried) == (c, [])


def matching_versions(text, *versions, example=None):
    history, parent = History(workflow="w"), None
    for pipeline in versions:
        parent = history.add(pipeline_version("w", pipeline), parent).id
    found = Query(text, example and fragment(example)).search(history)
    return [list(history.nodes).index(item.node.id) for item in found]


def test_a_search_sees_a_module_that_took_over_anothers_id_and_connections():
    versions = chain("Read", "Join"), chain("Read", "Plot"), chain("Smooth", "Plot")

    assert matching_versions("", *versions, example="Plot(Read())") == [1]


def test_an_input_ports_default_is_found_under_its_name():
    first = {**chain(), "modules": [module(0, "InputPort", Default=2021)]}
    named = copy.deepcopy(first)
    named["modules"][0]["functions"].append({"name": "name", "params": ["year"]})

    assert matching_versions("year>2020", first, named) == [1]


def test_a_port_of_several_values_is_compared_by_value():
    pipeline = chain("Plot")
    pipeline["modules"][0]["functions"] = [{"name": "SetColor", "params": ["1.0", "0.0", "0.5"]}]

    for text in ("color=1,0,.5", 'color="(1, 0, 0.5)"', "color=* AND color!=1,1,1"):
        assert matching_versions(text, pipeline) == [0]
    assert matching_versions("color!=1,0,.5", pipeline) == []
