"""Results in PowerPoint decks that people keep editing."""

import pptx
import pytest
from pptx.dml.color import RGBColor
from pptx.util import Inches, Pt

from office import helpers
from office.helpers import (
    BLUE,
    FIGURE,
    NEW_TABLE,
    RED,
    TABLE,
    VALUE,
    build,
    editing,
    paragraphs,
    select,
    xml,
)
from support import shared


def shapes(path, slide=0):
    return list(pptx.Presentation(path).slides[slide].shapes)


def frame(shape):
    return shape.left, shape.top, shape.width, shape.height


def everywhere(lab):
    """Results in a title, a group, a table cell, the notes, and a picture placeholder."""
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[8])
    slide.shapes.title.text = f"Title {VALUE}"
    slide.placeholders[1].element.xpath(".//p:cNvPr")[0].set("descr", FIGURE)
    box = slide.shapes.add_group_shape().shapes.add_textbox(0, 0, Inches(3), Inches(1))
    for piece in ("Group {", "{vtvalue: [filename=", "stats.py] mean:.2f}} m"):
        box.text_frame.paragraphs[0].add_run().text = piece
    table = slide.shapes.add_table(1, 3, Inches(4), 0, Inches(5), Inches(0.5)).table
    for column, text in enumerate(("Mean", VALUE, "0.81")):
        table.cell(0, column).text = text
    slide.notes_slide.notes_text_frame.text = f"Say {VALUE}."
    return lab.save(deck)


EVERYWHERE = sorted(["Title 1.02", "Group 1.02 m", "Mean", "1.02", "0.81", "Say 1.02."])


def test_results_in_titles_groups_cells_notes_and_placeholders_are_refreshed(lab):
    build(path := everywhere(lab))
    lab.change()

    report = build(path)

    assert sorted(paragraphs(path)) == EVERYWHERE and helpers.colours(path) == [BLUE]
    assert report.answers[0].reference.origin.place == 'slide 1, shape "Title 1"'


def test_after_libreoffice_values_are_found_again_or_their_loss_is_reported(lab):
    sentence = f"The mean height was {VALUE} m at Oban."
    files = [everywhere(lab), *(lab.deck(sentence, "Unrelated: 0.81 kg") for _ in range(4))]
    for path in files:
        build(path)
    untouched, reworded, typed, duplicated, rewritten = files
    deck = pptx.Presentation(lab.deck(VALUE))
    box = deck.slides[0].shapes.add_textbox(0, 0, Inches(1), Inches(1))
    box.text_frame.text = VALUE.replace("mean", "constant")
    build(restacked := lab.save(deck))
    helpers.through_libreoffice(*files, restacked)
    with editing(restacked) as root:
        first, second = select(root, "//p:sp")
        second.addnext(first)
    for path, text in (
        (reworded, "In 2020 the mean height was 0.81 metres."),
        (typed, "The mean height was 0.99 m at Oban."),
        (rewritten, "Only 0.81!"),
    ):
        deck = pptx.Presentation(path)
        deck.slides[0].shapes[0].text_frame.text = text
        deck.save(path)
    deck = pptx.Presentation(duplicated)
    helpers.copy_slide(deck.slides[0], deck)
    deck.save(duplicated)
    lab.change()

    for path in (untouched, reworded, duplicated, restacked):
        build(path)
    build(typed, failing=["typed-over"])
    report = build(rewritten, failing=["lost-anchor"])

    assert sorted(paragraphs(untouched)) == EVERYWHERE and helpers.colours(untouched) == [BLUE]
    assert paragraphs(reworded) == [
        "In 2020 the mean height was 1.02 metres.",
        "Unrelated: 0.81 kg",
    ]
    assert paragraphs(restacked) == ["0.81", "1.02"]
    assert paragraphs(duplicated).count("The mean height was 1.02 m at Oban.") == 2
    assert paragraphs(typed)[0] == "The mean height was 0.99 m at Oban."
    assert VALUE in report.errors[0].message and paragraphs(rewritten)[0] == "Only 0.81!"
    build(typed, overwrite=True)
    assert paragraphs(typed)[0] == "The mean height was 1.02 m at Oban."


