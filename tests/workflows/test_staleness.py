"""After an edit, a workflow gives what a clean build gives, however the edit reaches a module."""

import textwrap

import pytest

from core.helpers import build, pictures, source, texts, value

HEAD = "import vt_publish as vt\nimport matplotlib as mpl\n"
ALONE = "\n@vt.workflow\ndef w(): return m()"
SIZE = "@vt.module\ndef m(): return int(mpl.rcParams['font.size'])"
HELPER = """\
import matplotlib as mpl
def a(): pass
def b(): return NUMBER
def style(): mpl.rcParams["font.size"] = NUMBER
"""
# Each gives NUMBER, which is edited in the workflow's file and in its helper.
ROUTES = {
    "a constant in a top-level statement": f"N = NUMBER\nmpl.rc('font', size=N)\n{SIZE}{ALONE}",
    "a helper called at the top": f"from helper import style as s\ns()\n{SIZE}{ALONE}",
    "a call that is only named like ours": "def my_command(): mpl.rc('font', size=NUMBER)\n"
    f"done = my_command()\n{SIZE}{ALONE}",
    "a style set while wiring": f"{SIZE}\n@vt.workflow\ndef w():\n"
    "    mpl.rc('font', size=NUMBER)\n    return m()",
    "a decorator's argument": "@vt.module\n@mpl.rc_context({'font.size': NUMBER})\n"
    f"def m(): return int(mpl.rcParams['font.size']){ALONE}",
    "an import inside": "from helper import a\n@vt.module\ndef m():\n"
    f"    from helper import b\n    return b(){ALONE}",
    "a name in a string": "import pandas as pd\nN = NUMBER\n@vt.module\n"
    f"def m(): return len(pd.DataFrame(dict(x=range(9))).query('x < @N')){ALONE}",
    "a computed name": "def f1(): return NUMBER\n@vt.module\n"
    f"def m(n=1): return globals()[f'f{{n}}'](){ALONE}",
    "a field's factory": "from dataclasses import dataclass, field\n@dataclass\nclass C:\n"
    "    n: int = field(default_factory=lambda: NUMBER)\n"
    f"@vt.module\ndef m(): return C().n{ALONE}",
    "a bound method": f"get = {{'n': NUMBER}}.get\n@vt.module\ndef m(): return get('n'){ALONE}",
    "a function in a library's object": "from types import SimpleNamespace\n"
    "def f(): return NUMBER\n@vt.module\ndef m(box): return box.f()\n"
    "@vt.workflow\ndef w(): return m(SimpleNamespace(f=f))",
    "a dispatched function": "import functools\n@functools.singledispatch\ndef f(x): pass\n"
    f"@f.register\ndef g(x: int): return NUMBER\n@vt.module\ndef m(): return f(1){ALONE}",
    "a global that another module sets": "SEEN = {}\n@vt.module\ndef put(): SEEN['n'] = NUMBER\n"
    "@vt.module\ndef m(): return SEEN['n']\n@vt.workflow\ndef w():\n    put()\n    return m()",
    "a global that another module begins to set": "N = 1\n@vt.module\ndef put():\n    global N\n"
    "    N = NUMBER\n@vt.module\ndef zero(): return 0\n@vt.module\ndef m(x): return N + x\n"
    "@vt.module\ndef same(x): return x\n"
    "@vt.workflow\ndef w():\n    x = zero()\n    put()\n    return same(m(x))",
    "a file that an unconnected module writes": "from pathlib import Path\n"
    "@vt.module\ndef put(): Path('n.txt').write_text('NUMBER')\n"
    "@vt.module\ndef m(): return int(Path('n.txt').read_text())\n"
    "@vt.workflow\ndef w():\n    put()\n    return m()",
}


def write(project, text):
    project.write("flows.py", HEAD + textwrap.dedent(text))


def test_an_edit_is_seen_by_whatever_route_it_reaches_a_module(project):
    blocks = [value("value", f"filename=r{n}/flows.py") for n in range(len(ROUTES))]
    for number in "12":
        for n, text in enumerate(ROUTES.values()):
            project.write(f"r{n}/flows.py", HEAD + text.replace("NUMBER", number))
            project.write(f"r{n}/helper.py", HELPER.replace("NUMBER", number))

        found = zip(ROUTES, texts(project, *blocks), strict=True)
        assert [route for route, text in found if text != number] == []


@pytest.mark.parametrize("seeding", ["", "random.seed(1)"])
def test_two_calls_of_a_random_module_stay_two_samples(project, seeding):
    def samples(extra):
        write(
            project,
            f"""
            import random
            {seeding}
            @vt.module
            def noise(): return random.random()
            @vt.module
            def pair(a, b, extra): return f"{{a}} {{b}}"
            @vt.workflow
            def w(): return pair(noise(), noise(), {extra})
            """,
        )
        return texts(project, value("value", "filename=flows.py"))[0].split()

    first = samples(1)

    assert first[0] != first[1] and samples(2) == first


