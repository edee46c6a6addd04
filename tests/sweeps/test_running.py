"""Sweeps from the command line and from Python, on real kernels."""

import signal
import subprocess

import numpy as np
import pytest
from PIL import Image

import vt_publish as vt
from support import BIN, eventually, has_feature, needs_feature, shared

SWATCH = "Image.new('RGB', (80, 60), (red, green, 0))"


def flow(project, name, body, *, upstream="pass"):
    project.write(
        name,
        f"""
        import os, time
        import vt_publish as vt

        @vt.module
        def load():
            {project.mark("load")}
            {upstream}
            return 10

        @vt.module
        def scale(x, k: int):
            {project.mark("point")}
            {body}
            return x * k

        @vt.workflow
        def scaled(k: int = 1):
            return {{"y": scale(load(), k)}}
        """,
    )


def cells(project, name, *bodies, upstream="pass"):
    head = f"# %%\nimport os, time\n{project.mark('load')}\nx = 10\n{upstream}\n"
    rest = "\n# %%\n".join(bodies)
    project.write(name, f"{head}# %%\nk = 1\n{project.mark('point')}\ny = x * k\n{rest}\n")


def values(source, params, **options):
    found = vt.sweep(source, params, output="y", **options)
    assert [str(point.error) for point in found.failed] == []
    return [point.value for point in found]


@pytest.mark.parametrize("write", [flow, pytest.param(cells, marks=needs_feature("fork"))])
def test_shared_work_runs_once_and_points_run_side_by_side(bench, write):
    name = f"meet_{write.__name__}.py"
    hall = bench / ".vt-publish" / "cache" / name  # What is in there is no input.
    count = f"len(os.listdir('{hall}'))"
    wait = f"any({count} == 3 or time.sleep(0.02) for _ in range(900))"  # The last two must meet.
    write(bench, name, f"os.makedirs(f'{hall}/{{k}}'); assert {count} == 1 or {wait}")

    points = bench.json("sweep", name, "--param", "k=1..3", "--output", "y")

    assert [(p["params"], p["value"], p["images"]) for p in points] == [
        ({"k": k}, 10 * k, []) for k in (1, 2, 3)
    ]
    assert bench.ran() == ["load", "point", "point", "point"]


@pytest.mark.parametrize("write", [flow, cells])
def test_a_failed_point_does_not_stop_the_rest_and_only_it_runs_again(bench, write):
    name = f"fail_{write.__name__}.py"
    write(bench, name, "1 / (k - 2); k == 3 and os._exit(1)")
    command = ("sweep", name, "--param", "k=1..4", "--output", "y", "--csv", "fail.csv")

    points = bench.json(*command, expect=1)

    assert [point["value"] for point in points] == [10, None, None, 40]
    assert "ZeroDivisionError" in points[1]["error"]["message"]
    assert "ZeroDivisionError" in (bench / "fail.csv").read_text().splitlines()[2]
    bench.ran()
    assert values(name, {"k": np.array([4, 1])}) == [40, 10]
    assert bench.ran() == []


@pytest.mark.parametrize("write", [pytest.param(flow, marks=needs_feature("fork")), cells])
def test_an_interrupted_sweep_goes_on_where_it_stopped(bench, tmp_path, write):
    name, stuck = f"stop_{write.__name__}.py", tmp_path / "stuck"
    write(bench, name, f"k > 2 and os.mkdir(f'{stuck}{{k}}') is None and time.sleep(60)")
    bench.edit(name, "k > 2 and", f"k > 2 and not os.path.exists(f'{stuck}{{k}}') and")
    command = [BIN / "vt-publish", "sweep", name, "--param", "k=1..4", "--output", "y"]
    with subprocess.Popen(command, env=bench.environment(), stderr=subprocess.DEVNULL) as process:
        eventually(lambda: len(list(tmp_path.glob("stuck*"))) == 2)
        process.send_signal(signal.SIGINT)
    bench.ran()

    assert values(name, {"k": range(1, 5)}) == [10, 20, 30, 40]
    assert bench.ran().count("point") == 2


NAP = "time.sleep(0.05)"
WRITERS = {
    "in one cell": [f"open('t.txt', 'w').write(str(y)); {NAP}; y = int(open('t.txt').read())"],
    "across cells": [f"open('t.txt', 'w').write(str(y)); {NAP}", "y = int(open('t.txt').read())"],
    "as a cache": [
        "if not os.path.exists('c.txt'): open('c.txt', 'w').write(str(y))",
        "y = int(open('c.txt').read())",
    ],
    "in a new folder": [
        f"os.mkdir('new'); open(f'new/{{k}}', 'w').close(); {NAP}; y *= len(os.listdir('new'))"
    ],
    "over the shared step's": [
        f"y *= int(open('up.txt').read()); open('up.txt', 'w').write('7'); {NAP}"
    ],
    "over the author's": [
        f"y *= int(open('own.txt').read()); open('own.txt', 'a').write('7'); {NAP}"
    ],
}


@pytest.mark.parametrize("how", WRITERS)
def test_points_that_write_files_never_see_each_others(bench, how):
    name = f"write_{list(WRITERS).index(how)}.py"
    bench.write("own.txt", "1")
    cells(bench, name, *WRITERS[how], upstream="open('up.txt', 'w').write('1')")

    assert values(name, {"k": range(1, 6)}) == [10, 20, 30, 40, 50]
    assert bench.ran().count("load") == 1 or not has_feature("fork")
    assert (bench / "own.txt").read_text() == "1"
    assert not any((bench / left).exists() for left in ("t.txt", "c.txt", "up.txt", "new"))


