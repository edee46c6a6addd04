"""The reference pages name all that the source has, and nothing that it lacks."""

import argparse
import ast
import dataclasses
import functools
import importlib
import itertools
import re
import shlex

import pytest
from starlette.routing import compile_path

import vt_publish
from manual.pages import DOCS, PAGES, blocks, first_column, rows, spans, tokens
from support import REPOSITORY
from vt_publish import cli, references
from vt_publish.api import RunResult
from vt_publish.settings import KernelSettings, Settings, load_settings
from vt_publish.store.index import DAMAGED
from vt_publish_latex.requests import _SWITCHES, GRAPHICS_OPTIONS
from vt_publish_server import registry
from vt_publish_server.api import _APIS
from vt_publish_server.service.indexes import Mended
from vt_publish_server.settings import ServerSettings
from vt_publish_sphinx.options import EXTRA

SOURCES = ("vt_publish", "server_client", "latex", "sphinx_ext", "office")
COMMANDS = [name for name, summary in cli._COMMANDS.items() if summary]
COMMON = {"--help", "--json", "--project"}
CODE_ARGUMENT = {"VtError": 1, "Unavailable": 1, "Refused": 1, "ModuleError": 2, "Refusal": 3}
DEFAULT_CODES = {"code-failed", "refused-value", "request"}
PRIVATE_VARIABLES = {"VT_PUBLISH_DRIVING_TEX", "VT_PUBLISH_PLACEHOLDERS"}


@functools.cache
def sources():
    paths = (path for folder in SOURCES for path in (REPOSITORY / folder).rglob("*.py"))
    return [path.read_text(encoding="utf-8") for path in paths]


def in_source(pattern):
    return {found for text in sources() for found in re.findall(pattern, text)}


def parser_of(command):
    parser = argparse.ArgumentParser(f"vt-publish {command}", allow_abbrev=False)
    importlib.import_module(f"vt_publish.cli.{command}").configure(parser)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--project")
    return parser


def options_of(command):
    return {name for name in parser_of(command)._option_string_actions if name[1] == "-"} - COMMON


def field_names(kind):
    return {field.name for field in dataclasses.fields(kind) if not field.name.startswith("_")}


def test_the_table_of_commands_has_exactly_the_commands_and_their_options():
    listed = {row[0][0].split()[0]: set(row[2]) for row in rows("commands.md") if len(row) == 3}

    assert listed == {command: options_of(command) for command in COMMANDS}


def test_every_option_of_a_command_is_explained_and_none_is_invented():
    texts = [page.read_text(encoding="utf-8") for page in PAGES if page.name != "commands.md"]
    texts += [*spans(tokens("commands.md", "build")), *spans(tokens("commands.md", "run"))]
    explained = set(re.findall(r"--[a-z][a-z-]*", " ".join(texts)))
    options = set().union(*map(options_of, COMMANDS))
    as_in_a_reference = {f"--{name}" for name in references.OPTIONS}
    # These two also name the options of Dask and of the benchmarks.
    manual = set(DOCS.glob("*.md")) - {DOCS / "cluster.md", DOCS / "performance.md"}
    named = {span.split()[0] for page in manual for span in spans(tokens(page)) if span.strip()}

    assert options - explained - as_in_a_reference == set()
    assert {name for name in named if re.fullmatch("--[a-z-]+", name)} - options - COMMON == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_every_command_line_that_is_shown_can_be_typed(page):
    lines = [
        line.removeprefix("$ ")
        for block in blocks(page, None, "console", "sh", "bat")
        for line in block.splitlines()
    ]
    for line in (line for line in lines if line.startswith("vt-publish ")):
        _, command, *words = shlex.split(line, comments=True)
        assert command in COMMANDS, line
        parser_of(command).parse_args(
            itertools.takewhile(lambda word: word not in ("<", ">", "|"), words)
        )
    for span in spans(tokens(page)):  # In running text, the arguments may be left out.
        if span.startswith("vt-publish ") and (command := span.split()[1])[0].isalpha():
            assert command in COMMANDS, span
            assert set(re.findall("--[a-z-]+", span)) <= options_of(command) | COMMON, span


