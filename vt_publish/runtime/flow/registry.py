"""Packages of modules. A distribution offers one through an entry point named by its identifier.

A package is imported when a pipeline first names it, so one that is broken harms only its users.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.metadata
import importlib.util
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..values import Refused
from . import authoring
from .graphs import VALUE, Port, Spec, nearest

ENTRY_POINTS = "vt_publish.packages"
LOCAL = "local:"  # Followed by the name to import, for the author's own modules.


class Rule(NamedTuple):
    name: str
    start: str
    end: str
    to: str | None
    inputs: Mapping[str, str | None]
    outputs: Mapping[str, str | None]
    parameters: Mapping[str, Callable[[str], str]]


class Package:
    """`requires` names other packages, and `programs` those that must be on PATH.

    `libraries` maps each Python module that it needs to the distribution that provides it.
    """

    def __init__(
        self,
        identifier: str,
        version: str,
        *,
        requires: Sequence[str] = (),
        libraries: Mapping[str, str] | None = None,
        programs: Sequence[str] = (),
        start_up: Callable[[], object] | None = None,
        clean_up: Callable[[], object] | None = None,
    ) -> None:
        self.identifier, self.version = identifier, version
        self.requires, self.libraries, self.programs = requires, libraries or {}, programs
        self.start_up, self.clean_up = start_up, clean_up
        self.modules: dict[str, Callable[[], Spec]] = {}
        self.parsers: dict[type, Callable[[str], Any]] = {}
        self.presenters: dict[type, Callable[[Any], Any]] = {}
        self.rules: list[Rule] = []

    def module(self, target: Any = None, *, name: str | None = None, **options: bool) -> Any:
        """Add a function, a `Module` class or a command. It can be used as a decorator."""
        if target is None:
            return lambda later: self.module(later, name=name, **options)
        made = target if hasattr(target, "vt_spec") else authoring.module(target, **options)
        spec = made.vt_spec()
        spec.package, spec.name = self, name or spec.name
        self.modules[spec.name] = made.vt_spec
        return made

    def parameter_type(self, kind: type, parse: Callable[[str], Any]) -> None:
        """Say how a parameter's text becomes a value of this type."""
        self.parsers[kind] = parse

    def result_type(self, kind: type, present: Callable[[Any], Any]) -> None:
        """Say how a document shows this type: `present` returns a figure, a table or a value."""
        self.presenters[kind] = present

    def upgrade(
        self,
        name: str,
        *,
        start: str = "0",
        end: str,
        to: str | None = None,
        inputs: Mapping[str, str | None] | None = None,
        outputs: Mapping[str, str | None] | None = None,
        parameters: Mapping[str, Callable[[str], str]] | None = None,
    ) -> None:
        """Bring a module from any version with start <= version < end to `end`.

        `inputs` and `outputs` rename ports, or drop them with None. `parameters` converts the text
        of a parameter, by its old name.
        """
        self.rules.append(Rule(name, start, end, to, inputs or {}, outputs or {}, parameters or {}))

    def spec(self, name: str) -> Spec:
        if name not in self.modules:
            message = f'the package {self.identifier} has no module "{name}"'
            raise Refused(message, "unknown-module", nearest(name, self.modules, "modules"))
        return self.modules[name]()


def version_key(version: str) -> tuple[int, ...]:
    numbers = [int(part) for part in re.findall(r"\d+", version)]
    while numbers and not numbers[-1]:
        numbers.pop()
    return tuple(numbers)


def find(identifier: str) -> Package:
    if identifier not in _loaded:
        _loaded[identifier] = (
            _local(identifier) if identifier.startswith(LOCAL) else _installed(identifier)
        )
    return _loaded[identifier]


def local_files() -> dict[str, str]:
    """The files of the author's own modules that have been found, by identifier."""
    return {
        identifier: getattr(sys.modules.get(identifier.removeprefix(LOCAL)), "__file__", None) or ""
        for identifier in _loaded
        if identifier.startswith(LOCAL)
    }


def forget(identifier: str) -> None:
    """Have one of the author's modules imported anew."""
    del _loaded[identifier]
    sys.modules.pop(identifier.removeprefix(LOCAL), None)


def with_requirements(packages: Sequence[Package]) -> list[Package]:
    """These and all that they need, the needed ones first. Refuses if something is missing."""
    ordered: dict[Package, None] = {}

    def visit(package: Package, above: tuple[Package, ...]) -> None:
        if package not in ordered and package not in above:
            for other in package.requires:
                visit(find(other), (*above, package))
            _check_needs(package)
            ordered[package] = None

    for package in packages:
        visit(package, ())
    return list(ordered)


def _check_needs(package: Package) -> None:
    libraries = package.libraries.items()
    needs = [
        f"pip install {name}" for module, name in libraries if not importlib.util.find_spec(module)
    ]
    needs += [f"the program {name}" for name in package.programs if not shutil.which(name)]
    if needs:
        message = f"the package {package.identifier} lacks something that it needs"
        raise Refused(message, "missing-package", f"Install: {'; '.join(needs)}")


@contextlib.contextmanager
def started(package: Package) -> Iterator[None]:
    if package.start_up:
        package.start_up()
    try:
        yield
    finally:
        if package.clean_up:
            package.clean_up()


def entry_points() -> dict[str, Any]:
    everything: Any = importlib.metadata.entry_points()
    group = (
        everything.select(group=ENTRY_POINTS)
        if hasattr(everything, "select")
        else everything.get(ENTRY_POINTS, ())
    )
    return {point.name: point for point in group}


def _installed(identifier: str) -> Package:
    points = entry_points()
    if identifier not in points:
        remedy = nearest(identifier, [*points, authoring.BASIC], "packages")
        remedy += " Else install the distribution that has it."
        raise Refused(f"the package {identifier} is not installed", "missing-package", remedy)
    with _loading(identifier):
        package: Package = points[identifier].load()
    return package


def _local(identifier: str) -> Package:
    package = Package(identifier, "")
    with _loading(identifier):
        names = vars(importlib.import_module(identifier[len(LOCAL) :]))
    package.modules = {
        name: item.vt_spec
        for name, item in names.items()
        if callable(item) and hasattr(item, "vt_spec")
    }
    return package


@contextlib.contextmanager
def _loading(identifier: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        remedy = f"Install what provides {missing}." if missing else "Repair or upgrade it."
        raise Refused(
            f"the package {identifier} does not load: {error}", "missing-package", remedy
        ) from None


def _basic_package() -> Package:
    package = Package(authoring.BASIC, "1")
    kinds = {"Integer": int, "Float": float, "String": str, "Boolean": bool}
    specs = [
        Spec(name, lambda given: given[VALUE], {VALUE: Port(kind)}, {VALUE: kind}, name)
        for name, kind in kinds.items()
    ]
    specs += [
        authoring.CONSTANT,
        authoring.LIST,
        authoring.TUPLE,
        authoring.DICTIONARY,
        authoring.STORED,
        authoring.KEEP,
    ]
    for spec in specs:
        spec.package = package
        package.modules[spec.name] = lambda spec=spec: spec  # type: ignore[misc]
    return package


_loaded: dict[str, Package] = {authoring.BASIC: _basic_package()}
