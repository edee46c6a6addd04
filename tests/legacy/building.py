"""Writing small vistrails, in the XML that the original saves."""

import itertools
import textwrap
import urllib.parse
import xml.etree.ElementTree as ET
from typing import NamedTuple

from support import shared_project

PREFIX = "org.vistrails.vistrails."
_TYPES = {bool: "Boolean", int: "Integer", float: "Float", str: "String", list: "List"}


class Raw(NamedTuple):
    """A parameter, as it is stored."""

    type: str
    text: str
    alias: str = ""


class Output(NamedTuple):
    module: "Box"
    port: str


class Box:
    """A module. `box["port"]` is one of its outputs, and `box.at("port")` names it in `output=`."""

    def __init__(self, element):
        self.element, self.id = element, element.get("id")

    def __getitem__(self, port):
        return Output(self, port)

    def at(self, port):
        return f"{self.id}.{port}"


class Flow:
    """Inputs are keywords: a constant, a `Raw`, an `Output`, or a tuple of several of those."""

    def __init__(self):
        self.modules, self.connections, self.ids = [], [], itertools.count(1)

    def add(self, name, /, *, ins=None, outs=None, control=None, tag="module", **inputs):
        """`name` may start with its package, as in "url:DownloadFile"."""
        package, _, name = name.rpartition(":")
        namespace, _, name = name.rpartition("|")
        package = package if "." in package else PREFIX + (package or "basic")
        element = self._new(None, tag, name=name, namespace=namespace, package=package)
        self.modules.append(element)
        for side, ports in (("input", ins), ("output", outs)):
            for key, (port, kind) in enumerate((ports or {}).items()):
                depth = kind.count("*")
                spec = self._new(
                    element, "portSpec", name=port, type=side, sortKey=key, depth=depth
                )
                item = {"package": f"{PREFIX}basic", "module": kind.strip("*"), "pos": 0}
                self._new(spec, "portSpecItem", **item)
        for key, value in (control or {}).items():
            self._new(element, "controlParameter", name=key, value=value)
        box = Box(element)
        for port, values in inputs.items():
            for value in values if type(values) is tuple else [values]:
                self.feed(box, port, value)
        return box

    def script(self, source, ins=None, outs=None, **inputs):
        text = urllib.parse.quote(textwrap.dedent(source))
        return self.add("PythonSource", ins=ins, outs=outs, source=text, **inputs)

    def group(self, inner, **inputs):
        box = self.add("Group", tag="group", **inputs)
        self._new(box.element, "workflow").extend([*inner.modules, *inner.connections])
        return box

    def feed(self, box, port, value):
        if isinstance(value, Output):
            connection = self._new(None, "connection")
            self._new(connection, "port", type="source", moduleId=value.module.id, name=value.port)
            self._new(connection, "port", type="destination", moduleId=box.id, name=port)
            self.connections.append(connection)
            return
        function = self._new(box.element, "function", name=port, pos=len(box.element))
        several = isinstance(value, list) and value and isinstance(value[0], Raw)
        for place, part in enumerate(value if several else [value]):
            raw = part if isinstance(part, Raw) else Raw(_TYPES[type(part)], str(part))
            kind = f"{PREFIX}basic:{raw.type}"
            self._new(function, "parameter", pos=place, type=kind, val=raw.text, alias=raw.alias)

    def save(self, project, name="flow.xml", upgrade=None):
        """As version 1, tagged "first". Another flow may be its `upgrade`."""
        root = ET.Element("vistrail", version="1.0.4")
        for number, flow in enumerate(filter(None, (self, upgrade)), 1):
            action = self._new(root, "action", id=number, prevId=0, date="2015-01-01 00:00:00")
            for item in (*flow.modules, *flow.connections):
                self._new(action, "add", what=item.tag, objectId=item.get("id")).append(item)
        self._new(root, "actionAnnotation", actionId=1, key="__tag__", value="first")
        if upgrade:
            self._new(root, "actionAnnotation", actionId=1, key="__upgrade__", value=2)
        return project.write(name, ET.tostring(root))

    def _new(self, parent, tag, **attributes):
        is_module = tag in ("module", "group")
        number = len(self.modules) + 1 if is_module else next(self.ids)
        texts = {name: str(value) for name, value in {"id": number, **attributes}.items()}
        return ET.Element(tag, texts) if parent is None else ET.SubElement(parent, tag, texts)


def one_project(tmp_path_factory):
    """One OpenMP thread: on a busy machine, several would wait for each other."""
    with shared_project(tmp_path_factory.mktemp("vistrails"), OMP_NUM_THREADS="1") as project:
        yield project
