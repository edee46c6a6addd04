"""A vistrail's pipeline runs by the original's rules."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vt_publish as vt
from legacy.building import Flow, Raw, one_project
from vt_publish.legacy.runtime import classic, constants, python2

project = pytest.fixture(one_project, scope="module", name="project")


@pytest.fixture
def flow():
    return Flow()


def value(path, output, **options):
    return vt.run(path, output=output, **options).value


def refusal(path, **options):
    with pytest.raises(vt.VtError) as raised:
        vt.run(path, **options)
    return raised.value


def test_an_empty_parameter_is_its_types_default(project, flow):
    kinds = ("Integer", "Float", "String", "Boolean", "List", "Dictionary", "Color")
    for kind in kinds:
        flow.add("StandardOutput", value=flow.add(kind, value=Raw(kind, ""))["value_as_string"])

    printed = vt.run(flow.save(project)).stdout

    assert printed.splitlines() == ["0", "0.0", "", "False", "[]", "{}", "1.0,1.0,1.0"]


def test_a_scalar_port_takes_the_first_value_and_a_list_port_all(project, flow):
    number, items = flow.add("Integer", value=2), flow.add("List", value=[3, 4])
    ins = {"one": "Integer", "many": "Integer*", "list": "List", "pair": "Variant"}
    flow.script(
        "print one, many, list, pair",
        ins,
        one=(number["value"], 1),
        many=(number["value"], items["value"], 1),
        list=(items["value"], [1]),
        pair=[Raw("Integer", "1"), Raw("String", "a")],
    )

    assert vt.run(flow.save(project)).stdout == "1 [1, 2, 3, 4] [1, 3, 4] (1, 'a')\n"


def test_loops_spread_downstream_with_the_deepest_port_outermost(project, flow):
    outs = {"deep": "String**", "flat": "String*", "none": "String*"}
    lists = flow.script("deep = [['a', 'b'], ['c']]; flat = ['1', '2']; none = []", outs=outs)
    joined = flow.add("ConcatenateString", str1=lists["flat"], str2=lists["deep"])
    later = flow.add("ConcatenateString", str1=joined["value"], str2="!")
    empty = flow.add("ConcatenateString", str1=lists["none"])
    path = flow.save(project)

    assert value(path, later.at("value")) == [["1a!", "1b!", "2a!", "2b!"], ["1c!", "2c!"]]
    assert value(path, empty.at("value")) == []


def test_a_while_loop_feeds_outputs_back_until_its_condition_or_limit(project, flow):
    def doubling(**control):
        ports = {"ins": {"n": "Integer"}, "outs": {"twice": "Integer", "again": "Boolean"}}
        control |= {"while_input": "['n']", "while_output": "twice"}
        return flow.script("twice = 2 * n; again = twice < 50", **ports, n=1, control=control)

    until, limited = doubling(while_cond="again"), doubling(while_cond="again", while_max="3")
    path = flow.save(project)

    assert (value(path, until.at("twice")), value(path, limited.at("twice"))) == (64, 8)


def test_a_group_loops_as_a_whole_and_runs_its_sinks(project, flow):
    inner = Flow()
    number, step = inner.add("InputPort", name="n"), inner.add("InputPort", name="step", Default=10)
    total = inner.add(
        "pythoncalc:PythonCalc", op="+", value1=number["InternalPipe"], value2=step["InternalPipe"]
    )
    inner.add("StandardOutput", value=total["value"])
    inner.add("OutputPort", name="sum", InternalPipe=total["value"])
    group = flow.group(inner, n=flow.add("List", value=[1, 2])["value"])
    flow.add("OutputPort", name="all sums", InternalPipe=group["sum"])

    result = vt.run(flow.save(project), output="all sums")

    assert (result.value, result.stdout) == ([11, 12], "11.0\n12.0\n")


def test_params_set_aliases_as_text_or_literals_and_unknown_ones_are_refused(project, flow):
    ins = {"n": "Integer", "word": "String", "tint": "Color"}
    flow.script(
        "print n + 1, repr(word), tint.tuple",
        ins,
        n=Raw("Integer", "1", "count"),
        word=Raw("String", "a", "the word"),
        tint=Raw("Color", "0,0,0", "tint"),
    )
    path = flow.save(project)

    given = vt.run(path, params={"count": "4", "the word": 7, "tint": (1, 0.5, 0)})
    typed = project.vt("run", path, "--param", "the word=b c", "--param", "tint=0,1,0")

    assert given.stdout == "5 '7' (1.0, 0.5, 0.0)\n"
    assert typed.stdout == "2 'b c' (0.0, 1.0, 0.0)\n"
    unknown = refusal(path, params={"cont": 1})
    assert (unknown.code, unknown.remedy) == ("unknown-parameter", 'Did you mean "count"?')
    assert (
        '"many" on its input "n" is no Integer' in refusal(path, params={"count": "many"}).message
    )


def test_params_can_name_a_modules_port(project, flow):
    pair = [Raw("Integer", "0"), Raw("Float", "1")]
    script = flow.script("print pair, n", {"pair": "Variant", "n": "Float"}, pair=pair)
    path = flow.save(project)

    given = {script.at("pair"): (2, 3), script.at("n"): 4}
    assert vt.run(path, params=given).stdout == "(2, 3.0) 4.0\n"
    assert "takes 2 values" in refusal(path, params={script.at("pair"): 2}).message
    assert "stands for code" in refusal(path, params={script.at("source"): "pass"}).message


def test_any_output_can_be_quoted_whatever_its_size_and_name(project, flow):
    outs = {"long": "List", "unset": "Float", "two words": "Float"}
    source = f"{project.mark('made')}\nlong = range(1000); self.set_output('two words', 0.5)"
    made = flow.script(source, outs=outs)
    path = flow.save(project)

    assert value(path, made.at("long")) == list(range(1000))
    assert value(path, made.at("long[-1]")) == 999
    assert value(path, made.at("two words")) == 0.5
    assert project.ran() == ["made"]
    assert 'no value on an output "unset"' in refusal(path, output=made.at("unset")).message
    assert f'"{made.at("two words")}"' in refusal(path, output="9.two words").remedy


def test_params_are_never_run_as_code(project, flow):
    flow.add("List", value=Raw("List", "[]", "items"))
    flow.add("PythonSource", source=Raw("String", "pass", "code"))
    path = flow.save(project)

    assert "is no List" in refusal(path, params={"items": "list('abc')"}).message
    assert "stands for code" in refusal(path, params={"code": "print 1"}).message


def test_python_2_source_behaves_as_it_did(project, flow):
    flow.script(
        "import numpy, string, cPickle, csv\r"
        "x = 7; x /= 2\r"
        "print x, -7 / 2, 7 / 2.0, list(numpy.array([7]) / 2) == [3], 0.1 + 0.2, round(2.5)\r\n"
        "if x <> 4:\n"
        "\tprint `10L`, 010, {1: 2}.keys() + map(abs, [-3]), {}.has_key(1)\n"
        "        print string.join(sorted('abc', lambda a, b: cmp(b, a))), '1+1%20' + '\\u'\n"
        "try: raise ValueError, 'old'\n"
        "except ValueError, error: print >>__import__('sys').stdout, error\n"
        "made = self.interpreter.filePool.create_file(suffix='.csv')\n"
        "out = file(made.name, 'wb'); out.write('a,b'); out.close()\n"
        "print csv.reader(open(made.name, 'rb')).next()\n"
        "print numpy.fromstring('ab', numpy.uint8).astype(numpy.int), numpy.NaN, 'x'.decode()\n"
    )
    flow.script("from __future__ import division\nprint 1 / 2")

    assert vt.run(flow.save(project)).stdout.splitlines() == [
        "3 -4 3.5 True 0.3 3.0",
        "10 8 [1, 3] False",
        "c b a 1+1%20\\u",
        "old",
        "['a', 'b']",
        "[97 98] nan x",
        "0.5",
    ]


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        ("print 'a',; print\nprint 'b\\n',; print 'c',; print 'd'", "a\nb\nc d\n"),
        ("from __future__ import print_function\nprint(1, end=' '); print()", "1 \n"),
        ("from __future__ import (with_statement,\n division)\nprint eval('1/2')", "0.5\n"),
        ("from __future__ import with_statement\ndivision = 1/2; print division", "0\n"),
        ("print '%s' % (.1 + .2), '{}'.format(1 / 3.)", "0.3 0.333333333333\n"),
        ("a, i = [7, 9], iter([0, 1])\na[next(i)] /= 2\nprint a", "[3, 9]\n"),
        ("from math import floor; print floor(7.5) / 2", "3.5\n"),
        ("print eval('1/2'); exec 'print 3/2'", "0\n1\n"),
        ("print unicode('a', 'utf-8'), str(), 'b'.decode('ascii')", "a  b\n"),
        (
            "import numpy as n; print n.zeros((1.0, 2)).shape, len(n.linspace(0, 1, 3.))",
            "(1, 2) 3\n",
        ),
        ("min = 4\nfrom numpy import *\nprint min, max(1, 2), [float64(.5)]", "4 2 [0.5]\n"),
    ],
)
def test_python_3_would_have_printed_otherwise(capsys, source, printed):
    python2.run(source, "<script>", {})

    assert capsys.readouterr().out == printed


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_printed_float_reads_back_to_twelve_digits(number):
    text = classic.text(number)

    assert constants.parse(text, "Float") == pytest.approx(number, rel=1e-11)
    assert not text.lstrip("-").isdigit()


def test_a_failure_names_the_module_and_spares_unrelated_outputs(project, flow):
    inner = Flow()
    inner.script("x = 1\nx / 0")
    flow.group(inner)
    sound = flow.add("Integer", value=3)
    path = flow.save(project)

    error = refusal(path)

    assert "PythonSource (module 1 in module 1) raised ZeroDivisionError" in error.message
    assert "line 2" in error.detail and "vt_publish" not in error.detail
    assert value(path, sound.at("value")) == 3


def test_a_crash_takes_down_one_kernel_and_names_the_module(project, flow):
    flow.add("StandardOutput", value="fine")
    good = flow.save(project, "good.xml")
    flow.script("import os, signal\nos.kill(os.getpid(), signal.SIGKILL)")

    error = refusal(flow.save(project))

    assert error.code == "kernel-died" and "PythonSource (module 2)" in error.message
    assert vt.run(good).stdout == "fine\n"


@pytest.mark.parametrize(
    ("name", "inputs", "told"),
    [
        ("org.example.maps:Map", {}, "needs the package org.example.maps"),
        ("Integr", {}, 'Did you mean "Integer"?'),
        ("Not", {"inptu": True}, 'Not (module 2) has no input "inptu"'),
    ],
)
def test_what_is_unknown_is_named_before_anything_runs(project, flow, name, inputs, told):
    flow.script(project.mark("ran"))
    flow.add(name, **inputs)

    assert told in str(refusal(flow.save(project)))
    assert project.ran() == []


def test_the_files_own_upgrade_runs_if_the_stored_version_cannot(project, flow):
    upgrade = Flow()
    flow.add("OutputWindow", value="old")
    upgrade.add("StandardOutput", value="upgraded")

    assert vt.run(flow.save(project, upgrade=upgrade), tag="first").stdout == "upgraded\n"


def test_an_installed_package_can_supply_what_a_vistrail_lacks(project, flow, monkeypatch):
    points = "[vt_publish.packages]\norg.example.words = words:package\n"
    project.write("site/words-1.dist-info/METADATA", "Name: words\nVersion: 1\n")
    project.write("site/words-1.dist-info/entry_points.txt", points)
    project.write(
        "site/words.py",
        """
        import vt_publish as vt
        package = vt.Package("org.example.words", "1")

        @package.module
        def Shout(text: str, mark: str = "!"):
            return text.upper() + mark
        """,
    )
    monkeypatch.setenv("PYTHONPATH", str(project / "site"))
    flow.add("StandardOutput", value=flow.add("org.example.words:Shout", text="hi")["value"])

    assert vt.run(flow.save(project)).stdout == "HI!\n"


def test_a_workflow_imports_only_the_libraries_that_it_uses(project, flow):
    flow.script(
        "import sys  # not matplotlib, sklearn or vtk\n"
        "print [n for n in sys.modules if n.startswith(('vtk', 'skl', 'matplotl', 'numpy'))]"
    )

    assert vt.run(flow.save(project)).stdout == "[]\n"


def test_a_file_from_elsewhere_runs_with_this_projects_settings(project, flow, tmp_path):
    project.write("vt-publish.toml", '[mirrors]\n"lost:data" = "data.txt"\n')
    project.write("data.txt", "mirrored")
    flow.add("StandardOutput", value=flow.add("url:DownloadFile", url="lost:data")["file"])
    outside = flow.save(project).rename(tmp_path / "outside.xml")

    assert project.json("run", outside, "--tag", "first")["stdout"] == "mirrored\n"
    assert project.json("tags", outside) == {"first": 1}
    assert not (tmp_path / ".vt-publish").exists()


def test_grouping_keeps_each_of_a_ports_connections_once(project, flow):
    one, two = (flow.add("Integer", value=number)["value"] for number in (1, 2))
    gathered = flow.add("List", head=(one, two))
    last = flow.add("List", value=gathered["value"])
    path = flow.save(project, "grouped.xml")
    edit = vt.history(path).edit()

    edit.group([int(gathered.id)])

    assert value(path, last.at("value"), version=edit.commit()) == [1, 2]
