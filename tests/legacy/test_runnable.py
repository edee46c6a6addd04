"""Real vistrails give the results that the original gave."""

import json

import pytest
from PIL import Image

import vt_publish as vt
from legacy.building import one_project
from support import REPOSITORY, shared

FILES = REPOSITORY.parent / "shared" / "vistrails" / "files"
KNOWN = FILES.with_name("runnable.json")
ROWS = json.loads(KNOWN.read_bytes()) if KNOWN.exists() else []
# A List with two connections to its head. The original's order hung on addresses in memory.
UNORDERED = {("primes.vt", "2.value")}
SLOW_IMPORTS = {"vtk": "vtk", "sklearn": "sklearn.utils; sklearn.utils.all_estimators()"}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """A project for the mirrors and the cache. The vistrails and their data stay where they are."""
    data = shared("vistrails") / "files" / "data"
    urls = json.loads((data / "urls.json").read_bytes())
    mirrors = "".join(f"'{url}' = '{data / name}'\n" for url, name in urls.items())
    for project in one_project(tmp_path_factory):
        project.write("vt-publish.toml", f"[mirrors]\n{mirrors}")
        yield project


@pytest.fixture
def preloaded(samples, row, monkeypatch):
    """Each version runs in a new copy of one kernel, so have that kernel import a slow library.

    `test_scenes` and `test_learning` leave that to the workflow, as an author does.
    """
    if library := SLOW_IMPORTS.get(row["family"]):
        code = f"import sys\nif 'kernel' in sys.argv[1:2]:\n    import {library}\n"
        hook = samples.write(f"{row['family']}-first/sitecustomize.py", code)
        monkeypatch.setenv("PYTHONPATH", str(hook.parent))


def same(found, expected, tolerance):
    if isinstance(expected, list):
        pairs = zip(found, expected, strict=True)
        return isinstance(found, list) and all(same(*pair, tolerance) for pair in pairs)
    if isinstance(expected, float):
        return found == pytest.approx(expected, abs=tolerance)
    return found == expected and type(found) is type(expected)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['file']}-{row['version']}")
def test_a_real_version_gives_its_known_result(samples, preloaded, row):
    path = FILES / row["file"]
    before = path.read_bytes()

    def run(**options):
        options |= {"version": row["version"], "params": row.get("inputs")}
        return vt.run(path, project=samples.root, **options)

    if "error" in row:
        with pytest.raises(vt.VtError) as raised:
            run()
        assert raised.value.code == row["error"]
        return
    result = run()

    assert len(result.images) == row["images"]
    for image in result.images:
        with Image.open(image) as picture:
            assert len(picture.convert("RGB").getcolors(1 << 24)) > 1
    assert result.stdout == row.get("stdout", result.stdout)
    assert bool(result.stdout) or "stdout_example" not in row
    assert bool(result.value) == bool(row.get("html_documents"))
    for output, expected in row.get("values", {}).items():
        found = run(output=output).value
        if (row["file"], output) in UNORDERED:
            found, expected = sorted(found), sorted(expected)
        assert same(found, expected, row.get("tolerance", 1e-9)), (output, found)
    assert path.read_bytes() == before


def test_the_command_line_gives_a_modules_output_without_running_again(samples):
    command = ("run", FILES / "api_simplemath.vt", "--param", "in_a=3", "--param", "in_b=5")

    assert samples.json(*command, "--output", "out_times")["value"] == 15
    again = samples.json(*command, "--output", "0.value")
    assert (again["value"], again["executed"]) == (8, [])


def test_a_missing_package_is_named(samples):
    refused = samples.vt("run", FILES / "r_stats.vt", expect=1).stderr

    assert "vistrails.rpy" in refused and "[missing-package]" in refused
