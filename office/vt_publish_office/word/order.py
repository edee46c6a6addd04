"""Word's rules on what must come before what. It asks for a repair when they are broken."""

from __future__ import annotations

from collections.abc import Mapping

from vt_publish_office.ooxml import Element, child, qn

# The schema's order of the children of each kind of properties, as far as we set any.
_ORDER = {
    "w:pPr": """pStyle keepNext keepLines pageBreakBefore framePr widowControl numPr
        suppressLineNumbers pBdr shd tabs suppressAutoHyphens kinsoku wordWrap overflowPunct
        topLinePunct autoSpaceDE autoSpaceDN bidi adjustRightInd snapToGrid spacing ind
        contextualSpacing mirrorIndents suppressOverlap jc textDirection textAlignment
        textboxTightWrap outlineLvl divId cnfStyle rPr sectPr""",
    "w:rPr": "ins del moveFrom moveTo rStyle rFonts b",
    "w:tcPr": "cnfStyle tcW gridSpan hMerge vMerge tcBorders",
}
_NAMES = {qn(tag): [f"w:{name}" for name in names.split()] for tag, names in _ORDER.items()}
_BLOCKS = tuple(map(qn, ("w:p", "w:tbl", "w:sdt")))


def setting(properties: Element, name: str, values: Mapping[str, object] | None = None) -> Element:
    """Set one of a paragraph's, run's or cell's properties."""
    names = _NAMES[str(properties.tag)]
    found = child(properties, name, names[: names.index(name)])
    found.attrib.update({qn(key): str(value) for key, value in (values or {}).items()})
    return found


def followed_by_paragraph(block: Element) -> bool:
    following = next(block.itersiblings(*_BLOCKS), None)
    return following is not None and following.tag == qn("w:p")


def can_go(paragraph: Element) -> bool:
    """A cell, note or body must end with a paragraph, and tables that touch become one."""
    before = next(paragraph.itersiblings(*_BLOCKS, preceding=True), None)
    after = next(paragraph.itersiblings(*_BLOCKS), None)
    tags = {block.tag for block in (before, after) if block is not None}
    if after is None:
        return tags == {qn("w:p")}
    return before is None or qn("w:p") in tags
