"""Reading the manual: its sections, code blocks and tables."""

import functools
import re

from markdown_it import MarkdownIt

from support import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [
    *sorted(DOCS.glob("*.md")),
    *(REPOSITORY / folder / "README.md" for folder in (".", "benchmarks", "examples")),
]


@functools.cache
def tokens(page, heading=None):
    """All of a page, or what stands between one heading and the next."""
    found = MarkdownIt().enable("table").parse((DOCS / page).read_text(encoding="utf-8"))
    if heading is None:
        return found
    starts = [place for place, token in enumerate(found) if token.type == "heading_open"]
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        if found[start + 1].content == heading:
            return found[start:end]
    raise LookupError(f'{page} has no heading "{heading}"')


def blocks(page, heading=None, *languages):
    fences = (token for token in tokens(page, heading) if token.type == "fence")
    return [fence.content for fence in fences if not languages or fence.info in languages]


def spans(found):
    """The pieces of `code` in running text and tables."""
    children = (child for token in found for child in token.children or ())
    return [child.content for child in children if child.type == "code_inline"]


def rows(page, heading=None):
    """The rows of the tables there. Each cell is the list of its pieces of `code`."""
    found, in_body = [], False
    for token in tokens(page, heading):
        in_body = {"tbody_open": True, "tbody_close": False}.get(token.type, in_body)
        if in_body and token.type == "tr_open":
            found.append([])
        elif in_body and token.type == "inline":
            found[-1].append(spans([token]))
    return found


def first_column(page, heading=None):
    """The names that the tables explain: `[kernels]` gives kernels, and `dpi=300` gives dpi."""
    return {re.search(r"[\w.-]+", span)[0] for row in rows(page, heading) for span in row[0]}


def transcript(block):
    """Each command of a console block, with the lines that it is shown to print."""
    pieces = [piece.splitlines() for piece in re.split(r"(?m)^\$ ", block)[1:]]
    return [(command, printed) for command, *printed in pieces]
