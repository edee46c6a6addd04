"""A document without a file format: its references go straight to the client."""

import subprocess
import textwrap

import psutil

from vt_publish import image_labels
from vt_publish.answers import Picture, Target
from vt_publish.errors import Location
from vt_publish.references import make_reference
from vt_publish_client import Build
from vt_publish_client.addresses import address_file, read_address

PLOT = "import matplotlib.pyplot as plt\n"


def source(options):
    return ("source", options, "")


def value(expression, options=""):
    return ("value", options, expression)


def cell(code, options=""):
    return ("cell", options, textwrap.dedent(code).strip("\n"))


def figure(code, options=""):
    return ("figure", options, textwrap.dedent(code).strip("\n"))


def resolve(project, *blocks, name="paper.doc", formats=("png",), trusted=True, **options):
    """Block n stands at line 10 n + 1. A string in the place of a block starts a new page."""
    document, references, scope = project / name, [], ""
    for number, block in enumerate(blocks):
        if isinstance(block, str):
            scope = block
            continue
        kind, text, code = block
        references.append(
            make_reference(
                text,
                origin=Location(str(document), 10 * number + 1),
                folder=(document.parent / scope).parent if scope else document.parent,
                kind=kind,
                code=code,
                code_line=10 * number + 1 + (kind != "value"),
                scope=scope,
                trusted=trusted,
            )
        )
    return Build(project.root, **options).resolve(document, references, Target(formats=formats))


def build(project, *blocks, **options):
    """The answers of a build that must succeed."""
    answers = resolve(project, *blocks, **options)
    assert not [str(answer.error) for answer in answers if answer.error]
    return answers


def texts(project, *blocks, **options):
    return [answer.text.strip() for answer in build(project, *blocks, **options)]


def status(project, *blocks, **options):
    answers = build(project, *blocks, look=True, **options)
    return [(answer.state, "; ".join(answer.reasons)) for answer in answers]


def failure(project, *blocks, **options):
    """The first error of a build that must fail."""
    return next(answer.error for answer in resolve(project, *blocks, **options) if answer.error)


def pictures(answer):
    """As the code made them, without their labels."""
    files = (part.path.read_bytes() for part in answer.parts if isinstance(part, Picture))
    return [image_labels.take(content)[0] for content in files]


def published(project):
    folder = project / "vistrails-results"
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def server(project):
    address = read_address(address_file(project.root))
    return address and psutil.Process(address.pid)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def git(project, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    command = ["git", "-C", project.root, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def commit(project):
    git(project, "init", "-q", "-b", "main")
    git(project, "add", "-A")
    git(project, "commit", "-qm", "Work")


def clone(project, make_project, name):
    other = make_project(name)
    (other / "vt-publish.toml").unlink()
    git(other, "clone", "-q", project.root, ".")
    other.log = project.log
    return other
