"""`vt-publish export` of a document's provenance: `site`, `prov` and `ro-crate`."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from vt_publish.answers import Options, Report
from vt_publish.cli.documents import adapter_name, end_progress
from vt_publish.cli.drafts import Document
from vt_publish.cli.output import count, print_document, print_json
from vt_publish.cli.reports import summarise
from vt_publish.disk import is_by_product
from vt_publish.errors import Location, VtError, shorten
from vt_publish.files import write_if_changed
from vt_publish.project import RESULTS_FOLDER, relative, within
from vt_publish.provenance import bundles
from vt_publish.provenance.editions import edition_of, public_name
from vt_publish.provenance.packing import Member, Packing, Wishes
from vt_publish.provenance.site import site_files
from vt_publish.store.drafts import Edition, all_drafts
from vt_publish.zips import size_of, write_zip

_LIBRARIES = {"prov": ("prov", "rdflib"), "ro-crate": ("rocrate",)}
_SYNTAXES = {".json": "json", ".ttl": "ttl"}
_README = """\
# {document}

The document is `project/{published}`. The rest of `project/` is what makes its results, and
`results/` has a page for each figure and table.

To check them, install vt-publish in a new virtual environment. The last command runs the code in
this bundle, so use it only if you trust its authors.

    python -m pip install -r requirements.txt
    vt-publish verify . --trust
