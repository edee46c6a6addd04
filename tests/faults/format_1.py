"""Makes format-1.zip: a project and a shared server's store, as the first release wrote them.

Every later release must open it, so make it again only while the format is unreleased:

    PYTHONPATH=tests python -m faults.format_1
"""

import contextlib
import os
import re
import shutil
import sqlite3
import sys
import tempfile
import zipfile
from pathlib import Path

from faults.study import Study
from server.serving import Server
from support import REPOSITORY

ARCHIVE = Path(__file__).with_name("format-1.zip")
DOCUMENTS = ("paper.tex", "report.docx", "talk.pptx")
SHARED = """import matplotlib.pyplot as plt

year = {}
plt.figure(figsize=(1, 1), dpi=20).text(0, 0, year)
"""
LEFT_OUT = re.compile(r"/(cache|__pycache__|site)/|(-journal|-wal|-shm|\.(lock|log|aux|fls|sty))$")


def make_project(root):
    """A draft and a tagged version at the first numbers, and then new data and a new version."""
    study = Study(root)
    try:
        study.build(*DOCUMENTS)
        study.vt("tag", "stats.py", "first")
        study.vt("note", "stats.py", "As submitted")
        study.vt("tag", "paper.tex", "submitted")
        study.vt("data", "add", "level.txt", "--name", "level")
        study.change("level")
        study.change("scale")
        study.build(*DOCUMENTS)
    finally:
        study.close()


def make_store(folder):
    with Server(folder) as server:
        wfid = server.upload("years.py", SHARED.format(2020), public=True)
        address = f"/api/workflows/{wfid}"
        server.http.run(wfid)
        for path, body in {
            "tags": {"name": "first", "version": 1},
            "notes": {"version": 1, "notes": "As submitted"},
            "comments": {"text": "Well done"},
            "versions": {"parent": 1, "files": {"years.py": SHARED.format(2021)}},
        }.items():
            server.http.post(f"{address}/{path}", json=body).raise_for_status()


def pack(folder):
    """With other names for this machine's folders. Cached files that hold them are left out."""
    places = (folder, REPOSITORY, sys.prefix, sys.base_prefix, Path.home())
    names = sorted(map(str, places), key=len, reverse=True)
    private = re.compile("|".join(map(re.escape, names)))
    for path in folder.rglob("*.sqlite"):
        _rewrite(path, lambda text: private.sub("/elsewhere", text))
    with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted([*folder.glob("project/**/*"), *folder.glob("store/**/*")]):
            name = path.relative_to(folder).as_posix()
            if not path.is_file() or LEFT_OUT.search(name):
                continue
            text = path.read_bytes().decode("latin-1")
            if private.search(text):
                assert "/store/files/" in name, f"{name} names this machine"
                continue
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED)


def _rewrite(path, change):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.create_function("change", 1, change)
        query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        for table, column in database.execute(f"{query} WHERE c.name = 'data'").fetchall():
            database.execute(f"UPDATE {table} SET {column} = change({column})")
        database.execute("VACUUM")


def main():
    folder = Path(tempfile.mkdtemp()).resolve()
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "VT_PUBLISH_SERVER"):
        os.environ.pop(name, None)
    os.environ.update(VT_PUBLISH_STATE=str(folder / "state"), USER="author")
    try:
        make_project(folder / "project")
        make_store(folder)
        pack(folder)
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
