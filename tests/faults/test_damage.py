"""Stored files that are lost or spoiled. benchmarks/faults.py tries every kind in every way."""

import contextlib
import sqlite3

import pytest

from faults.damaging import damage, damage_and_recover

INDEX = ".vt-publish/store/index.sqlite"


@pytest.mark.parametrize(
    ("kinds", "way"),
    [
        ("manifests pages tex drafts marker ledger notes journal state", "noise"),
        ("pictures files", "halved"),
        ("cache auxiliary doctrees", "hole"),
        ("index", "halved"),
    ],
)
def test_the_build_after_damage_is_right(study, kinds, way):
    damage_and_recover(study, kinds.split(), way)


def test_a_damaged_index_is_set_aside_and_its_tags_and_notes_are_saved(study):
    study.build("report.docx")
    study.vt("tag", "stats.py", "final")
    study.vt("note", "stats.py", "As submitted")
    with contextlib.closing(sqlite3.connect(study / INDEX)) as index:
        [(page,)] = index.execute("SELECT rootpage FROM sqlite_master WHERE name = 'runs'")
        [(size,)] = index.execute("PRAGMA page_size")
    with (study / INDEX).open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    earlier = set(study.root.glob(".vt-publish/store/damaged-*.sqlite"))
    study.change()
    assert "[damaged-store]" in study.vt("status", "report.docx", expect=1).stderr

    output = study.build("report.docx")

    [kept] = set(study.root.glob(".vt-publish/store/damaged-*.sqlite")) - earlier
    assert kept.name in output
    assert kept.read_bytes()[(page - 1) * size : page * size] == bytes(size)
    log = study.vt("log", "stats.py").stdout
    assert "final" in log and "As submitted" in log


def test_clean_drops_an_unreadable_version_with_those_that_build_on_it(study):
    for number in range(3):
        study.write("small.py", f"x = {number}\n")
        study.vt("tag", "small.py", f"v{number}")
    with contextlib.closing(sqlite3.connect(study / INDEX)) as index, index:
        second = "SELECT id FROM tags WHERE name = 'v1'"
        index.execute(f"UPDATE versions SET actions = '[{{' WHERE id = ({second})")
    assert "vt-publish clean" in study.vt("log", "small.py", expect=1).stderr

    assert "was damaged" in study.vt("clean").stderr

    tags = study.vt("tags", "small.py").stdout
    assert "v0" in tags and "v1" not in tags and "v2" not in tags


def test_damaged_stored_data_is_refused_until_it_is_stored_again(study):
    study.write("depth.txt", "123456")
    study.vt("data", "add", "depth.txt", "--name", "depth")
    study.write(
        "stored.py",
        """
        from pathlib import Path
        import vt_publish as vt

        @vt.module
        def read(path: Path) -> int:
            return int(path.read_text())

        @vt.workflow
        def depths():
            return {"depth": read(vt.stored("depth"))}
        """,
    )
    damage(study, "files", "halved")
    assert "[damaged]" in study.vt("run", "stored.py", "--output", "depth", expect=1).stderr

    study.vt("data", "add", "depth.txt", "--name", "depth")

    assert study.json("run", "stored.py", "--output", "depth")["value"] == 123456


def test_a_damaged_page_that_sphinx_keeps_is_read_again(study):
    study.build("site")
    study.write("site/_build/doctrees/index.doctree", b"\x80\x05\x95")
    study.change()

    study.build("site")