"""


def export_provenance(args: argparse.Namespace) -> int:
    """Bring the document up to date and write the export, or write nothing."""
    if missing := [name for name in _LIBRARIES.get(args.to, ()) if not find_spec(name)]:
        remedy = 'Install it: python -m pip install "vt-publish[provenance]"'
        raise VtError(f"--to {args.to} needs {missing[0]}", "missing-package", remedy)
    document = Document.open(args, args.document, look=False)
    if args.to == "site" and document.build.settings.provenance == "none":
        fact = 'with provenance = "none", documents link to no pages'
        raise VtError(fact, "settings", 'Set it to "no-code" or "full".', Location(args.document))
    try:
        report = document.adapter.build(document.path, document.build, Options(engine=args.engine))
    finally:
        end_progress(document.build)
    facts: dict[str, object] = {}
    if summarise(report, look=False)["ok"]:
        export = _Export(args, document, report)
        {"site": export.site, "prov": export.prov, "ro-crate": export.crate}[args.to]()
        report = replace(report, output=export.output, written=not args.dry_run)
        report, facts = replace(report, notes=(*report.notes, *export.notes)), export.facts
    summary = summarise(report, look=False)
    print_document(summary, look=False, as_json=args.json)
    if args.json:
        print_json(summary | facts)
    return int(not summary["ok"])


class _Export:
    def __init__(self, args: argparse.Namespace, document: Document, report: Report) -> None:
        self.args, self.document, self.report = args, document, report
        self.settings, self.store = document.build.settings, document.build.store
        self.name = public_name(document.path, self.settings.project)
        path, kind = document.path, args.to + ".zip" * (args.to == "ro-crate")
        default = path / "_build" / kind if path.is_dir() else path.with_name(f"{path.stem}-{kind}")
        self.output = Path(os.path.abspath(args.output or default))
        self.notes: list[str] = []
        self.facts: dict[str, object] = {}  # For --json.
        whole = edition_of(report.answers, document.folder())
        self.hidden = self._hidden(whole)
        self.edition = self._public(whole)

    def _hidden(self, edition: Edition) -> set[tuple[str, str]]:
        """The references that a Sphinx site shows in no format, as under `only:: internal`."""
        if not self.document.path.is_dir() or self.settings.provenance == "none":
            return set()
        from vt_publish_sphinx.editions import results_in_print
        from vt_publish_sphinx.provenance import FOLDER

        shown = results_in_print(self.document.path / "conf.py", self.settings.project)
        shown.update(page.stem for page in (self._built() / FOLDER).glob("*.html"))
        return {
            (use.subject, use.variant)
            for use in edition.uses
            if use.result and use.linked and use.result.id not in shown
        }

    def _public(self, edition: Edition) -> Edition:
        uses = (use for use in edition.uses if (use.subject, use.variant) not in self.hidden)
        return replace(edition, uses=tuple(uses))

    def _built(self) -> Path:
        """The finished file, or the folder of a site."""
        assert self.report.output is not None
        path = self.document.path
        return path / "_build" / "html" if path.is_dir() else self.report.output

    def _write(self, files: dict[Path, bytes]) -> None:
        self._spare(*files)
        self.facts["files"] = [shorten(path) for path in files]
        for path, content in files.items():
            write_if_changed(path, content)

    def _spare(self, *paths: Path) -> None:
        results = (use.result for use in self.edition.uses if use.result)
        names = {name for r in results for name in (r.workflow, *(i.path for i in r.files))}
        needed = {os.path.realpath(self.settings.project / name) for name in names}
        for path in paths:
            if os.path.realpath(path) in needed or RESULTS_FOLDER in path.parts:
                fact = f"the export would replace {path.name}, which the document depends on"
                raise VtError(fact, "output", "Give -o another name.")

    def site(self) -> None:
        """Nothing there is deleted: it may be another document's, or an old link's."""
        drafts = [self._public(draft) for draft in all_drafts(self.edition.folder)]
        with_code = self.settings.provenance == "full"
        files = site_files(
            [self.edition, *drafts], self.store, document=self.name, with_code=with_code
        )
        self._write({self.output / name: content for name, content in files.items()})
        self.output.mkdir(parents=True, exist_ok=True)
        pages = count(sum(name.endswith(".html") for name in files), "page")
        pages += f", for the document and {count(len(drafts), 'draft')}" * bool(drafts)
        base = self.settings.link_base
        self.notes.append(
            f"{pages}. Publish the folder's files at {base}"
            if base
            else f"{pages}. For links to lead there, set link_base in vt-publish.toml, and build."
        )

    def prov(self) -> None:
        from vt_publish.provenance.w3c import serialise

        paths = {name: self.output / f"provenance{suffix}" for suffix, name in _SYNTAXES.items()}
        if syntax := _SYNTAXES.get(self.output.suffix.lower()):
            paths = {syntax: self.output}
        texts = serialise(self.edition, self.name, paths)
        self._write({path: texts[syntax].encode() for syntax, path in paths.items()})

    def crate(self) -> None:
        from vt_publish.provenance.crates import METADATA, metadata

        args, path, built = self.args, self.document.path, self._built()
        if not self.edition.uses:
            remedy = "See its references with: vt-publish list DOC"
            raise VtError("the document has no results", "no-results", remedy, Location(str(path)))
        self._spare(self.output)
        wishes = Wishes(
            outside=args.include_outside, hidden=args.include_hidden, exclude=tuple(args.exclude)
        )
        results = self._placed(self.edition.folder.path)
        packing = Packing(self.edition, self.document.catalogue(), wishes, results)
        files = {self._placed(file): file for file in self._own_files()}
        published = self._placed(built)
        packing.finish(self.name, published, files)
        pages = site_files([self.edition], self.store, document=self.name, with_code=True)
        for name, content in pages.items():
            packing.members[f"{bundles.RESULTS}/{name}"] = Member("results", content)
        packing.describe("README.md", _README.format(document=self.name, published=published))
        self._list(packing)
        if self.settings.provenance == "none":
            self.notes.append('with provenance = "none", the document cannot be verified')
        if not args.dry_run:
            assert self.report.output is not None
            main = self._placed(path / "conf.py" if path.is_dir() else path)
            front = self._placed(self.report.output)
            packing.describe(
                METADATA, metadata(packing, main=main, published=front, licence=args.license)
            )
            write_zip(self.output, {name: item.content for name, item in packing.members.items()})

    def _placed(self, path: Path) -> str:
        """A document that came back by email stands at the top of the bundle's project."""
        project = self.settings.project
        is_inside = within(str(self.document.path), str(project))
        return relative(path, project if is_inside else self.document.path.parent)

    def _own_files(self) -> list[Path]:
        """The document's sources, and what was built from them."""
        path, built = self.document.path, self._built()
        references = [answer.reference for answer in self.report.answers]
        sources = {Path(reference.origin.file) for reference in references}
        named = (Path(os.path.normpath(r.folder / r.filename)) for r in references if r.filename)
        sources.update(file for file in named if file.suffix.lower() == ".vtl")
        made = [built]
        if path.is_dir():
            made = [path / "conf.py", *built.rglob("[!.]*")]
        elif adapter_name(str(path)) == "vt_publish_latex":
            from vt_publish_latex.paper import Paper

            paper = Paper(path, self.document.build)
            sources.update(paper.own_sources(), map(Path, paper.memory.bibliographies))
            ours = self.edition.folder.path.parent
            sources = {
                file
                for file in sources
                if ours not in file.parents and not is_by_product(file.name, {path.name})
            }
        elif built != path:
            from vt_publish_sphinx.markup import ASSETS_FOLDER

            made += (built.parent / ASSETS_FOLDER / built.name).glob("*")
        project = str(self.settings.project)
        inside = (file for file in sources if within(os.path.realpath(file), project))
        files = (file for file in (path, *made, *inside) if file.is_file())
        return [file for file in files if bundles.is_plain(self._placed(file))]

    def _list(self, packing: Packing) -> None:
        """Tell the author what is about to leave the project."""
        taken = [
            (item.role, name.removeprefix(f"{bundles.PROJECT}/"), size_of(item.content))
            for name, item in sorted(packing.members.items(), key=lambda pair: pair[1].role)
            if item.role in ("code", "data", "document")
        ]
        site = f"{self._placed(self._built())}/"
        lines = [f"{r:9}{name} ({_size(n)})" for r, name, n in taken if not name.startswith(site)]
        lines += [f"{'document':9}{site}"] * self._built().is_dir()
        lines += [f"{'version':9}{workflow} at {name}" for workflow, name in packing.versions]
        lines += [f"{'name':9}{name} (without its content)" for name in sorted(packing.unread)]
        print("\n  ".join([f"{shorten(self.output)} will hold:", *lines]), file=sys.stderr)
        self.notes += [f"left out {name}: {why}" for name, why in packing.left_out.items()]
        self.facts = {
            "included": [{"role": role, "path": name, "bytes": n} for role, name, n in taken],
            "left_out": [{"path": name, "reason": why} for name, why in packing.left_out.items()],
        }


def _size(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{-(-size // 1000)} kB"
