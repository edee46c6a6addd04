"""The live results of a Word or PowerPoint file, as its adapter finds them."""

from __future__ import annotations

import re
from pathlib import Path

from vt_publish.image_labels import format_of
from vt_publish.tracing.found import Figure, Found
from vt_publish_office import documents, images
from vt_publish_office.embedding import TARGET
from vt_publish_office.host import Host
from vt_publish_office.items import Live, LiveText
from vt_publish_office.pictures import LivePicture
from vt_publish_office.survey import group
from vt_publish_office.tables import LiveTable


def read(path: Path, contents: bool) -> list[Found]:
    return documents.work_on(path, lambda host: _results(host, contents))[0]


def _results(host: Host, contents: bool) -> list[Found]:
    items = host.scan()
    results = []
    for use in group([item for item in items if isinstance(item, Live) and not item.shadow]):
        live = [item for item in use.items if isinstance(item, Live)]
        if live[0].anchor.text and not live[0].anchor.asked and not live[0].record().get("summary"):
            continue  # It was built with provenance = "none".
        results.append(found := _found(live[0]))
        live.sort(key=lambda item: item.anchor.part)
        found.parts = tuple(item.anchor.part for item in live)
        for item in live if contents else ():
            _add_content(found, item)
    present = {item.anchor.key for item in items}
    for key, anchor in host.catalogue.anchors.items():
        if anchor.asked and (key not in present or key in host.lost):
            problem = f"{anchor.placeholder} was removed, replaced or unmarked after the last build"
            place = host.lost.get(key, "the file")
            results.append(Found(place=place, host="office", target=TARGET, problem=problem))
    return results


def _found(item: Live) -> Found:
    slide = re.fullmatch(r"(?:notes of )?slide (\d+)", item.story.name)
    heading = None if slide else re.search(r'under "(.*)"$', item.place)
    record = item.record()
    summary, files = (
        value if isinstance(value := record.get(key), dict) else {} for key in ("summary", "files")
    )
    found = Found(
        place=item.place,
        slide=int(slide[1]) if slide else None,
        heading=heading[1] if heading else "",
        sources={name: text for name, text in files.items() if isinstance(text, str)},
        host="office",
        target=TARGET,
    )
    return found.labelled(item.anchor.asked, {**summary, "result": item.anchor.result})


def _add_content(found: Found, item: Live) -> None:
    if isinstance(item, LiveText):
        found.texts += [item.text] if item.text.strip() else []
    elif isinstance(item, LiveTable):
        found.texts += [cell for row in item.current() for cell in row if cell is not None]
    elif isinstance(item, LivePicture):
        files = [Figure(images.bare(data), format_of(data)) for data in item.files()]
        found.pictures.append(files or [Figure(None, problem="its picture is not in the file")])