def test_modules_that_write_one_file_never_see_each_others(bench):
    flow(
        bench, "write_flow.py", WRITERS["in one cell"][0].replace("y = ", "k = ").replace("y", "k")
    )

    assert values("write_flow.py", {"k": range(1, 6)}) == [10, 20, 30, 40, 50]
    assert bench.ran().count("load") == 1


def test_a_shared_module_that_uses_temporary_files_still_runs_once(bench):
    scribble = "import tempfile; tempfile.NamedTemporaryFile().close()"
    flow(bench, "temporary.py", "pass", upstream=f"{scribble}; os.mkdir('t'); os.rmdir('t')")

    assert values("temporary.py", {"k": range(1, 5)}) == [10, 20, 30, 40]
    assert bench.ran().count("load") == 1


def test_a_file_can_pass_from_a_shared_module_to_each_point(bench):
    keep = "open('passed.txt', 'w').write('3')"
    flow(bench, "pass_flow.py", "k *= int(open('passed.txt').read())", upstream=keep)

    assert values("pass_flow.py", {"k": range(1, 5)}) == [30, 60, 90, 120]


def test_points_that_save_one_file_name_each_keep_their_own_figure_and_run_once(bench):
    draw = "plt.figure(figsize=(1, 1), facecolor=(k / 5, 0, 0)); plt.savefig('same.png')"
    cells(bench, "save.py", draw, upstream="import matplotlib.pyplot as plt")

    found = vt.sweep("save.py", {"k": range(1, 6)})

    assert [Image.open(p.images[0]).getpixel((5, 5))[0] for p in found] == [51, 102, 153, 204, 255]
    assert bench.ran() == ["load", *["point"] * 5] or not has_feature("fork")
    assert found._repr_html_().startswith('<img src="data:image/png')


def test_four_dimensions_give_a_grid_a_film_and_a_folder_of_images(bench):
    body = "red = 0\ngreen = 0\nsheet = 0\nframe = 0\nfixed = 0\n"
    bench.write(
        "four.py", f"# %%\nfrom PIL import Image\n# %%\n{body}{SWATCH}.save('swatch.png')\n"
    )
    params = ["red=50,250", "fixed=1", "green=0,200", "sheet=a,b", "frame=1..2"]
    options = [word for param in params for word in ("--param", param)]

    points = bench.json("sweep", "four.py", *options, "--out", "four", "--animation", "four.gif")

    assert [Image.open(p["images"][0]).getpixel((0, 0))[:2] for p in points] == [
        (red, green) for red in (50, 250) for green in (0, 200) for _ in range(4)
    ]
    assert points[1]["params"] == {"red": 50, "fixed": 1, "green": 0, "sheet": "a", "frame": 2}
    counts = {colour: n for n, colour in Image.open(bench / "four/grid.png").getcolors(9999)}
    assert counts[250, 200, 0] == counts[50, 0, 0] == 4 * 80 * 60
    assert Image.open(bench / "four.gif").n_frames == 2


def test_a_mistake_in_the_whole_sweep_runs_nothing(bench):
    cells(bench, "wrong.py", "pass")

    huge = bench.vt("sweep", "wrong.py", "--param", "k=1..999", "--param", "x=1..99", expect=None)
    misnamed = bench.vt("sweep", "wrong.py", "--param", "kk=1,2", expect=1)

    assert huge.returncode and "98901 points" in huge.stderr
    assert misnamed.stderr.count('Did you mean "k"?') == 1
    with pytest.raises(vt.VtError, match="1000000000000 points"):
        vt.sweep("wrong.py", {"k": range(10**12)})
    assert bench.ran() == []


def test_a_vistrail_is_swept_by_its_inputs(bench):
    bench.write("math.vt", (shared("vistrails") / "files/api_simplemath.vt").read_bytes())

    found = vt.sweep("math.vt", {"in_a": [2, 3], "in_b": [4, 5]}, output="out_times")

    assert [point.value for point in found] == [8, 10, 12, 15]
    assert "in_b = 5" in found._repr_html_()


def test_two_versions_results_stand_side_by_side_with_what_differs(bench):
    code = f"from PIL import Image\nred, green = 200, 0\ny = red\n{SWATCH}.save('swatch.png')\n"
    bench.write("twice.py", code)
    bench.vt("tag", "twice.py", "first")
    bench.edit("twice.py", "200, 0", "0, 200")

    report = bench.json("diff", "twice.py", "first", "--results", "both.png")

    both = Image.open(bench / "both.png")
    sides = [both.getpixel((both.width * n // 4, both.height - 20)) for n in (1, 3)]
    assert sides == [(200, 0, 0), (0, 200, 0)]
    assert [(item["kind"], item["name"]) for item in report["differences"]] == [
        ("code", "twice.py")
    ]
    assert [p.value for p in vt.diff("twice.py", "first").results("y").points] == [200, 0]


def test_version_is_a_dimension_unless_the_source_has_such_a_parameter(bench):
    bench.write("named.py", "version = 1\ny = version * 2\n")
    bench.vt("tag", "named.py", "double")
    bench.edit("named.py", "* 2", "* 3")
    bench.vt("tag", "named.py", "triple")

    assert values("named.py", {"tag": ["double", "triple"], "version": [1, 2]}) == [2, 4, 3, 6]
