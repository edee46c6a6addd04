"""A project to build Office files in, and ways to type in those files and to read them.

Files are edited as bare XML, as another program would, and never through the code under test.
"""

import contextlib
import io
import itertools
import json
import posixpath
import re
import shutil
import subprocess
import zipfile
from copy import deepcopy
from functools import cache

import docx
import pptx
from lxml import etree
from PIL import Image

import vt_publish_office as office
from office.validity import problems
from support import Project, need

NS = {
    "a": "http://schemas.openxmlformats.org/drawingml/2006/main",
    "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006",
    "p": "http://schemas.openxmlformats.org/presentationml/2006/main",
    "r": "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "wp": "http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing",
}
BODY, SLIDE = "word/document.xml", "ppt/slides/slide1.xml"

VALUE = "{{vtvalue: [filename=stats.py] mean:.2f}}"
TABLE = "{{vistrail: filename=stats.py, output=summary}}"
FIGURE = "{{vistrail: filename=plots.py}}"
RED, BLUE = (255, 0, 0), (0, 0, 255)
OLD_TABLE = [["site", "n", "height"], ["Oban", "12", "1.5"], ["Wick", "7", "2.5"]]
NEW_TABLE = [OLD_TABLE[0], ["Oban", "12", "1.7"], ["Leith", "9", "3.2"], ["Wick", "7", "2.5"]]


class Lab(Project):
    def __init__(self, root):
        super().__init__(root)
        self._numbers = itertools.count()
        self.write(
            "stats.py",
            """
            import json
            import pandas as pd

            scale = 1
            constant = 0.8125
            data = json.load(open("numbers.json"))
            mean, word = data["mean"] * scale, data["word"]
            summary = pd.DataFrame(data["table"][1:], columns=data["table"][0])
            summary = summary.apply(lambda c: c if c.name == "site" else pd.to_numeric(c))
            grouped = summary.set_index("site")
            grouped.columns = pd.MultiIndex.from_product([["Measured"], grouped.columns])
            captioned = summary.style.hide().set_caption(f"Mean {mean}")
            print(f"mean\\t{mean}\\n  <done> & \\x07dusted")
            """,
        )
        self.write(
            "plots.py",
            """
            import json
            import matplotlib.pyplot as plt

            for colour, size in json.load(open("figures.json")):
                plt.figure(figsize=size, dpi=40, facecolor=colour).text(0.4, 0.5, colour)
            """,
        )

    def enter(self, patch):
        patch.setenv("VT_PUBLISH_STATE", str(self.root.with_name("state")))
        for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "VT_PUBLISH_SERVER"):
            patch.delenv(name, raising=False)

    def data(self, mean=0.8125, word="tide", table=OLD_TABLE, figures=(("red", (4, 3)),)):
        self.write("numbers.json", json.dumps({"mean": mean, "word": word, "table": table}))
        self.write("figures.json", json.dumps(figures))

    def change(self):
        self.data(mean=1.0213, table=NEW_TABLE, figures=[("blue", (4, 3))])

    def name(self, suffix):
        return self / f"file{next(self._numbers)}{suffix}"

    def copy(self, source):
        return shutil.copyfile(source, self.name(source.suffix))

    def save(self, opened):
        opened.save(path := self.name(".pptx" if hasattr(opened, "slides") else ".docx"))
        return path

    def document(self, *paragraphs):
        opened = blank_document()
        for text in paragraphs:
            opened.add_paragraph(text)
        return self.save(opened)

    def deck(self, *slides):
        """A blank slide with one text box for each text."""
        opened = pptx.Presentation()
        for text in slides:
            slide = opened.slides.add_slide(opened.slide_layouts[6])
            slide.shapes.add_textbox(914400, 914400, 5486400, 3657600).text_frame.text = text
        return self.save(opened)

    def either(self, kind, *texts):
        return self.document(*texts) if kind == "docx" else self.deck(*texts)


@cache
def _template():
    """python-docx's own, without the hundreds of styles that would make each check slow."""
    opened = docx.Document()
    for identifier, relationship in list(opened.part.rels.items()):
        if relationship.reltype.endswith(("stylesWithEffects", "numbering")):
            del opened.part.rels[identifier]
    used = "@w:default or @w:styleId='Heading1' or @w:styleId='Heading1Char'"
    for style in select(opened.styles.element, f"w:latentStyles | w:style[not({used})]"):
        style.getparent().remove(style)
    opened.save(data := io.BytesIO())
    return data.getvalue()


def blank_document():
    return docx.Document(io.BytesIO(_template()))


def errors(report):
    return [error for error in (*(a.error for a in report.answers), *report.errors) if error]


def build(path, *, failing=(), **options):
    """Refresh a file, expecting errors with these codes. The file must be no less valid for it."""
    before = path.read_bytes()
    report = office.refresh(path, **options)
    assert [error.code for error in errors(report)] == list(failing), list(map(str, errors(report)))
    if report.written:
        assert_as_valid(path, before)
    return report


def assert_as_valid(path, before):
    if found := problems(path.read_bytes(), path.suffix):
        assert not found - problems(before, path.suffix)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)


def xml(path, name=None):
    with zipfile.ZipFile(path) as archive:
        return etree.fromstring(archive.read(name or (SLIDE if "p" in path.suffix else BODY)))


