"""Every real sample file takes a figure, a value and a table, and keeps its own content."""

import re
from collections import Counter

import docx
import pptx
import pytest

import vt_publish_office as office
from office import helpers
from office.helpers import BLUE, FIGURE, NEW_TABLE, OLD_TABLE, RED, TABLE, VALUE, build
from support import shared

BOX = """<p:sp><p:nvSpPr><p:cNvPr id="{id}" name="Box {id}"/><p:cNvSpPr txBox="1"/><p:nvPr/>
</p:nvSpPr><p:spPr><a:xfrm><a:off x="{x}" y="4600000"/><a:ext cx="2800000" cy="1900000"/></a:xfrm>
<a:prstGeom prst="rect"><a:avLst/></a:prstGeom></p:spPr><p:txBody><a:bodyPr/><a:p><a:r>
<a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>""".replace("\n", "")
TEXTS = (FIGURE, f"The mean is {VALUE} m.", TABLE)
EDITED = re.compile(
    r"\[Content_Types\].xml|_rels/.rels|docProps/custom.xml"
    r"|word/(_rels/)?document.xml(.rels)?|ppt/slides/(_rels/)?slide1.xml(.rels)?"
)


def with_placeholders(lab, sample):
    path = lab.copy(sample)
    if "d" in path.suffix:
        helpers.append(path, "".join(f"<w:p>{helpers.run(text)}</w:p>" for text in TEXTS))
        return path
    with helpers.editing(path) as root:
        tree = root.find(".//{*}spTree")
        for n, text in enumerate(TEXTS):
            (box,) = helpers.fragment(BOX.format(id=900 + n, x=200000 + n * 2900000, text=text))
            tree.insert(len(tree) - len(tree.findall("{*}extLst")), box)
    return path


def own_content(path, value, table, colour):
    """The file's text and pictures, less the three results, which must be there."""
    assert table in helpers.tables(path), path
    texts, colours = Counter(helpers.paragraphs(path)), helpers.colours(path)
    texts.subtract([f"The mean is {value} m.", *(cell for row in table for cell in row)])
    assert min(texts.values()) >= 0, path
    colours.remove(colour)
    return +texts, colours


@pytest.fixture(scope="module")
def built(shared_lab):
    """For each sample: a built copy, and one that LibreOffice then saved."""
    samples = [path for path in sorted(shared("office").iterdir()) if path.suffix != ".md"]
    with pytest.MonkeyPatch.context() as patch:
        shared_lab.enter(patch)
        shared_lab.data()
        files = {sample: with_placeholders(shared_lab, sample) for sample in samples}
        for path in files.values():
            build(path)
    return files


def test_every_sample_is_refreshed_and_its_other_parts_stay_byte_for_byte(lab, built):
    lab.change()
    for sample, first in built.items():
        own = Counter(helpers.paragraphs(sample)), helpers.colours(sample)
        assert own_content(first, "0.81", OLD_TABLE, RED) == own, sample.name

        build(path := lab.copy(first))

        assert own_content(path, "1.02", NEW_TABLE, BLUE) == own, sample.name
        assert len(helpers.media(path)) == len(helpers.media(sample)) + 1
        before, after = helpers.members(sample), helpers.members(path)
        changed = [name for name in before if after.get(name) != before[name]]
        assert all(map(EDITED.fullmatch, changed)), (sample.name, changed)
        assert not build(path).written


def test_every_sample_is_traced_and_refreshed_after_libreoffice_saved_it(lab, built):
    saved = {sample: lab.copy(path) for sample, path in built.items()}
    helpers.through_libreoffice(*saved.values())
    lab.change()
    for sample, path in saved.items():
        own = own_content(path, "0.81", OLD_TABLE, RED)
        traced = [{**item, "place": ""} for item in office.embedded(path)]
        assert traced == [{**item, "place": ""} for item in office.embedded(built[sample])], sample

        build(path)

        assert own_content(path, "1.02", NEW_TABLE, BLUE) == own, sample.name
        assert not build(path).written


def test_a_strict_file_stays_strict(built):
    (path,) = (path for sample, path in built.items() if "strict" in sample.name)

    for name, data in helpers.members(path).items():
        assert not re.search(rb"openxmlformats.org/(officeDoc|drawingml|wordproc)", data), name
    assert (
        helpers.xml(path)
        .find(".//{*}tcW")
        .get(f"{{{helpers.xml(path).nsmap['w']}}}w")
        .endswith("pt")
    )


def two_references_with_one_look(lab, kind):
    """Each is typed once, and once put in alt text. LibreOffice stores one image for all four."""
    lab.write("red.py", (lab / "plots.py").read_text().replace("figures.json", "red.json"))
    lab.write("red.json", (lab / "figures.json").read_text())
    texts = FIGURE, FIGURE.replace("plots.py", "red.py")
    opened = (docx.Document if kind == "docx" else pptx.Presentation)(lab.either(kind, *texts))
    for text in texts:
        if kind == "docx":
            properties = opened.add_picture(helpers.png())._inline.docPr
        else:
            picture = opened.slides[-1].shapes.add_picture(helpers.png(), 0, 0)
            properties = picture.element.nvPicPr.cNvPr
        properties.set("descr", text.replace("}}", ", name=framed}}"))
    return lab.save(opened)


def test_pictures_that_were_taken_over_or_look_alike_and_tables_outlast_libreoffice(lab):
    pictures = {"pypptx-shp-picture.pptx": 4, "pydocx-having-images.docx": 6, "sdk-svg.docx": 1}
    files = {lab.copy(shared("office") / name): count for name, count in pictures.items()}
    for path in files:
        for name in helpers.stories(path):
            with helpers.editing(path, name) as root:
                for properties in helpers.select(root, "//p:pic//p:cNvPr | //wp:docPr"):
                    properties.set("descr", FIGURE)
                for blip in helpers.select(root, "//wp:inline//a:blip[not(../a:srcRect)]"):
                    blip.addnext(*helpers.fragment('<a:srcRect l="10000"/>'))
    deck = pptx.Presentation()
    grouped = TABLE.replace("summary", "grouped")
    deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text = grouped
    tables = [lab.save(deck), lab.document(grouped)]
    twins = [two_references_with_one_look(lab, kind) for kind in ("docx", "pptx")]
    for path in (*files, *tables, *twins):
        build(path)
    helpers.through_libreoffice(*files, *tables, *twins)
    lab.change()

    for path in (*files, *tables, *twins):
        build(path)

    for path in twins:
        assert helpers.colours(path) == [BLUE, RED, BLUE, RED]
    for path, count in files.items():
        assert helpers.colours(path) == [BLUE] * count
    for path in tables:
        assert helpers.tables(path) == [[["", "Measured"], *NEW_TABLE]]
