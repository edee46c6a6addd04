"""What a package of old modules is made of: kinds of module, their ports, and their renames."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ...runtime.flow import registry

if TYPE_CHECKING:
    from .calls import Call, Surroundings
    from .modules import Module

PREFIX = "org.vistrails.vistrails."
VARIANT = "Variant"
ANY_VERSION = "999999"  # Files hold versions newer than any release, so a rename always applies.


class Port(NamedTuple):
    """`type` is a module's bare name, or several joined by commas for a tuple."""

    type: str = VARIANT
    depth: int = 0
    default: Any = None  # What `Call.get` gives while the port has no value.


def _nothing(*_: object) -> None:
    return None


@dataclass(eq=False)
class Kind:
    """A kind of module. Its `name` has any namespace in front, as in "read|CSVFile"."""

    name: str
    compute: Callable[[Call], object]
    inputs: Mapping[str, Port] = field(default_factory=dict)
    outputs: Mapping[str, Port] = field(default_factory=dict)
    other_inputs: Callable[[str], Port | None] | None = None  # Those that are not listed.
    other_outputs: Callable[[str], Port | None] | None = None
    product: str = "value"  # The output that old files call "self".
    mutates: bool = False  # It may change the objects that it is given.
    cache: bool = True  # False makes it run in every build, with all that follows it.
    controls: tuple[str, ...] = ()  # Inputs that take a module, which this one then runs itself.
    # What else its outputs depend on, asked before the run; and whether it is sure to run.
    outlook: Callable[[Module, Surroundings, bool], object] = _nothing
    doc: str = ""


class Library(registry.Package):
    """A package of old modules. `short` is the last part of its identifier, such as "vtk".

    `resolve` makes the kinds that were not added, on demand, and `names` lists them.
    """

    def __init__(
        self,
        short: str,
        *,
        libraries: Mapping[str, str] | None = None,
        resolve: Callable[[str], Kind | None] = lambda name: None,
        names: Callable[[], Iterable[str]] = tuple,
    ) -> None:
        super().__init__(PREFIX + short, "2.2", libraries=libraries)
        self._resolve, self._names = resolve, names
        self._kinds: dict[str, Kind] = {}

    def add(self, kind: Kind) -> Kind:
        self._kinds[kind.name] = kind
        return kind

    def define(
        self,
        name: str,
        inputs: Mapping[str, Port | str] | None = None,
        outputs: Mapping[str, Port | str] | None = None,
        **options: Any,
    ) -> Callable[[Callable[[Call], object]], Kind]:
        """A decorator for a module's `compute`. A port may be given as just its type."""

        def add(compute: Callable[[Call], object]) -> Kind:
            settings = {"doc": compute.__doc__ or "", **options}
            return self.add(Kind(name, compute, _ports(inputs), _ports(outputs), **settings))

        return add

    def rename(
        self,
        name: str,
        to: str | None = None,
        *,
        inputs: Mapping[str, str | None] | None = None,
        outputs: Mapping[str, str | None] | None = None,
    ) -> None:
        """An upgrade rule for any version. Rules apply in the order in which they were given."""
        self.upgrade(name, end=ANY_VERSION, to=to, inputs=inputs, outputs=outputs)

    def kind(self, name: str) -> Kind | None:
        """Namespaces have moved between releases, so the bare name decides if nothing else does."""
        if name not in self._kinds:
            bare = name.rpartition("|")[2]
            alike = (kind for key, kind in self._kinds.items() if key.rpartition("|")[2] == bare)
            found = self._resolve(name) or next(alike, None)
            if found is None:
                return None
            self._kinds[name] = found
        return self._kinds[name]

    def names(self) -> list[str]:
        return sorted({*(kind.name for kind in self._kinds.values()), *self._names()})


def _ports(ports: Mapping[str, Port | str] | None) -> dict[str, Port]:
    return {
        name: Port(port) if isinstance(port, str) else port for name, port in (ports or {}).items()
    }
