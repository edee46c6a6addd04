"""Getting an image ready to be shown: without transparency, or inside an HTML page."""

from __future__ import annotations

import base64
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image


def on_white(image: Image) -> Image:
    """As it looks on paper."""
    from PIL.Image import alpha_composite, new

    return alpha_composite(new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def data_address(kind: str, content: bytes) -> str:
    """`kind` is what follows "image/" in its media type."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
