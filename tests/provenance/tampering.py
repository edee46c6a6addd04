"""Changing a published file behind its author's back, and asking `verify` about it."""

import io
import shutil
import zipfile

import pypdf
import pytest
from PIL import Image, ImageDraw
from pypdf.generic import ContentStream

from vt_publish import tracing
from vt_publish.tracing.records import Records
from vt_publish.tracing.verifying import verify


def alone(path, folder):
    """A copy in a folder of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    return shutil.copy(path, folder / path.name)


def blotted(image):
    """A PNG with one small dot more, and all its metadata."""
    from PIL.PngImagePlugin import PngInfo

    picture, info = Image.open(io.BytesIO(image)), PngInfo()
    for key, text in picture.text.items():
        info.add_text(key, text)
    ImageDraw.Draw(picture).rectangle((30, 30, 33, 33), fill="red")
    picture.save(file := io.BytesIO(), "png", pnginfo=info)
    return file.getvalue()


def edit_zip(path, edit):
    """`edit` gets each member's name and content."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    edited = {name: edit(name, content) for name, content in members.items()}
    assert edited != members
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in edited.items():
            archive.writestr(name, content)


def edit_page(path, edit, number=0):
    """`edit` gets the page's content, and the page."""
    writer = pypdf.PdfWriter(clone_from=path)
    page, stream = writer.pages[number], ContentStream(None, None)
    stream.set_data(edit(page.get_contents().get_data(), page))
    page.replace_contents(stream)
    writer.write(path)


def replaced(content, old, new):
    assert old in content
    return content.replace(old, new, 1)


def verdicts(project, path, *options, expect=0, cwd="."):
    return project.json("verify", path, *options, expect=expect, cwd=cwd)["results"]


def verify_together(project, paths):
    """The verdicts on several files, by their keys, from one run of the code."""
    found = {key: tracing.read(path, contents=True) for key, path in paths.items()}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in project.env.items():
            patch.setenv(name, value)
        everything = [item for items in found.values() for item in items]
        options = {"trust": False, "tolerance": 1e-9, "listener": lambda event: None}
        given = iter(verify(everything, Records(project.root), **options))
    return {key: [next(given) for _ in items] for key, items in found.items()}


def failed(checked):
    return sorted((item.found.label.shows, item.status) for item in checked if not item.ok)


def failures(project, path, *options):
    """What each result that did not verify shows, with its status."""
    found = verdicts(project, path, *options, expect=1)
    return sorted(
        (item.get("shows", ""), item["status"])
        for item in found
        if item["status"] not in ("identical", "equal")
    )
