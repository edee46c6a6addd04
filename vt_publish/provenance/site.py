"""The pages to publish at `link_base`: one for each result that a document or a draft links to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from vt_publish.image_labels import labelled
from vt_publish.outputs import Image
from vt_publish.provenance.editions import browsable
from vt_publish.provenance.pages import page, page_image
from vt_publish.results import Entry, Result
from vt_publish.store.database import Store
from vt_publish.store.drafts import Edition, cells_of
from vt_publish.store.folder import image_name


def site_files(
    editions: Sequence[Edition], store: Store, *, document: str, with_code: bool
) -> dict[str, bytes]:
    """By name. A link holds only an id, so a page also shows what other drafts had under it."""
    holders: dict[str, list[tuple[Edition, Entry]]] = defaultdict(list)
    for edition in editions:
        results = [use.result for use in edition.uses if use.result and use.linked]
        linked, cells = {result.content for result in results}, cells_of(results)
        for entry in edition.entries():
            if entry.result.content in linked or entry.result.id in cells:
                holders[entry.result.id].append((edition, entry))
    files: dict[str, bytes] = {}
    for name, found in holders.items():
        shown: dict[str, Result] = {}
        for edition, entry in found:
            result = browsable(entry.result, entry.witnesses, store)
            is_new = all(_looks(result) != _looks(other) for other in shown.values())
            if is_new and edition.name not in shown:
                shown[edition.name] = result
                files.update(_images(result, edition.images([entry]), store))
        first = shown.pop(next(iter(shown)))
        text = page(first, with_code=with_code, document=document, drafts=shown)
        files[f"{name}.html"] = text.encode()
    return files


def _pictures(result: Result) -> list[tuple[int, str, str]]:
    """The number, rendition and hash of each picture that a page shows."""
    images = enumerate(output for output in result.outputs if isinstance(output, Image))
    return [(n, name, image.files[name]) for n, image in images if (name := page_image(image))]


def _looks(result: Result) -> object:
    return _pictures(result), [o for o in result.outputs if not isinstance(o, Image)]


def _images(result: Result, stored: dict[str, bytes], store: Store) -> Iterator[tuple[str, bytes]]:
    for number, rendition, sha256 in _pictures(result):
        if (name := image_name(rendition, sha256)) in stored:
            yield name, stored[name]
        else:
            yield name, labelled(store.path(sha256).read_bytes(), result, number, rendition)
