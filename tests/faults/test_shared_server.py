"""Faults of a shared server, and of the local pages. benchmarks/faults.py tries many more."""

import pytest
import requests

from faults import lab as faults
from faults.damaging import small_disk, spoil


@pytest.mark.parametrize(
    ("kind", "way", "errors"),
    [
        ("data", "deleted", set()),
        ("data", "halved", {"damaged"}),
        ("mirrors", "noise", set()),
        ("history", "deleted", {"damaged-history"}),
        ("index", "halved", {"mended"}),
        ("pictures", "hole", {"damaged"}),
        ("registry", "deleted", {"damaged-registry"}),
    ],
)
def test_damage_is_mended_or_named_and_never_gives_a_wrong_figure(lab, kind, way, errors):
    assert faults.damage_and_recover(lab, kind, way, running=True) == errors


def test_one_changed_letter_in_a_history_is_noticed(lab):
    path = lab.store / faults.KINDS["history"]
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b"(level, n, 0)", b"(level, 7, 0)"))

    assert lab.figure(1) == "damaged-history"

    path.write_bytes(whole)


def test_a_kill_during_uploads_and_runs_loses_nothing_that_was_acknowledged(lab):
    faults.kill_and_recover(lab, seed=1)


def test_a_full_disk_is_named_and_the_server_goes_on_once_there_is_room(tmp_path):
    with small_disk(tmp_path / "store") as is_mounted:
        if not is_mounted:
            pytest.skip("needs the right to mount a tmpfs")
        with faults.Lab(tmp_path) as lab:
            lab.furnish()

            assert "quota" in faults.fill_and_recover(lab, room=0)


def test_the_local_pages_start_anew_after_damage_and_keep_the_sheets_that_can_be_read(project):
    def opened():
        url, browser = project.json("open", "--no-browser")["url"], requests.Session()
        browser.trust_env = False
        assert "one.py" in browser.get(url).text
        return browser, f"{url.partition('/enter')[0]}/api/spreadsheet"

    project.write("one.py", "x = 1")
    browser, sheets = opened()
    browser.put(sheets, json={"revision": 0, "book": {"mine": 1}}).raise_for_status()
    project.stop()
    path = project / ".vt-publish/web/server.sqlite"
    path.write_bytes(path.read_bytes()[:-4096])

    browser, sheets = opened()

    assert browser.get(sheets).json()["book"] == {"mine": 1}
    assert [*path.parent.glob("damaged-*.sqlite")]
    for way in ("noise", "deleted", "emptied"):
        spoil([path], way, way)
        opened()
