"""From the names in a file, old or new, to today's kinds of module."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator
from typing import Any

from ...runtime.flow import graphs, registry, upgrades
from ...runtime.values import Refused
from .calls import Call
from .kinds import PREFIX, Kind, Library, Port

_HOMES = {
    "basic": "basic",
    "pythoncalc": "calculator",
    "control_flow": "control",
    "spreadsheet": "spreadsheet",
    "url": "downloads",
    "tabledata": "tabular",
    "matplotlib": "plots",
    "sklearn": "learning",
    "vtk": "scenes",
}
_FORMER = {
    "http": "url",
    "controlflow": "control_flow",
    "org.vistrails.matplotlib.new": "matplotlib",
}
_PREFIXES = re.compile(r"^(org\.vistrails\.vistrails|edu\.utah\.sci\.vistrails)\.")


def find(identifier: str) -> registry.Package:
    """One of ours, else one that is installed. Refuses if it or its library is missing."""
    short = _PREFIXES.sub("", identifier)
    home = _HOMES.get(_FORMER.get(short, short))
    package: registry.Package = (
        importlib.import_module(f".{home}", __package__).library
        if home
        else registry.find(identifier)
    )
    return registry.with_requirements([package])[-1]


def upgrade(pipeline: dict[str, Any]) -> dict[Any, tuple[registry.Package, Kind]]:
    """Rename the modules and ports in place, and give each plain module's package and kind."""
    plain = [module for module in pipeline["modules"] if "pipeline" not in module]
    packages = {name: find(name) for name in dict.fromkeys(item["package"] for item in plain)}
    found = {}
    for module in plain:
        package, version = packages[module["package"]], module.get("version") or ""
        module["name"] = "|".join(filter(None, [module.get("namespace"), module["name"]]))
        for rule in package.rules:
            start, have, end = map(registry.version_key, (rule.start, version, rule.end))
            if _bare(rule.name) == _bare(module["name"]) and start <= have < end:
                upgrades.apply(rule._replace(to=rule.to or module["name"]), module, pipeline)
        found[module["id"]] = package, _kind(package, module["name"])
    return found


def package_identifiers() -> list[str]:
    return [*(PREFIX + short for short in _HOMES), *registry.entry_points()]


def missing_packages(pipeline: dict[str, Any]) -> list[str]:
    missing = []
    plain = (module for module in all_modules(pipeline) if "pipeline" not in module)
    for identifier in sorted({module["package"] for module in plain}):
        short = _PREFIXES.sub("", identifier)
        if _FORMER.get(short, short) not in _HOMES and identifier not in registry.entry_points():
            missing.append(identifier or "(unnamed)")
    return missing


def check_installed(pipeline: dict[str, Any]) -> None:
    """Name all the packages that are missing, before any of the others is loaded."""
    if missing := missing_packages(pipeline):
        subject = f"package{'s' * (len(missing) > 1)} {', '.join(missing)}"
        remedy = f"It can still be shown and compared. These packages run: {', '.join(_HOMES)}."
        message = f"the workflow needs the {subject}, which vt-publish does not have"
        raise Refused(message, "missing-package", remedy)


def palette(problems: list[str]) -> dict[str, list[str]]:
    """The names of the modules that can run here, by package. `problems` is told of the others."""
    names = {}
    for short in _HOMES:
        try:
            library = find(PREFIX + short)
        except Refused as refusal:
            problems.append(f"{refusal}. {refusal.remedy}")
            continue
        assert isinstance(library, Library)
        names[library.identifier] = library.names()
    return names


def all_modules(pipeline: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Those inside groups and subworkflows too."""
    for module in pipeline["modules"]:
        yield module
        yield from all_modules(module["pipeline"]) if "pipeline" in module else ()


def _bare(name: str) -> str:
    return name.rpartition("|")[2]


def _kind(package: registry.Package, name: str) -> Kind:
    if not isinstance(package, Library):
        return _adapted(package.spec(_bare(name)))
    if (kind := package.kind(name)) is None:
        message = f'the package {package.identifier} has no module "{name}"'
        raise Refused(message, "unknown-module", graphs.nearest(name, package.names(), "modules"))
    return kind


def _adapted(spec: graphs.Spec) -> Kind:
    """A module of an installed package, written with the Python API."""

    def compute(call: Call) -> None:
        needed = [name for name, port in spec.inputs.items() if port.required]
        value = spec.compute({port: call.get(port) for port in (*needed, *call.ports)})
        for port in spec.outputs:
            call.set(port, spec.part(value, port))

    inputs, outputs = dict.fromkeys(spec.inputs, Port()), dict.fromkeys(spec.outputs, Port())
    return Kind(spec.name, compute, inputs, outputs, mutates=True, cache=spec.cache)
