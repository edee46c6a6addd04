"""A picture's anchor inside its image file, near the start.

It is a token with the anchor and the record of how the picture was made. Editors copy image files
as they are, so this is the anchor that lasts longest.
"""

from __future__ import annotations

from typing import Any

from vt_publish import image_labels
from vt_publish_office import anchors
from vt_publish_office.package import Part

_KEYWORD = b"vt-publish-anchor"
_FIRST_BYTES = 4096


def labelled(image: bytes, label: dict[str, Any]) -> bytes:
    """The image with this label in place of any earlier one."""
    return image_labels.add(image_labels.take(image, _KEYWORD)[0], anchors.pack(label), _KEYWORD)


def bare(image: bytes) -> bytes:
    """The image as the code made it."""
    return image_labels.take(image_labels.take(image, _KEYWORD)[0])[0]


def read_label(image: Part | str | None) -> dict[str, Any]:
    """An image's label, if it has one. Other people's images are not unpacked beyond the start."""
    if not isinstance(image, Part) or _KEYWORD not in image.read(_FIRST_BYTES):
        return {}
    return anchors.unpack(image_labels.take(image.read(), _KEYWORD)[1])
