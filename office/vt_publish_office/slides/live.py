"""What pictures and tables on a slide have in common: each is a shape of its own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vt_publish_office.items import Content, Live
from vt_publish_office.slides import shapes

if TYPE_CHECKING:
    from vt_publish_office.slides.deck import Deck


class LiveShape(Live):
    host: Deck

    def extend(self, contents: Sequence[Content]) -> None:
        self.host.place_beside(self.story, self.node, contents)

    def give_way(self, contents: Sequence[Content]) -> None:
        if contents:
            self.host.replace(self.story, self.node, contents)
        else:
            self.remove()

    def remove(self) -> None:
        shapes.delete(self.part, self.node)