@contextlib.contextmanager
def editing(path, name=None):
    name = name or (SLIDE if "p" in path.suffix else BODY)
    yield (root := xml(path, name))
    write_members(path, members(path) | {name: etree.tostring(root, encoding="UTF-8")})


def select(element, path):
    return etree.XPath(path, namespaces=NS)(element)


def fragment(text, word=NS["w"]):
    """The elements of some XML that uses the usual prefixes."""
    declared = " ".join(f'xmlns:{key}="{uri}"' for key, uri in (NS | {"w": word}).items())
    return list(etree.fromstring(f"<all {declared}>{text}</all>"))


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def append(path, text):
    """Add some XML at the end of a Word file's body."""
    with editing(path) as root:
        body = root.find("{*}body")
        for element in fragment(text, root.nsmap["w"]):
            body.insert(len(body) - len(body.findall("{*}sectPr")), element)


def text_of(element):
    """The text of a paragraph or cell, with all revisions accepted."""
    leaves = element.iter("{*}t", "{*}br", "{*}tab")
    shown = (leaf for leaf in leaves if local(leaf.getparent()) in ("r", "p"))
    return "".join({"br": "\n", "tab": "\t"}.get(local(leaf), leaf.text or "") for leaf in shown)


def local(element):
    return etree.QName(element).localname


def stories(path):
    pattern = r"word/(document|header|footer|footnotes|endnotes)\d*\.xml|ppt/(notesS|s)lides/[^/]+"
    names = sorted(name for name in members(path) if re.fullmatch(pattern, name))
    return {name: xml(path, name) for name in names}


def paragraphs(path):
    found = (text_of(p) for root in stories(path).values() for p in root.iter("{*}p"))
    return list(filter(None, found))


def tables(path):
    return [
        [
            [text_of(cell) for cell in row.iter("{*}tc") if not cell.get("hMerge")]
            for row in table.iterchildren("{*}tr")
            if row.find("{*}trPr/{*}del") is None
        ]
        for root in stories(path).values()
        for table in root.iter("{*}tbl")
    ]


def target(path, name, identifier):
    folder, base = posixpath.split(name)
    entries = xml(path, f"{folder}/_rels/{base}.rels")
    (entry,) = (entry for entry in entries if entry.get("Id") == identifier)
    if entry.get("TargetMode"):
        return entry.get("Target")
    return posixpath.normpath(posixpath.join("/", folder, entry.get("Target")))[1:]


def colours(path):
    """The colour in the corner of each picture."""
    parts, found = members(path), []
    for name, root in stories(path).items():
        for blip in root.iter("{*}blip"):
            (identifier,) = (value for key, value in blip.items() if key.endswith("}embed"))
            image = Image.open(io.BytesIO(parts[target(path, name, identifier)]))
            found.append(image.convert("RGB").getpixel((0, 0)))
    return found


def media(path):
    return sorted(name for name in members(path) if "/media/" in name)


def png(size=(40, 30), colour="green"):
    Image.new("RGB", size, colour).save(data := io.BytesIO(), "PNG")
    return io.BytesIO(data.getvalue())


def type_over(path, old, new, name=None):
    with editing(path, name) as root:
        (leaf,) = (leaf for leaf in root.iter("{*}t") if leaf.text == old)
        leaf.text = new


def settle(path, *, accept, only=None):
    """Accept or reject the tracked changes, or `only` those that an XPath selects."""
    with editing(path) as root:
        for change in select(root, only or "//w:ins | //w:del"):
            holder, stays = change.getparent(), (local(change) == "ins") == accept
            if local(holder) == "trPr" and not stays:
                holder.getparent().getparent().remove(holder.getparent())
            for leaf in change.iter("{*}delText") if stays else ():
                leaf.tag = f"{{{NS['w']}}}t"
            for inner in list(change) if stays else ():
                change.addprevious(inner)
            holder.remove(change)


def copy_slide(source, deck):
    """Add a copy of a slide to a deck, with its images and links."""
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    for shape in source.shapes:
        slide.shapes._spTree.append(copy := deepcopy(shape.element))
        relink(
            copy, source.part, slide.part, lambda data: slide.part.get_or_add_image_part(data)[1]
        )
    return slide


def relink(copy, source, part, add_image):
    embed, link = f"{{{NS['r']}}}embed", f"{{{NS['r']}}}id"
    for element in copy.iter("{*}blip"):
        element.set(embed, add_image(io.BytesIO(source.rels[element.get(embed)].target_part.blob)))
    for element in copy.iter("{*}hlinkClick"):
        old = source.rels[element.get(link)]
        element.set(link, part.relate_to(old.target_ref, old.reltype, is_external=True))


def through_libreoffice(*paths):
    """Open and save these files in LibreOffice, in place, with one call for each type."""
    need("soffice")
    scratch = paths[0].parent.with_name("libreoffice")
    for suffix in {path.suffix for path in paths}:
        batch = [path for path in paths if path.suffix == suffix]
        profile = f"-env:UserInstallation={(scratch / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", suffix[1:], "--outdir"]
        subprocess.run([*command, scratch, *batch], check=True, capture_output=True, timeout=600)
        for path in batch:
            (scratch / path.name).replace(path)
