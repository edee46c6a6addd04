"""Writing the zip files that we export."""

from __future__ import annotations

import io
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path

from vt_publish.files import replacing


def write_zip(path: Path, members: Mapping[str, bytes | Path]) -> None:
    """Whole or not at all, and with no dates or owners: the same members give the same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in sorted(members.items()):
            member = zipfile.ZipInfo(name)
            member.external_attr, member.compress_type = 0o100644 << 16, zipfile.ZIP_DEFLATED
            member.file_size = size_of(content)
            with (
                content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as source,
                archive.open(member, "w") as target,
            ):
                shutil.copyfileobj(source, target)


def size_of(content: bytes | Path) -> int:
    return content.stat().st_size if isinstance(content, Path) else len(content)
