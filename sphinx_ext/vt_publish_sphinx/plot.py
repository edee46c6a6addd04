"""Matplotlib's `plot` directive in terms of cells and figures, for `vt_plot_directive = True`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx

from vt_publish.errors import Location, VtError
from vt_publish.files import read_text
from vt_publish.references import FIGURES
from vt_publish_sphinx.batch import Entry, hidden_cell
from vt_publish_sphinx.directives import ResultDirective, make_entry, placeholder
from vt_publish_sphinx.listings import listing

_PRE_CODE = "import numpy as np\nfrom matplotlib import pyplot as plt"
_SETTINGS: dict[str, object] = {
    "plot_pre_code": None,
    "plot_include_source": False,
    "plot_basedir": None,
    "plot_rcparams": {},
    "plot_working_directory": None,
}
_OWN_OPTIONS = {"include-source", "context", "nofigs", "format"}
_IGNORED_OPTIONS = {"show-source-link", "filename-prefix", "code-caption"}


def take_over(app: Sphinx) -> None:
    for name, default in _SETTINGS.items():
        if name not in app.config:
            app.add_config_value(name, default, "env")
    app.add_directive("plot", PlotDirective, override=True)


class PlotDirective(ResultDirective):
    """A plot is a figure; with `:context:` it is a cell, in a session that `reset` ends."""

    optional_arguments = 2

    def run(self) -> list[nodes.Node]:
        given = self.given
        options = {k: v for k, v in given.items() if k not in _OWN_OPTIONS | _IGNORED_OPTIONS}
        include = given.get("include-source", str(self.config.plot_include_source))
        include_source = include.casefold() not in ("no", "0", "false", "none")
        shows = {(True, True): "code", (True, False): "both", (False, True): "none"}
        options["show"] = shows.get((include_source, "nofigs" in given), "output")
        options["output"] = FIGURES
        context = given.get("context")
        code: list[nodes.Node]
        if self.arguments:
            entry = self._file_entry({**options, "session": "plot"})
            code = [listing(entry.reference.code, "python", "vt-code")] if include_source else []
            body = [] if "caption" in given else self.parse_content_to_nodes()
        else:
            if context is None:
                entry = self.code_entry("figure", {**options, "session": "plot"})
            else:
                session = self._context(reset=context == "reset")
                entry = self.code_entry("cell", {**options, "session": session, "keepfigures": ""})
            code, body = self.shown_code(entry), []
        if folder := self.config.plot_working_directory:
            folder = Path(self.env.srcdir, folder).resolve()
            entry = replace(entry, reference=replace(entry.reference, folder=folder))
        entry, hidden = self._with_preparation(entry, close=context == "close-figs")
        return [*hidden, *code, *self.framed(placeholder(entry), body)]

    def _file_entry(self, options: dict[str, str]) -> Entry:
        """As in Matplotlib, a script runs after `plot_pre_code`, and then the function named."""
        name, *function = self.arguments
        if base := self.config.plot_basedir:
            path = Path(self.env.srcdir, base, name).resolve()
        else:
            path = Path(self.env.relfn2path(name)[1])
        self.env.note_dependency(str(path))
        place = self.place()
        try:
            code = read_text(path).rstrip()
        except OSError as error:
            problem = VtError(f"{name}: {error.strerror}", "missing-file", "Check the path.")
            return self.mistake(make_entry(self.env, place, "figure", options), problem)
        except VtError as error:
            return self.mistake(make_entry(self.env, place, "figure", options), error)
        code += "".join(f"\n{called}()" for called in function)
        place = place._replace(origin=Location(str(path), 1))
        entry = make_entry(self.env, place, "figure", options, code, 1)
        reference = replace(entry.reference, folder=path.parent, session=f"plot {path.parent}")
        return replace(entry, reference=reference)

    def _context(self, *, reset: bool) -> str:
        counter = f"vt_plot_context {self.place().docstring}"
        number = self.env.temp_data[counter] = (self.env.temp_data.get(counter) or 0) + reset
        return f"plot context {number}"

    def _with_preparation(self, entry: Entry, *, close: bool) -> tuple[Entry, list[nodes.Node]]:
        """Hidden cells that start the entry's session, or close the figures left open in it."""
        reference, cells = entry.reference, []
        started = f"vt_plot_started {reference.scope} {reference.session}"
        if not entry.error and not self.env.temp_data.get(started):
            self.env.temp_data[started] = True
            cells.append(self._pre_code())
        elif close:
            cells.append('import matplotlib.pyplot\nmatplotlib.pyplot.close("all")')
        origin = replace(reference.origin, line=None, place="plot_pre_code")
        return entry, [placeholder(Entry(hidden_cell(code, reference, origin))) for code in cells]

    def _pre_code(self) -> str:
        code = _PRE_CODE if self.config.plot_pre_code is None else str(self.config.plot_pre_code)
        if not (settings := dict(self.config.plot_rcparams)):
            return code
        plain = {name: _as_literal(value) for name, value in settings.items()}
        return f"import matplotlib\nmatplotlib.rcParams.update({plain!r})\n{code}"


def _as_literal(value: object) -> object:
    """rcParams take anything else, such as a cycler or a NumPy number, as its text."""
    if isinstance(value, list | tuple):
        return list(map(_as_literal, value))
    return value if type(value) in (bool, int, float, str, type(None)) else str(value)
