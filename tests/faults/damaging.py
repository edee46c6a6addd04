"""The kinds of file that are stored, and the ways in which a disk or a sync tool spoils them."""

import contextlib
import random
import shutil
import subprocess

from vt_publish_client.addresses import state_folder

KINDS = {
    "manifests": "**/vistrails-results/*/results.jsonl",
    "pictures": "**/vistrails-results/*/*.p[nd][gf]",
    "pages": "**/vistrails-results/*/*.html",
    "tex": "vistrails-results/**/*.tex",
    "drafts": "vistrails-results/*/drafts/*/*",
    "index": ".vt-publish/store/index.sqlite",
    "journal": ".vt-publish/store/index.sqlite-journal",
    "files": ".vt-publish/store/files/*/*",
    "marker": ".vt-publish/store/changed",
    "ledger": ".vt-publish/store/ledger/*",
    "notes": ".vt-publish/store/drafts/*",
    "cache": ".vt-publish/cache/**/*",
    "auxiliary": "paper.[alfp][uold][xgsf]",
    "doctrees": "site/_build/doctrees/*",
    "state": None,
}


def _noise(content, pick):
    return pick.randbytes(max(len(content), 600))


def _hole(content, pick):
    """As a crash leaves a file whose blocks were never written."""
    third = len(content) // 3
    return content[:third] + bytes(third) + content[2 * third :]


WAYS = {
    "deleted": lambda content, pick: None,
    "emptied": lambda content, pick: b"",
    "halved": lambda content, pick: content[: len(content) // 2],
    "noise": _noise,
    "hole": _hole,
}


def spoil(paths, way, seed):
    paths, pick = sorted(path for path in paths if path.is_file()), random.Random(seed)
    for path in paths:
        content = WAYS[way](path.read_bytes(), pick)
        path.unlink() if content is None else path.write_bytes(content)
    return paths


def damage(study, kind, way):
    found = study.root.glob(KINDS[kind]) if KINDS[kind] else state_folder().rglob("*")
    return spoil(found, way, kind)


def damage_and_recover(study, kinds, way):
    """Commands that look give no traceback, and builds are right, before an edit and after."""
    if {"drafts", "notes"} & set(kinds):
        study.vt("tag", "report.docx", f"{way} {kinds[0]}")
    for kind in kinds:
        assert damage(study, kind, way) or kind == "journal", kind
    study.vt("status", "paper.tex", "report.docx", expect=None)
    study.build()
    study.change("offset")
    study.build()


@contextlib.contextmanager
def small_disk(folder):
    """Gives False without the right to mount one."""
    folder.mkdir(exist_ok=True)
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        yield False
        return
    try:
        yield True
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
