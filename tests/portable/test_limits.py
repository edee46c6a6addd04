"""The stated limits are the real ones, and costly input is refused or dealt with in proportion."""

import pkgutil
import re
import subprocess
import sys

import pytest

from portable.constants import CONSTANTS
from support import REPOSITORY

UNITS = {"KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30}


def test_the_page_of_limits_has_the_numbers_of_the_source():
    page = (REPOSITORY / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = {
        what: int(number.replace(",", "")) * UNITS.get(unit, 1)
        for what, number, unit in re.findall(r"(?m)^\| (.+) \| ([\d,]+) ?(.*?) ?\|$", page)
    }

    assert stated == {what: pkgutil.resolve_name(name) for what, name in CONSTANTS.items()}


CAPPED = """
import pathlib, resource
from vt_publish import display, settings
from vt_publish.disk import Disk
from vt_publish.errors import VtError
from vt_publish.outputs import Value
from vt_publish.sources.files import load_source
from vt_publish.sweeps import dimensions

resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
here = pathlib.Path.cwd()

def toml(text):
    (here / "vt-publish.toml").write_text(text)
    settings.load_settings(here)

def source(name):
    with open(name, "wb") as file:
        file.truncate(2 << 30)
    load_source(here / name, Disk(here), None)

def formatted(spec):
    display.format_value(Value(text="1.5", scalar=1.5), spec)

try:
    {}
except VtError as error:
    print(error.message[:200])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it caps memory as only Linux can")
@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("toml('a' + '.a' * 100_000 + ' = 1')", "dots in one line"),
        ("toml('a = ' + '[' * 5000)", "not valid TOML"),
        ("toml('a = ' + '9' * 5000)", "not valid TOML"),
        ("toml('#' * 300_000)", "larger than"),
        ("source('data.py')", "larger than"),
        ("source('data.ipynb')", "larger than"),
        ("formatted('%>9999999999')", "too wide"),
        ("formatted('\\uff19' * 10)", "too wide"),
        ("dimensions.parse([('a', '1..999999999999')])", "the limit is"),
        ("dimensions.parse([('a', '.. ' * 6000 + 'a\\nb')])", "the range"),
    ],
)
def test_costly_input_is_refused_in_little_time_and_memory(tmp_path, call, words):
    command = [sys.executable, "-c", CAPPED.format(call)]

    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    assert words in done.stdout, done.stderr