def test_a_refreshed_picture_keeps_its_id_place_order_animation_and_alt_text(lab):
    path = lab.copy(shared("office") / "sdk-animation.pptx")
    name = next(n for n, root in helpers.stories(path).items() if select(root, "//p:pic"))
    with editing(path, name) as root:
        select(root, "//p:pic//p:cNvPr")[0].set("descr", f"{FIGURE} Tides")
        select(root, "//a:blip")[0].addnext(*helpers.fragment('<a:srcRect t="10000" l="10000"/>'))
    facts = "//p:cNvPr/@id | //p:cNvPr/@name | //a:off/@* | //a:srcRect/@* | //p:timing//@*"
    original = select(xml(path, name), facts)
    build(path)
    size = select(xml(path, name), "//p:pic//a:xfrm/a:ext/@*")
    lab.change()

    build(path)

    root = xml(path, name)
    assert select(root, facts) == original and select(root, "//p:pic//a:xfrm/a:ext/@*") == size
    assert int(size[0]) / int(size[1]) == pytest.approx(4 / 3, rel=0.001)
    assert select(root, "//p:pic//p:cNvPr/@descr") == ["Tides"] and helpers.colours(path) == [BLUE]


def test_refreshing_one_of_two_shapes_that_share_an_image_leaves_the_other(lab):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    for text in (FIGURE, "Logo"):
        slide.shapes.add_picture(helpers.png(), 0, 0).element.xpath(".//p:cNvPr")[0].set(
            "descr", text
        )

    build(path := lab.save(deck))

    assert helpers.colours(path) == [RED, (0, 128, 0)]


def test_copied_slides_are_refreshed_also_in_another_deck(lab):
    build(path := lab.deck(f"Mean {VALUE}", FIGURE, TABLE))
    deck, other = pptx.Presentation(path), pptx.Presentation()
    for slide in list(deck.slides):
        helpers.copy_slide(slide, deck)
        helpers.copy_slide(slide, other)
    deck.save(path)
    lab.change()

    for file, copies in ((path, 2), (lab.save(other), 1)):
        build(file)

        assert paragraphs(file).count("Mean 1.02") == copies
        assert helpers.colours(file) == [BLUE] * copies and len(helpers.media(file)) == 1
        assert helpers.tables(file) == [NEW_TABLE] * copies


@pytest.mark.parametrize("filled", [False, True])
def test_a_picture_placeholder_takes_a_whole_figure_whether_empty_or_filled(lab, filled):
    deck = pptx.Presentation(shared("office") / "pypptx-ph-unpopulated-placeholders.pptx")
    shape = deck.slides[8].shapes[0]
    left, top, width, height = frame(shape)
    shape = shape.insert_picture(helpers.png((10, 90))) if filled else shape
    shape.element.xpath(".//p:cNvPr")[0].set("descr", FIGURE)

    build(path := lab.save(deck))

    (picture,) = shapes(path, 8)
    assert picture.is_placeholder and picture.shape_id == shape.shape_id and not picture.crop_top
    assert picture.width / picture.height == pytest.approx(4 / 3, rel=0.001)
    assert left <= picture.left <= left + width - picture.width
    assert top <= picture.top <= top + height - picture.height


