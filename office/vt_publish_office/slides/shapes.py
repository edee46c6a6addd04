"""Shapes on a slide: their names, and where they stand."""

from __future__ import annotations

import math
from typing import NamedTuple

from vt_publish_office import anchors
from vt_publish_office.ooxml import (
    Element,
    attribute,
    child,
    enclosing,
    every,
    find,
    is_a,
    number,
    parent,
    qn,
    remove,
    require,
)
from vt_publish_office.package import Part
from vt_publish_office.sizes import Size

SHAPES = ("p:sp", "p:pic", "p:graphicFrame", "p:cxnSp")
PLACEHOLDER = "*/p:nvPr/p:ph"


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def size(self) -> Size:
        return Size(max(self.width, 1), max(self.height, 1))

    @property
    def bottom(self) -> int:
        return self.top + self.height

    def tile(self, index: int, count: int) -> Box:
        """One of `count` equal shares, in rows."""
        columns = min(max(round(math.sqrt(count * self.size.width / self.size.height)), 1), count)
        rows, gap = math.ceil(count / columns), min(self.size) // (20 * count)
        across, down = (self.width + gap) // columns, (self.height + gap) // rows
        row, column = divmod(index, columns)
        return Box(self.left + column * across, self.top + row * down, across - gap, down - gap)


class Scale(NamedTuple):
    """From the coordinates inside a group to the slide's."""

    x: float = 1
    y: float = 1
    left: float = 0
    top: float = 0

    def outwards(self, box: Box) -> Box:
        x, y = self.x, self.y
        values = (box.left * x + self.left, box.top * y + self.top, box.width * x, box.height * y)
        return Box(*map(round, values))

    def inwards(self, box: Box) -> Box:
        inverse = Scale(1 / self.x, 1 / self.y, -self.left / self.x, -self.top / self.y)
        return inverse.outwards(box)


def scale_at(shape: Element) -> Scale:
    scale = Scale()
    for group in shape.iterancestors(qn("p:grpSp")):
        transform = find(group, "p:grpSpPr/a:xfrm")
        outer, inner = _box(transform), _box(transform, "a:chOff", "a:chExt")
        if min(outer.width, outer.height, inner.width, inner.height) > 0:
            x, y = outer.width / inner.width, outer.height / inner.height
            left = outer.left + (scale.left - inner.left) * x
            scale = Scale(scale.x * x, scale.y * y, left, outer.top + (scale.top - inner.top) * y)
    return scale


def properties_of(shape: Element) -> Element:
    """The element with a shape's id, name and alt text."""
    return require(shape, "*/p:cNvPr")


def shape_of(node: Element) -> Element | None:
    return node if is_a(node, *SHAPES) else enclosing(node, *SHAPES)


def outermost(shape: Element) -> Element:
    """The shape, or the group that holds it and stands on the slide itself."""
    while parent(shape).tag != qn("p:spTree") and enclosing(shape, "p:spTree") is not None:
        shape = parent(shape)
    return shape


def inherited(part: Part, shape: Element) -> list[Element]:
    """The shape and, if it is a placeholder, its models on the layout and on the master."""
    own = find(shape, PLACEHOLDER)
    source = next(part.related("slideLayout", "notesMaster"), None)
    if "slideLayout" in part.content_type:
        source = next(part.related("slideMaster"), None)
    if own is None or source is None or "Master" in part.content_type:
        return [shape]
    others = [(find(other, PLACEHOLDER), other) for other in every(source.xml, "p:sp")]
    others = [(mark, other) for mark, other in others if mark is not None]
    same_index = [o for mark, o in others if attribute(mark, ".", "idx") == own.get("idx")]
    same_role = [
        o for mark, o in others if _role(attribute(mark, ".", "type")) == _role(own.get("type"))
    ]
    models = same_role if "Master" in source.content_type else same_index + same_role
    return [shape, *inherited(source, models[0])] if models else [shape]


def _role(kind: str | None) -> str:
    if kind in ("title", "ctrTitle"):
        return "title"
    return kind if kind in ("dt", "ftr", "hdr", "sldNum", "sldImg") else "body"


def box_of(part: Part, shape: Element) -> Box | None:
    """A shape's place, in its group's coordinates if it is in one."""
    for model in inherited(part, shape):
        for path in ("p:spPr/a:xfrm", "p:xfrm", "p:grpSpPr/a:xfrm"):
            if find(transform := find(model, path), "a:ext") is not None:
                return _box(transform)
    return None


def move(shape: Element, box: Box) -> None:
    transform = find(shape, "p:xfrm")
    if transform is None:
        transform = child(require(shape, "p:spPr"), "a:xfrm")
    child(transform, "a:off").attrib.update({"x": str(box.left), "y": str(box.top)})
    child(transform, "a:ext", ["a:off"]).attrib.update(
        {"cx": str(box.width), "cy": str(box.height)}
    )


def _box(transform: Element | None, offset: str = "a:off", extent: str = "a:ext") -> Box:
    names = ((offset, "x"), (offset, "y"), (extent, "cx"), (extent, "cy"))
    return Box(*(number(attribute(transform, path, name)) for path, name in names))


def succeed(part: Part, old: Element, new: Element) -> None:
    """Let `new` take the name and id of `old`, and with those its animation and connectors."""
    identifier = properties_of(old).get("id", "")
    properties_of(new).set("id", identifier)
    name = anchors.renamed(properties_of(new).get("name", ""), properties_of(old).get("name", ""))
    properties_of(new).set("name", name)
    for target in every(part.xml, "p:spTgt"):
        if target.get("spid") == identifier:
            remove(*target)  # Only text is animated paragraph by paragraph.
    _drop_builds(part, identifier)
    part.release(old)
    remove(old)


def delete(part: Part, shape: Element) -> None:
    """Remove a shape with its animation. PowerPoint repairs a slide that names a missing shape."""
    identifier = properties_of(shape).get("id", "")
    for target in list(every(part.xml, "p:spTgt")):
        if target.get("spid") == identifier:
            steps = target.iterancestors(qn("p:par"), qn("p:seq"), qn("p:timing"))
            # The effect goes, and so does each step around it that held nothing else.
            remove(
                next((at for at in steps if at.tag == qn("p:timing") or len(parent(at)) > 1), None)
            )
    _drop_builds(part, identifier)
    remove(*(end for end in every(part.xml, "a:stCxn", "a:endCxn") if end.get("id") == identifier))
    part.release(shape)
    remove(shape)


def _drop_builds(part: Part, identifier: str) -> None:
    for builds in list(every(part.xml, "p:bldLst")):
        remove(*(build for build in builds if build.get("spid") == identifier))
        if not len(builds):
            remove(builds)
    for target in every(part.xml, "p:spTgt"):
        if target.get("spid") == identifier:
            for step in target.iterancestors(qn("p:cTn")):
                step.attrib.pop("grpId", "")