def test_every_option_of_a_reference_is_listed():
    old = {name for name in first_column("moving.md", "From VisTrails") if name.islower()}
    old |= set(spans(tokens("moving.md", "From VisTrails"))) & {"includefulltree"}
    table = (span for row in rows("references.md", "Sources") for cell in row for span in cell)
    of_sources = re.findall(r"(\w+)=", " ".join(table))
    listed = {*first_column("references.md", "Options"), *of_sources, "output"}

    assert listed <= set(references.OPTIONS)
    assert set(references.OPTIONS) - listed - old == set()
    assert {*GRAPHICS_OPTIONS, *_SWITCHES} <= first_column("latex.md", "Change it")
    assert set(EXTRA) <= first_column("sphinx.md", "Options")


def test_the_settings_are_exactly_those_listed():
    project = field_names(Settings) - {"project"} | field_names(KernelSettings)
    sphinx = {name for name in first_column("sphinx.md", "Options") if name.startswith("vt_")}

    assert first_column("settings.md", "Settings") == project
    assert first_column("server.md", "Settings") == field_names(ServerSettings)
    assert sphinx == in_source(r'add_config_value\("(vt_\w+)"')


def test_the_defaults_that_are_listed_are_the_real_ones():
    text = "\n".join((DOCS / page).read_text("utf-8") for page in ("settings.md", "server.md"))
    defaults = dataclasses.asdict(Settings(project=DOCS)) | dataclasses.asdict(KernelSettings())
    defaults |= dataclasses.asdict(ServerSettings())
    listed = dict(re.findall(r'(?m)^\| `([a-z_]+)` \| `?"?(\d+|[a-z-]+(?="))', text))

    assert len(listed) > 10
    assert listed == {name: str(defaults[name]) for name in listed}


def test_the_settings_that_are_shown_can_be_loaded(tmp_path):
    pages = ("settings.md", "sharing.md", "publishing.md", "vistrails.md")
    for block in (block for page in pages for block in blocks(page, None, "toml")):
        (tmp_path / "vt-publish.toml").write_text(block, encoding="utf-8")
        assert load_settings(tmp_path) != Settings(project=tmp_path)


def test_our_environment_variables_are_exactly_those_listed():
    listed = {name for name in first_column("settings.md") if name.startswith("VT_")}

    assert listed == in_source(r"VT_PUBLISH_[A-Z_]+") - PRIVATE_VARIABLES


def test_the_error_codes_are_exactly_those_listed():
    codes = {DAMAGED, registry.DAMAGED, Mended().code, *DEFAULT_CODES}
    raising = (text for text in sources() if any(f"{name}(" in text for name in CODE_ARGUMENT))
    for call in (node for text in raising for node in ast.walk(ast.parse(text))):
        if not isinstance(call, ast.Call):
            continue
        if place := CODE_ARGUMENT.get(getattr(call.func, "id", getattr(call.func, "attr", ""))):
            given = [word.value for word in call.keywords if word.arg == "code"]
            given += call.args[place : place + 1]
            codes |= {node.value for node in given if isinstance(node, ast.Constant)}
    listed = [code for row in rows("errors.md") for code in row[0]]

    assert sorted(listed) == sorted(codes)


def test_the_python_names_are_exactly_those_listed():
    assert first_column("python.md", "Python API") == {f"vt.{name}" for name in vt_publish.__all__}
    assert first_column("python.md", "Run a source") == field_names(RunResult)


def test_the_routes_are_exactly_those_listed():
    """A path without a method is listed under GET."""
    listed = set()
    for span in (span for row in rows("http.md") for span in row[0]):
        if found := re.fullmatch(r"(?:([A-Z]+) )?(/api/[^?]*|[WV][^?]*)(\?.*)?", span):
            path = re.sub("^W", "/api/workflows/1", re.sub("^V", "W/versions/1", found[2]))
            listed.add((found[1] or "GET", path))
    declared = {(method, path) for api in _APIS for method, path, *_ in api.declared}

    def route_of(method, path):
        """The longest, since a version's name may have slashes."""
        fitting = [
            route
            for route in declared
            if route[0] == method and compile_path(route[1])[0].match(path)
        ]
        return max(fitting, key=lambda route: route[1].count("/"), default=(method, path))

    assert {route_of(*item) for item in listed} == declared


def test_the_readme_leads_to_every_page_and_benchmark():
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    scripts = {path.name for path in (REPOSITORY / "benchmarks").glob("*.py")}
    named = spans(tokens(REPOSITORY / "benchmarks" / "README.md"))

    assert set(re.findall(r"\(docs/([\w-]+\.md)", readme)) == {
        page.name for page in DOCS.glob("*.md") if page.name != "index.md"
    }
    assert scripts - set(named) == {"harness.py"}
