"""The MD5 sums by which TeX, with no Python at hand, notices that an input has changed."""

from __future__ import annotations

import hashlib
from pathlib import Path

from vt_publish.results import Input

CHANGED = "changed"  # In place of the sums: it matches no file.


def fingerprints(path: Path, recorded: Input, *, block_size: int = 1 << 20) -> str | None:
    """The sums of the file as it is, with Unix line ends and with Windows line ends.

    None if it is absent. A data file that is no longer the recorded one gets a sum that matches
    nothing. Code may differ from its record in comments, and whether it does is the core's to say.
    """
    raw, unix, windows = (hashlib.md5(usedforsecurity=False) for _ in range(3))
    raw_id, unix_id = hashlib.sha256(), hashlib.sha256()
    is_text = True
    try:
        with path.open("rb") as file:
            while block := file.read(block_size):
                while block.endswith(b"\r") and (following := file.read(1)):
                    block += following
                raw.update(block)
                raw_id.update(block)
                if is_text := is_text and b"\0" not in block:
                    block = block.replace(b"\r\n", b"\n")
                    unix.update(block)
                    unix_id.update(block)
                    windows.update(block.replace(b"\n", b"\r\n"))
    except OSError:
        return None
    known = {recorded.sha256, recorded.detail}
    if recorded.kind == "file" and not known & {raw_id.hexdigest(), unix_id.hexdigest()}:
        return CHANGED
    sums = (raw, unix, windows) if is_text else (raw,)
    return ",".join(sorted({item.hexdigest().upper() for item in sums}))
