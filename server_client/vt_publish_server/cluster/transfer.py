"""Moving files by their content hash, in parcels of bounded size, in either direction."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

Piece = tuple[str, int, int]  # A file's SHA-256, an offset and a length.
Read = Callable[[Sequence[Piece]], bytes]

PARCEL = 4 << 20


def read_pieces(pieces: Sequence[Piece], offered: Mapping[str, str]) -> bytes:
    """Only files that were `offered`, by hash, can be read. One that has gone reads as zeros."""
    parts = []
    for sha256, offset, length in pieces:
        try:
            with open(offered[sha256], "rb") as file:
                file.seek(offset)
                parts.append(file.read(length).ljust(length, b"\0"))
        except OSError:
            parts.append(bytes(length))
    return b"".join(parts)


def download(sizes: Mapping[str, int], read: Read, folder: Path) -> dict[str, Path]:
    """The files that arrived with the hash that they were asked for by."""
    digests = {sha256: hashlib.sha256() for sha256 in sizes}
    for parcel in _parcels(sizes):
        content = memoryview(read(parcel))
        for sha256, _, length in parcel:
            digests[sha256].update(content[:length])
            with (folder / sha256).open("ab") as file:
                file.write(content[:length])
            content = content[length:]
    return {name: folder / name for name, digest in digests.items() if digest.hexdigest() == name}


def _parcels(sizes: Mapping[str, int]) -> Iterator[list[Piece]]:
    parcel: list[Piece] = []
    room = PARCEL
    for sha256, size in sizes.items():
        for offset in range(0, size or 1, PARCEL):
            length = min(size - offset, PARCEL)
            if length > room:
                yield parcel
                parcel, room = [], PARCEL
            parcel.append((sha256, offset, length))
            room -= length
    if parcel:
        yield parcel
