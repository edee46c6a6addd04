"""The README's set-up commands, on a machine that lacks TeX."""

import importlib
import os
import shutil
import sys

import pytest

from support import BIN, REPOSITORY

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it is about apt")


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """A folder that is the whole of PATH."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("env", "id", "ln"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "scripts")
    return importlib.import_module("environment")


@pytest.mark.parametrize(
    ("user", "allowed", "installs"), [(0, True, True), (0, False, False), (1000, True, False)]
)
def test_apt_gets_only_what_is_missing_and_only_where_it_may(
    environment, programs, monkeypatch, user, allowed, installs
):
    log = programs / "log"
    stand_in = f'#!/bin/sh\necho "$@" >> "{log}"\nln -sf env "{programs}/latexmk"\n'
    (programs / "apt-get").write_text(stand_in)
    (programs / "apt-get").chmod(0o755)
    monkeypatch.setattr(os, "geteuid", lambda: user)

    left = environment.install_system_packages(
        {"coreutils": "ln", "latexmk": "latexmk"}, apt=allowed
    )

    assert left == ([] if installs else ["latexmk"])
    assert log.exists() == installs
    assert not installs or log.read_text().endswith(" --no-install-recommends latexmk\n")


def test_without_tex_the_example_builds_the_rest_and_says_how_to_get_it(
    environment, programs, project, monkeypatch, capsys
):
    def originals():
        return {path: path.is_file() and path.read_bytes() for path in example.SOURCE.rglob("*")}

    example = importlib.import_module("example")
    monkeypatch.setattr(example, "COPY", project.root)
    monkeypatch.setattr(environment, "BIN", BIN)  # The environment that these tests run in.
    monkeypatch.setattr(environment, "VENV", BIN.parent)
    monkeypatch.setattr(environment, "install_python_packages", lambda extra: None)
    monkeypatch.setattr(sys, "argv", ["example.py"])
    before = originals()

    assert example.main() == 0

    listed = [line.strip() for line in capsys.readouterr().out.splitlines() if line[:2] == "  "]
    made = [project / name for name in ("site/_build/html/index.html", "report.docx", "talk.pptx")]
    assert listed[:-1] == list(map(str, made))
    assert listed[-1].startswith("sudo apt-get install") and "texlive-latex-base" in listed[-1]
    assert all(path.read_bytes() not in before.values() for path in made)
    assert originals() == before
