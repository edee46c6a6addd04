"""Inputs that code reaches without plainly opening a file."""

import os

from core.helpers import cell, texts, value

OPTIONAL = "try:\n    {}\nexcept ImportError:\n    x = 'old'\nprint(x)"
IN_A_TEMPORARY_FOLDER = (
    "with tempfile.TemporaryDirectory(dir='.') as t:\n"
    "    os.{}(os.path.abspath('data'), t + '/in')\n"
    "    print(open(t + '/in').read())"
)
# Its code, the files that it starts with, and the one that then gets "new" written to it.
CASES = {
    "submodule": (OPTIONAL.format("from p.local import x"), ["p/__init__.py"], "p/local.py"),
    "added_path": (OPTIONAL.format("sys.path.append('p'); from s import x"), [], "p/s.py"),
    "shadow": ("sys.path[:0] = 'ab'\nfrom u import x\nprint(x)", ["b/u.py"], "a/u.py"),
    "package": ("from u import x\nprint(x)", ["u.py"], "u/__init__.py"),
    "plugins": ("print([m.name for m in pkgutil.iter_modules(['p'])])", ["p/a.py"], "p/new.py"),
    "everything": ("print(glob.glob('d/**', recursive=True))", ["d/e/a"], "d/e/new"),
    "journal": ("print(os.listdir('sleep-journal'))", ["sleep-journal/a"], "sleep-journal/new"),
    "latest_folder": (
        "print(max(glob.glob('d/*'), key=os.path.getmtime))",
        ["d/new/a", "d/old/a"],
        "d/new/b",
    ),
    "latest_entry": (
        "print(max(os.scandir('d'), key=lambda entry: entry.stat().st_mtime).name)",
        ["d/new", "d/old"],
        "d/new",
    ),
    "entry_size": (
        "print(['new' for entry in os.scandir('d') if entry.stat().st_size > 12])",
        ["d/a"],
        "d/a",
    ),
    "fallback": (
        "print(open('../d' if os.path.exists('../d') else '../../d').read())",
        ["../../d"],
        "../d",
    ),
    "symbolic_link": (IN_A_TEMPORARY_FOLDER.format("symlink"), ["data"], "data"),
    "hard_link": (IN_A_TEMPORARY_FOLDER.format("link"), ["data"], "data"),
}


def test_imports_listings_times_and_passing_links_are_followed(project):
    blocks = []
    for name, (code, files, _) in CASES.items():
        blocks += [f"{name}/page", cell(f"import glob, os, pkgutil, sys, tempfile\n{code}")]
        project.write(f"{name}/page", "")
        for age, file in enumerate(files):
            path = project.write(f"{name}/{file}", "x = 'old'")
            for each in (path, path.parent):
                os.utime(each, (age, age))

    def showing_new():
        printed = zip(CASES, texts(project, *blocks), strict=True)
        return {name for name, text in printed if "new" in text}

    assert showing_new() == set()
    for name, (_, _, changed) in CASES.items():
        project.write(f"{name}/{changed}", "x = 'new'  # Longer.")
    assert showing_new() == set(CASES)


def test_what_a_value_leaves_in_a_cache_counts_for_all_that_share_its_process(project, monkeypatch):
    monkeypatch.setenv("VT_PUBLISH_PORTABLE", "1")
    loading = """
        import functools
        load = functools.cache(lambda name: int(open(f"{name}.txt").read()))
        """
    blocks = [cell(loading), value("load('d')"), value("2 * load('d')")]
    blocks += [cell("print(3 * load('d'))"), value("4 * load('e')")]

    for d, e in ((1, 1), (1, 2), (5, 2)):
        project.write("d.txt", str(d))
        project.write("e.txt", str(e))
        assert texts(project, *blocks)[1:] == [str(n) for n in (d, 2 * d, 3 * d, 4 * e)]


def test_a_childs_file_in_a_temporary_folder_is_no_lost_input(project, monkeypatch):
    monkeypatch.setenv("VT_PUBLISH_PORTABLE", "1")
    code = """
        import subprocess, sys, tempfile
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, "-Sc", "open('out', 'w').write('7')"], cwd=folder)
            print(open(f"{folder}/out").read())
        """

    assert texts(project, cell(code)) == ["7"]


def test_a_workflows_late_imports_are_followed_into_caches_and_when_they_fail(project):
    flows = """
        import vt_publish as vt
        @vt.module
        def cached(n):
            import helper
            return helper.load()
        @vt.module
        def optional():
            try:
                from local import x
            except ImportError:
                x = "1"
            return x
        @vt.module
        def joined(a, b, c): return a + b + c
        @vt.workflow
        def w(): return joined(cached(1), cached(2), optional())
        """
    project.write("flows.py", flows)
    project.write("helper.py", "import functools\nload = functools.cache(lambda: open('d').read())")
    project.write("d", "1")
    result = value("value", "filename=flows.py")
    assert texts(project, result) == ["111"]

    project.write("d", "2")
    project.write("local.py", "x = '2'")
    assert texts(project, result) == ["222"]
