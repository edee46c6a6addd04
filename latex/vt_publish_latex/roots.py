"""From a chapter to its paper, as editors find it. Every build asks, so this stays light."""

from __future__ import annotations

import os
import re

_HEAD = 4096  # Bytes in which to look.


def main_file(name: str) -> str:
    """The file that a line `% !TeX root = FILE` names, or else this one."""
    try:
        with open(name, "rb") as file:
            head = file.read(_HEAD)
    except OSError:
        return name
    if b"root" not in head.lower():
        return name
    text = head.decode("utf-8-sig", errors="replace")
    found = re.search(r"^[ \t]*%+ *! *TeX +root *= *(\S[^\r\n]*)", text, re.I | re.M)
    # A main file may name itself, and then be renamed or copied.
    if found is None or re.search(r"^[^%\n]*\\documentclass\b(?!.*\{subfiles\})", text, re.M):
        return name
    root = found[1].strip().strip('"').replace("\\", "/")
    root += "" if root.lower().endswith((".tex", ".ltx")) else ".tex"
    return os.path.normpath(os.path.join(os.path.dirname(name), root))