def test_a_module_gives_the_same_whether_or_not_those_before_it_were_cached(project):
    block = value("value", "filename=flows.py")
    for extra in "12":
        write(
            project,
            f"""
            import random
            random.seed(1)
            @vt.module
            def first():
                mpl.rc("font", size=30)
                return random.random()
            @vt.module
            def second(x, extra): return f"{{mpl.rcParams['font.size']}} {{random.random()}}"
            @vt.workflow
            def w(): return second(first(), {extra})
            """,
        )
        incremental = texts(project, block)

    assert incremental == texts(project, block, force=True)


def test_every_consumer_of_a_generator_gets_all_of_it(project):
    write(
        project,
        """
        @vt.module
        def numbers(): yield from (1, 2, 3)
        @vt.module
        def total(xs, start): return sum(xs, start)
        @vt.workflow
        def w():
            xs = numbers()
            return {"a": total(xs, 0), "b": total(xs, 10)}
        """,
    )

    assert texts(project, *(value(name, "filename=flows.py") for name in "ab")) == ["6", "16"]


def test_a_figure_can_be_passed_on_to_several_modules(project):
    def drawn(title, **options):
        write(
            project,
            f"""
            import matplotlib.pyplot as plt
            @vt.module
            def base():
                figure, axes = plt.subplots(figsize=(2, 1))
                axes.plot([1, 2])
                return {{"figure": figure, "axes": axes}}
            @vt.module
            def titled(parts, text):
                parts["axes"].set_title(text)
                return parts["figure"]
            @vt.workflow
            def w():
                parts = base()
                return {{"a": titled(parts, "a"), "b": titled(parts, "{title}")}}
            """,
        )
        return pictures(build(project, source("filename=flows.py"), **options)[0])

    first, second = drawn("b"), drawn("c")

    assert len(first) == 2 and first[0] == second[0] and first[1] != second[1]
    assert second == drawn("c", force=True)


def test_a_drawing_names_no_absolute_path_and_no_value_from_the_environment(project, monkeypatch):
    monkeypatch.setenv("TIDE_KEY", "very-secret-key")
    write(
        project,
        """
        import os
        @vt.module
        def m(path, key): return 1
        @vt.workflow
        def w(): return m(os.path.abspath("tides.csv"), "Bearer " + os.environ["TIDE_KEY"])
        """,
    )
    block = source("filename=flows.py, showworkflow, format=svg")

    drawing = pictures(build(project, block, formats=("svg",))[0])[0].decode()

    assert "path = tides.csv" in drawing and "secret" not in drawing


def test_a_module_that_writes_to_a_programs_file_does_not_corrupt_the_cache(project):
    project.write("words.txt", "a")
    for mark in "12":
        write(
            project,
            f"""
            duplicate = vt.command("cp {{source}} {{result}}", outputs={{"result": ".txt"}})
            @vt.module
            def sign(path):
                path.write_text(path.read_text() + "{mark}")
                return path.read_text()
            @vt.workflow
            def w(): return sign(duplicate("words.txt").result)
            """,
        )

        assert texts(project, value("value", "filename=flows.py")) == [f"a{mark}"]


def test_going_back_to_earlier_code_makes_its_kept_value_the_latest_again(project):
    blocks = [value("value", f"filename=flows.py, workflow={name}") for name in ("maker", "user")]
    for number in "121":
        write(
            project,
            f"""
            @vt.workflow
            def maker(): return vt.keep({number}, "n")
            @vt.workflow
            def user(): return vt.stored("n")
            """,
        )

        assert texts(project, *blocks) == [number, number]


def test_another_port_of_the_same_module_is_another_result(project):
    ids = set()
    for port in (0, 1):
        write(
            project,
            "@vt.module\ndef m() -> tuple[int, int]: return 1, 2\n"
            f"@vt.workflow\ndef w(): return m()[{port}]",
        )
        ids.add(build(project, value("value", "filename=flows.py"))[0].result.id)

    assert len(ids) == 2


def test_an_old_version_keeps_the_helper_that_its_module_imports_late(project):
    write(project, f"@vt.module\ndef m():\n    import helper\n    return helper.N{ALONE}")
    project.write("helper.py", "N = 1")
    project.vt("tag", "flows.py", "old")
    project.write("helper.py", "N = 2")

    assert texts(project, value("value", "filename=flows.py")) == ["2"]
    assert texts(project, value("value", "filename=flows.py, tag=old")) == ["1"]
    assert texts(project, value("value", "filename=flows.py")) == ["2"]
