"""The results that a document asks for: a scan's items, grouped and read as references."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from vt_publish import grammar
from vt_publish.errors import Location, VtError
from vt_publish.project import within
from vt_publish.references import Reference
from vt_publish_office import placeholders
from vt_publish_office.anchors import Anchor
from vt_publish_office.host import Host
from vt_publish_office.items import Item, Live


@dataclass(slots=True, eq=False)
class Use:
    """One place where a result stands: a placeholder, or the live parts that it became."""

    items: list[Item] = field(default_factory=list)
    is_copy: bool = False  # The same reference stands earlier in the document too.
    reference: Reference | None = None
    error: VtError | None = None

    @property
    def first(self) -> Item:
        return self.items[0]


class Reader:
    """Reads one document's anchors as references."""

    def __init__(self, document: Path, project: Path) -> None:
        self.document, self.project = document, project
        self._own_folder = document.parent.resolve()
        self.probed: set[Path] = set()  # Paths whose presence decided where a source lies.

    def reference(self, anchor: Anchor, origin: Location) -> Reference:
        return placeholders.to_reference(anchor, origin, self._folder(anchor))

    def _folder(self, anchor: Anchor) -> Path:
        """Where a reference's paths start.

        That is the document's folder. A result that was moved or copied to another folder, or out
        of the project, goes on using the folder where its source was.
        """
        folders = [self._own_folder]
        if anchor.result:
            folders.append(Path(os.path.normpath(self.project / anchor.base)))
        folders = [folder for folder in dict.fromkeys(folders) if self._inside(folder)]
        filename = grammar.unquote(placeholders.split(anchor)[0].get("filename", ""))
        for folder in folders if filename and len(folders) > 1 else ():
            path = Path(os.path.normpath(folder / filename.replace("\\", "/")))
            if self._inside(path):
                self.probed.add(path)
                if os.path.exists(path):
                    return folder
        return folders[0] if folders else self.project

    def _inside(self, path: Path) -> bool:
        return within(str(path), str(self.project))


class Survey(Reader):
    def __init__(self, host: Host, document: Path, project: Path) -> None:
        super().__init__(document, project)
        self.host = host
        self.items = host.scan()
        present = {item.anchor.key for item in self.items}
        listed = host.catalogue.anchors.items()
        self.missing = [anchor for key, anchor in listed if key not in present or key in host.lost]
        self.uses = group(self.items)
        for use in self.uses:
            self.read(use)

    def listed(self) -> list[Use]:
        """The uses that `list` shows and numbers."""
        return [use for use in self.uses if use.reference and not use.first.shadow]

    def origin(self, item: Item) -> Location:
        return Location(str(self.document), place=item.place)

    def read(self, use: Use) -> None:
        item = use.first
        use.reference = use.error = None
        try:
            if item.error:
                raise item.error
            if isinstance(item, Live) and not item.anchor.text:
                raise VtError(
                    "this was a live result, but the file no longer says which",
                    "lost-anchor",
                    "Delete it, and type its placeholder again or copy its whole slide.",
                )
            use.reference = self.reference(item.anchor, self.origin(item))
        except VtError as error:
            use.error = error.at(self.origin(item))


def group(items: Iterable[Item]) -> list[Use]:
    """The n-th copy of each of a result's parts belongs to the n-th use of that result."""
    uses: dict[object, Use] = {}
    seen: Counter[object] = Counter()
    for item in items:
        if item.deleted:
            continue
        if isinstance(item, Live) and item.anchor.text:
            result = (item.anchor.keyword, item.anchor.text, item.shadow)
            copy = seen[result, item.anchor.part]
            seen[result, item.anchor.part] += 1
            uses.setdefault((result, copy), Use(is_copy=copy > 0)).items.append(item)
        else:
            uses[item] = Use([item])
    return list(uses.values())
