"""A script, notebook or pipeline, at one version, and the steps that run it."""

from __future__ import annotations

import tokenize
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from vt_publish.code import parse
from vt_publish.disk import Disk
from vt_publish.errors import Location, VtError, shorten, suggest
from vt_publish.files import read_text
from vt_publish.project import relative
from vt_publish.results import digest
from vt_publish.sources import notebook, parameters, vistrails
from vt_publish.sources.modules import local_modules
from vt_publish.sources.notebook import Cell, runs
from vt_publish.workflows.pipelines import Pipeline
from vt_publish.workflows.steps import Context, Step, essence, make_step
from vt_publish.workflows.versions import History, Version, version_id

MOST_SCRIPT_BYTES = 4 << 20  # Parsing takes some hundred times as much memory.
MOST_NOTEBOOK_BYTES = 512 << 20

_KERNELS = {".py": None, ".pyw": None, ".r": "ir"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    path: Path
    version: Version
    cells: list[Cell] = field(default_factory=list)
    marked: bool = False  # False for a plain script, which is one cell.
    kernel: str | None = None
    vistrail: History | None = field(default=None, compare=False)  # If it is a version of one.
    linked: bool = False  # A link chose the version, so it does not follow edits.

    @property
    def text(self) -> str:
        return self.version.files.get(self.version.workflow, "")

    def upgrades(self) -> list[Pipeline]:
        """The same workflow as its vistrail has it for newer packages, newest first."""
        if self.vistrail is None:
            return []
        names = reversed(self.vistrail.upgrades(self.version.id))
        return [self.vistrail.version(name).pipeline or {} for name in names]

    def link(self, flags: Collection[str], folder: Path) -> str:
        """A vistrail's version as a .vtl that is to lie in `folder`, as a reference's flags ask."""
        assert self.vistrail is not None
        only_cells = "showspreadsheetonly" in flags
        return vistrails.link_to(
            self.vistrail,
            self.version.id,
            filename=self.path.name if "embedworkflow" in flags else relative(self.path, folder),
            embed="embedworkflow" in flags,
            whole="includefulltree" in flags,
            execute=only_cells or "execute" in flags,
            showSpreadsheetOnly=only_cells,
        ).decode()

    def embedded(self, flags: Collection[str]) -> dict[str, str]:
        """The files that `embedworkflow` puts in a document, by path in the project."""
        if self.vistrail is None:
            return self.version.files
        name = Path(self.version.workflow).with_suffix(".vtl").as_posix()
        return {name: self.link(flags, self.path.parent)} if "embedworkflow" in flags else {}

    def context(self, args: tuple[str, ...]) -> Context:
        workflow = self.version.workflow
        return Context(
            folder=workflow.rpartition("/")[0] or ".",
            kernel=self.kernel,
            file=None if notebook.is_notebook(self.path) else workflow,
            args=args,
            workflow=workflow,
            version=self.version.id,
        )

    def find_cell(self, name: str) -> Cell:
        """By tag, id or number."""
        found = [cell for cell in self.cells if name in cell.tags]
        found = found or [cell for cell in self.cells if name == cell.id]
        if not found and name.isdecimal():
            found = self.cells[int(name[:9]) :][:1]
        where = f"{self.path.name} has"
        if not found:
            names = [label for cell in self.cells for label in (*cell.tags, cell.id) if label]
            remedy = f"Its cells are numbered 0 to {len(self.cells) - 1}. "
            remedy += "" if name.isdecimal() else suggest(name, names, "names")
            raise VtError(f'{where} no cell "{name}"', "unknown-cell", remedy.strip())
        if len(found) > 1:
            numbers = ", ".join(str(cell.index) for cell in found)
            message = f'{where} several cells named "{name}": {numbers}'
            raise VtError(message, "ambiguous-cell", "Give each its own tag.")
        if not runs(found[0]):
            what = "is tagged skip-execution" if found[0].type == "code" else f"is {found[0].type}"
            raise VtError(
                f"cell {name} of {self.path.name} {what}", "not-code", "Name a cell that runs."
            )
        return found[0]

    def landmarks(self) -> tuple[str, ...]:
        return tuple(digest(essence(cell.source, self.kernel), length=6) for cell in self.cells)

    def parameters(self) -> dict[str, Cell]:
        """The cell that sets each name first. A cell tagged `parameters` comes before the rest."""
        found: dict[str, Cell] = {}
        for cell in sorted(self.cells, key=lambda cell: "parameters" not in cell.tags):
            if runs(cell) and self.kernel is None:
                found = dict.fromkeys(parameters.assignments(cell.source), cell) | found
        return found

    def _has_syntax_error(self) -> bool:
        codes = (cell.source for cell in self.cells if runs(cell) and self.kernel is None)
        return any(parse(code) is None and not code.lstrip().startswith("%%") for code in codes)

    def steps(self, params: Mapping[str, str], args: tuple[str, ...]) -> dict[int, Step]:
        """The step for each cell that runs, by the cell's number."""
        owners = self.parameters() if params else {}
        for name in params.keys() - owners.keys():
            remedy = suggest(name, sorted(owners), "top-level assignments")
            if self._has_syntax_error():
                remedy = "A syntax error may hide it. To see where, use: vt-publish run"
                remedy += f" {shorten(self.path)}"
            raise VtError(
                f'{self.path.name} has no parameter "{name}"', "unknown-parameter", remedy
            )
        context = self.context(args)
        steps: dict[int, Step] = {}
        trunk = None
        for cell in filter(runs, self.cells):
            own = {name: value for name, value in params.items() if owners[name] is cell}
            label = f"{self.path.name} cell {cell.index}" if self.marked else self.path.name
            step = steps[cell.index] = make_step(
                trunk,
                "cell" if self.marked else "script",
                parameters.substitute(cell.source, own) if own else cell.source,
                context,
                label=label,
                origin=Location(
                    str(self.path), cell.line, "" if cell.line else f"cell {cell.index}"
                ),
                may_raise="raises-exception" in cell.tags,
                branch="vt-figure" in cell.tags,
            )
            trunk = trunk if step.branch else step
        return steps


def kernel_name(name: str | None) -> str | None:
    return None if name is None or name.casefold() in ("python", "python3") else name


def load_source(path: Path, disk: Disk, kernel: str | None, old: Version | None = None) -> Source:
    """The file as it is now, or as it was at an `old` version."""
    workflow = relative(path, disk.project)
    source = _parsed(path, workflow, old.files[workflow] if old else _read(path, disk), kernel)
    if old is not None:
        return replace(source, version=old)
    code = [cell.source for cell in source.cells if cell.type == "code"]
    return _identified(source, {} if source.kernel else local_modules(code, path.parent, disk))


def source_at(version: Version) -> Source:
    """A stored version, with no look at the disk. A document's cells are read as a script."""
    path = Path(version.workflow)
    if version.pipeline is not None:
        return Source(path=path, version=version)
    text = version.files[version.workflow]
    if notebook.is_notebook(path) or path.suffix.casefold() in _KERNELS:
        return replace(_parsed(path, version.workflow, text, None), version=version)
    return Source(path=path, version=version, cells=notebook.script_cells(text, path), marked=True)


def files_version(workflow: str, files: Mapping[str, str]) -> Version:
    """The version that a source and its local modules make, as if they were read from files."""
    return _identified(_parsed(Path(workflow), workflow, files[workflow], None), files).version


def _parsed(path: Path, workflow: str, text: str, kernel: str | None) -> Source:
    """Its version has no id yet."""
    is_notebook, suffix = notebook.is_notebook(path), path.suffix.casefold()
    if is_notebook:
        cells, kernelspec = notebook.notebook_cells(text, path)
        text = notebook.bare_notebook(cells, kernelspec)
        is_python = str(kernelspec.get("language", "python")).casefold() == "python"
        kernel = kernel or (None if is_python else kernelspec.get("name"))
    elif suffix in _KERNELS or kernel:
        cells, kernel = notebook.script_cells(text, path), kernel or _KERNELS[suffix]
    else:
        remedy = "Name a .py, .ipynb, .R or .vt file, or say which kernel runs it with kernel=."
        raise VtError(f"{path.name} is not a script or a notebook", "unknown-source", remedy)
    marked = is_notebook or bool(cells)
    return Source(
        path=path,
        version=Version(workflow=workflow, id="", files={workflow: text}),
        cells=cells if marked else [Cell(index=0, type="code", source=text, line=1)],
        marked=marked,
        kernel=kernel_name(kernel),
    )


def _identified(source: Source, files: Mapping[str, str]) -> Source:
    own = source.version
    modules = {name: text for name, text in files.items() if name != own.workflow}
    code = [cell for cell in source.cells if cell.type == "code"]
    content = [" ".join([*cell.tags, essence(cell.source, source.kernel)]) for cell in code]
    version = replace(own, id=version_id(content, modules), files=own.files | modules)
    return replace(source, version=version)


def require(path: Path, disk: Disk) -> None:
    """Refuse a source that is not there."""
    if disk.rely_on(str(path)) is None or not path.is_file():
        nearby = [name for name in disk.names(str(path.parent)) or () if "." in name[1:]]
        suffixes = (*_KERNELS, ".ipynb", *vistrails.SUFFIXES)
        sources = [name for name in nearby if Path(name).suffix.casefold() in suffixes]
        remedy = (
            f"{suggest(path.name, sorted(sources), 'sources there')} Paths start at the document."
        )
        raise VtError(f"there is no file {shorten(path)}", "missing-file", remedy)


def _read(path: Path, disk: Disk) -> str:
    require(path, disk)
    try:
        most = MOST_NOTEBOOK_BYTES if notebook.is_notebook(path) else MOST_SCRIPT_BYTES
        if path.stat().st_size > most:
            remedy = "Keep data in files of its own, and clear a notebook's outputs."
            raise VtError(f"{path.name} is larger than {most >> 20} MB", "too-large", remedy)
        if path.suffix.casefold() != ".py":
            return read_text(path)
        with tokenize.open(path) as file:
            return file.read()
    except (SyntaxError, UnicodeDecodeError):
        raise VtError(f"{path.name} is not UTF-8", "encoding", "Save it as UTF-8.") from None
    except OSError as error:
        message = f"cannot read {shorten(path)}: {error.strerror}"
        raise VtError(message, "system", "Check its permissions.") from None
