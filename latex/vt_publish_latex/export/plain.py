"""The paper without our package: ordinary graphics, tables and literal text."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from vt_publish.answers import Picture
from vt_publish_latex import escape, listings, package
from vt_publish_latex.bodies import PACKAGES, body
from vt_publish_latex.export.scanning import CALLS, ENVIRONMENTS, LOADERS, Site
from vt_publish_latex.export.sites import Pairing, ambiguous, has_macro, not_found
from vt_publish_latex.index import need
from vt_publish_latex.paper import Paper, Results
from vt_publish_latex.requests import GRAPHICS_OPTIONS, Request

_OURS = tuple(name.removesuffix(".sty") for name in package.STYLES)
# Filled in last.
_LOADING, _LOADED, _PREAMBLE, _OPENING = "\0loading\0", "\0loaded\0", "\0preamble\0", "\0opening\0"
_GRAPHICX = re.compile(r"\\usepackage\[([^]]+)\]\{graphicx\}")
_CHARACTER = 6  # Points, at most, on average.

# A reference that the author's own macros put together can only be looked up as TeX meets it.
_LOOKUP = r"""\newcommand\storedname[1]{result:\detokenize\expandafter{\expanded{#1}}}
\newcommand\storedresult[1]{%
  \csname\ifcsname\storedname{#1}\endcsname\storedname{#1}\else storedmissing\fi\endcsname}
\newcommand\storedmissing{\errmessage{No stored result}}
"""


@dataclass(frozen=True, slots=True)
class _Literal:
    """The `Style` of one request: every choice is made now, for the place where it stood."""

    export: Plain
    request: Request
    graphics: str

    def picture(self, picture: Picture) -> str:
        assert picture.path is not None
        figures = self.export.figures
        name = figures.setdefault(
            picture.path, f"vt-figure-{len(figures) + 1}{picture.path.suffix}"
        )
        display = self.export.pairing.answers[self.request.alias].reference.display
        given = {"width": display.width, "height": display.height}
        given |= {key: value or "true" for key, value in display.extra if key in GRAPHICS_OPTIONS}
        options = [f"{key}={value.strip()}" for key, value in given.items() if value]
        if display.alt:
            options.append(f"alt={{{escape.text(display.alt)}}}")
        options += filter(None, [self.graphics.strip()])
        if not re.search(r"width|height|scale|#1", ",".join(options)):
            fits = picture.width and picture.width * 72.27 <= float(self.request.width[:-2])
            options.insert(0, f"width={picture.width:.4g}in" if fits else "width=\\linewidth")
        return f"\\includegraphics[{','.join(options)}]{{{name}}}"

    def table(self, tabular: str) -> str:
        return tabular

    def fitted(self, tabular: str, width: int) -> str:
        """Journals dislike \\resizebox, so a table that is sure to fit goes without."""
        given = re.search(r"\bwidth *= *([^,]+)", self.graphics)
        display = self.export.pairing.answers[self.request.alias].reference.display
        room = (given[1] if given else display.width or "").strip()
        if not room and width * _CHARACTER <= float(self.request.width[:-2]):
            return tabular
        room = room or "\\linewidth"
        return rf"\resizebox{{\ifdim\width>{room} {room}\else\width\fi}}{{!}}{{{tabular}}}"

    def shown(self, latex: str) -> str:
        return latex

    def choose(self, default: str, **by_context: str) -> str:
        return by_context.get(self.request.context, default)

    def needing(self, package: str, latex: str, otherwise: str = "") -> str:
        return latex

    def raw(self, latex: str) -> str:
        return f"{latex}{{}}" if re.search(r"\\[a-zA-Z]+$(?!\n)", latex) else latex


class Plain:
    def __init__(self, paper: Paper, results: Results, main: str) -> None:
        self.paper, self.results, self.main = paper, results, main
        self.pairing = Pairing(paper.document, results)
        self.figures: dict[Path, str] = {}
        self._written: dict[tuple[str, str], tuple[Site, Path, set[str]]] = {}
        self._looked_up: dict[str, str] = {}
        self._placed: set[tuple[str, str]] = set()
        self._waiting: list[str] = []  # Figures from the preamble.

    def replace(self, site: Site, path: Path, text: str) -> str | None:
        if site.name == "setting":
            return ""
        if site.name == "document" and path == self.paper.document:
            return f"{_PREAMBLE}{text[site.start : site.end]}{_OPENING}"
        if site.name in LOADERS:
            return self._loader(site)
        if site.name in ENVIRONMENTS or site.name == "crowdlabs":
            request = self.pairing.by_place(site, path)
            latex = self._latex(request, site.argument) if request else ""
            if request and request.kind == "figure" and request.context == "preamble":
                self._waiting.append(latex)
                return ""
            return latex + "\\ignorespaces" * (site.name == "vtcell")
        if site.name not in CALLS:
            return None
        if has_macro(site):
            return self._look_up(site, path)
        latex = self._literal(site, path)
        if site.name == "vtset":
            return f"\\def{site.macro}{{{latex}}}"
        return f"{{{latex}}}" if re.match(r"[a-zA-Z^_]", text[site.start - 1]) else latex

    def finish(self, sources: dict[str, str]) -> dict[str, bytes]:
        for text, (site, path, written) in self._written.items():
            requests = (
                item for item in self.pairing.requests if self.pairing.text_of(item) == text
            )
            if any(self.pairing.answers[item.alias].text not in written for item in requests):
                raise ambiguous(site, path)
        for request in self.pairing.requests:
            if self.pairing.text_of(request) not in self._placed:
                raise not_found(request, self.paper.document)
        packages = self._packages(sources)
        early = "\n\\usepackage[hidelinks]{hyperref}" * (
            "hyperref" in packages
        )  # As the original did.
        later = _GRAPHICX.search(sources[self.main].partition(_LOADED)[2])
        passed = f"\\PassOptionsToPackage{{{later[1]}}}{{graphicx}}\n" if later else ""
        for name, source in sources.items():
            sources[name] = source.replace(_LOADING, passed).replace(_LOADED, early)
        preamble = "".join(f"\\usepackage{{{name}}}\n" for name in packages if name != "hyperref")
        if self._looked_up:
            preamble += _LOOKUP + "".join(self._looked_up.values())
        opening = "".join(f"\n{latex}" for latex in self._waiting)
        main = sources[self.main].replace(_PREAMBLE, preamble, 1).replace(_OPENING, opening, 1)
        sources[self.main] = main.replace(_PREAMBLE, "").replace(_OPENING, "")
        return {name: path.read_bytes() for path, name in self.figures.items()}

    def _loader(self, site: Site) -> str | None:
        names = [name.strip() for name in site.argument.split(",")]
        if not set(names) & set(_OURS):
            return None
        others = dict.fromkeys("graphicx" if name in _OURS else name for name in names)
        return f"{_LOADING}\\{site.name}{{{','.join(others)}}}{_LOADED}"

    def _packages(self, sources: dict[str, str]) -> list[str]:
        """Those that our package loaded for the results, and that the author does not."""
        text = "\n".join([*sources.values(), *self._looked_up.values()])
        loaded = {Path(path).stem for path in self.paper.memory.typeset.sources}
        names = [
            name for name in PACKAGES if need(name) in self.results.index.lines and name in loaded
        ]
        names += ["color"] * ("\\textcolor[rgb]" in text and not loaded & {"color", "xcolor"})
        return [
            name for name in names if not re.search(rf"\\usepackage\b.*[{{, ]{name}[}}, ]", text)
        ]

    def _latex(self, request: Request, graphics: str = "") -> str:
        answer = self.pairing.answers[request.alias]
        self._placed.add(self.pairing.text_of(request))
        if request.kind == "set":
            latex = escape.bare(answer.text)
        else:
            latex = body(request, answer, _Literal(self, request, graphics))
        latex = latex.replace(f"{listings.COLOUR}{{", "\\textcolor[rgb]{")
        return escape.without_glyphs(latex, unicode_engine=self.paper.tex.engine != "pdflatex")

    def _literal(self, site: Site, path: Path) -> str:
        if not (found := self.pairing.by_text(site, path)):
            return ""  # TeX never came to it.
        _, _, written = self._written.setdefault(
            self.pairing.text_of(found[0]), (site, path, set())
        )
        written.add(self.pairing.answers[found[0].alias].text)
        return self._latex(found[0], site.argument if site.name == "vistrail" else "")

    def _look_up(self, site: Site, path: Path) -> str:
        """Define every result that this command could stand for, and have TeX choose."""
        is_block = site.name == "vistrail"
        typed = _name(site.name, site.options, "" if is_block else site.argument)
        fixed = re.split(r"#+\d|\\[a-zA-Z@]+(?:\{[^{}]*\})*", typed)
        pattern = re.compile(".*".join(re.escape(re.sub(r"\s", "", piece)) for piece in fixed))
        shown: dict[str, str] = {}
        for request in self.pairing.requests:
            command = {"source": "vistrail", "moved": "vtvalue"}.get(
                request.kind, f"vt{request.kind}"
            )
            name = _name(command, request.options, request.expression)
            if pattern.fullmatch(re.sub(r"\s", "", name)):
                text = self.pairing.answers[request.alias].text
                if shown.setdefault(name, text) != text:
                    raise ambiguous(site, path)
                latex = self._latex(request, "#1" if is_block and site.argument.strip() else "")
                macro = f"\\csname\\storedname{{\\unexpanded{{{name}}}}}\\endcsname"
                definition = f"\\long\\expandafter\\def{macro}{'#1' * is_block}{{{latex}}}\n"
                self._looked_up.setdefault(name, definition)
        if site.name == "vtset":
            stored = f"\\csname\\storedname{{{typed}}}\\endcsname"
            return f"\\expandafter\\let\\expandafter{site.macro}{stored}"
        return f"\\storedresult{{{typed}}}" + f"{{{site.argument}}}" * is_block


def _name(command: str, options: str, expression: str) -> str:
    return f"{command}/{options}/{expression}".replace("\\_", "_")
