"""What each builder can show."""

from __future__ import annotations

from dataclasses import dataclass

from sphinx.application import Sphinx

from vt_publish.answers import Target

# Matplotlib's own default, so an ordinary figure is shown pixel for pixel.
PIXELS_PER_INCH = 100
_SVG = "image/svg+xml"


@dataclass(frozen=True, slots=True, kw_only=True)
class Host:
    target: Target
    html: bool = False  # It takes our own markup and style sheet.
    latex: bool = False
    website: bool = False  # It has a theme, and room for provenance pages.
    maths: bool = False  # It typesets formulas.
    spans: bool = True  # A table cell can cover several columns.
    images: bool = False  # It shows pictures, and not their alt text.


def host_of(app: Sphinx) -> Host | None:
    """None for a builder that shows no results, such as gettext or linkcheck."""
    builder = app.builder
    if not builder.format:
        return None
    svg = ("svg",) * _takes_svg(app)
    if builder.format == "latex":
        return Host(
            target=Target(formats=("pdf", "png", "jpg", *svg), pages=False),
            latex=True,
            maths=True,
            images=True,
        )
    if builder.format != "html":
        target = Target(formats=("png", "jpg", *svg), pages=False)
        return Host(target=target, spans=builder.format not in ("man", "texinfo"))
    embedded = getattr(builder, "embedded", False)  # An e-book, or a help viewer.
    website = not embedded and not hasattr(builder, "implementation")  # JSON and pickle have one.
    dense = 2 * PIXELS_PER_INCH if builder.config.vt_high_density and not embedded else None
    return Host(
        target=Target(
            formats=("png", "jpg", *svg), interactive=not embedded, dense=dense, pages=False
        ),
        html=True,
        images=True,
        website=website,
        maths=not embedded or getattr(builder, "math_renderer_name", None) != "mathjax",
    )


def _takes_svg(app: Sphinx) -> bool:
    """As it is, through an extension that converts it, or because only alt texts are shown."""
    types = app.builder.supported_image_types
    transforms = app.registry.get_post_transforms()
    rules = [rule for item in transforms for rule in getattr(item, "conversion_rules", ())]
    return not types or _SVG in types or any((_SVG, kind) in rules for kind in types)