def test_a_figure_that_changes_shape_stays_in_its_frame_and_does_not_dwindle(lab):
    build(path := lab.deck(FIGURE))
    first = frame(shapes(path)[0])
    lab.data(figures=[("red", (2, 4))])
    build(path)
    assert frame(shapes(path)[0]) == (*first[:2], first[3] // 2, first[3])
    lab.data()

    build(path)

    assert frame(shapes(path)[0]) == pytest.approx(first, abs=20)


def test_a_figure_in_a_stretched_group_is_not_distorted(lab):
    deck = pptx.Presentation()
    group = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_group_shape()
    group.shapes.add_textbox(0, 0, Inches(2), Inches(3)).text_frame.text = FIGURE
    group.width = Inches(4)

    build(path := lab.save(deck))

    assert frame(shapes(path)[0].shapes[0]) == pytest.approx((0, 0, Inches(2), Inches(3)), abs=20)


def test_text_beside_a_figures_placeholder_stays_and_the_figure_goes_below_it(lab):
    build(path := lab.deck(f"Mean {VALUE}\n{FIGURE}\n{TABLE}"))

    box, *results = shapes(path)
    left, right = sorted(results, key=lambda shape: shape.left)
    assert box.text_frame.text == "Mean 0.81"
    assert left.top > box.top + Pt(18) and left.left + left.width <= right.left


def test_a_changed_value_or_cell_keeps_its_font_size_and_colour(lab):
    build(path := lab.deck(VALUE, TABLE))
    deck = pptx.Presentation(path)

    def fonts(deck):
        frames = deck.slides[0].shapes[0], deck.slides[1].shapes[0].table.cell(1, 2)
        return [item.text_frame.paragraphs[0].runs[0].font for item in frames]

    for font in fonts(deck):
        font.name, font.size, font.color.rgb = "Georgia", Pt(31), RGBColor(1, 2, 3)
    deck.save(path)
    lab.change()

    build(path)

    looks = {(font.name, font.size, font.color.rgb) for font in fonts(pptx.Presentation(path))}
    assert looks == {("Georgia", Pt(31), RGBColor(1, 2, 3))}
    assert paragraphs(path)[0] == "1.02" and helpers.tables(path) == [NEW_TABLE]


def test_text_typed_after_a_value_inherits_its_mark_and_is_still_the_authors(lab):
    build(path := lab.deck(f"Mean {VALUE}"))
    helpers.type_over(path, "0.81", "0.81 m, or so")
    with editing(path) as root:
        (mark,) = select(root, "//@bmk")
        typed = f'<a:p><a:r><a:rPr bmk="{mark}"/><a:t>Next point</a:t></a:r></a:p>'
        select(root, "//a:p")[0].addnext(*helpers.fragment(typed))
    lab.change()

    build(path)

    assert paragraphs(path) == ["Mean 1.02 m, or so", "Next point"]


@pytest.mark.parametrize("typed", ["0.815", "-0.81", "10.81", "about one"])
def test_a_number_that_was_added_to_or_typed_anew_is_kept(lab, typed):
    build(added_to := lab.deck(f"The mean height was {VALUE} m at Oban."))
    helpers.type_over(added_to, "0.81", typed)
    with editing(retyped := lab.copy(added_to)) as root:
        del select(root, "//a:rPr[@bmk]")[0].attrib["bmk"]
    lab.change()

    for path in (added_to, retyped):
        build(path, failing=["typed-over"])
        assert paragraphs(path) == [f"The mean height was {typed} m at Oban."]


def test_a_deleted_slides_value_does_not_capture_similar_text(lab):
    build(path := lab.deck(f"The mean height was {VALUE} m.", "The mean height was 0.81 m."))
    deck = pptx.Presentation(path)
    deck.part.drop_rel(deck.slides._sldIdLst[0].rId)
    del deck.slides._sldIdLst[0]
    deck.save(path)
    lab.change()

    report = build(path)

    assert paragraphs(path) == ["The mean height was 0.81 m."]
    assert report.notes == (f"{VALUE} is no longer in the file",)


def test_a_figure_that_is_gone_from_the_result_takes_its_animation_along(lab):
    path = lab.copy(shared("office") / "sdk-animation.pptx")
    name = next(n for n, root in helpers.stories(path).items() if select(root, "//p:pic"))
    with editing(path, name) as root:
        (picture,) = select(root, "//p:pic//p:cNvPr")
        picture.set("descr", FIGURE)
    lab.data(figures=[("red", (4, 3)), ("blue", (4, 3))])
    build(path)
    with editing(path, name) as root:
        first, second = select(root, "//p:pic//p:cNvPr/@id")
        for target in select(root, f"//p:spTgt[@spid={first}]"):
            target.set("spid", second)
    assert select(xml(path, name), f"//p:spTgt[@spid={second}]")
    lab.data()

    build(path)

    assert helpers.colours(path) == [RED]
    assert not select(xml(path, name), f"//p:spTgt[@spid={second}]")
