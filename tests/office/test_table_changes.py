"""After any series of changes, a refreshed table reads as a newly inserted one does."""

import random

import pytest

import vt_publish_office as office
from office import helpers
from office.helpers import build, tables

COUNT = 12
SCRIPT = f"""
import random
import pandas as pd

chance = random.Random(0)
for number in range({COUNT}):
    rows = sorted(chance.sample("abcde", chance.randint(0, 4)), reverse=number == 7)
    columns = sorted(chance.sample("wxyz", chance.randint(1, 4)))
    cells = [[chance.choice(["1", "2", ""]) for _ in columns] for _ in rows]
    table = pd.DataFrame(cells, index=rows, columns=columns)
    if number % 3 == 0:
        table.columns = pd.MultiIndex.from_tuples([("P" if c < "y" else "Q", c) for c in columns])
    globals()[f"table{{number}}"] = table
"""


def placeholder(number):
    return f"{{{{vistrail: filename=tables.py, output=table{number}}}}}"


@pytest.mark.parametrize("kind", ["docx", "pptx"])
def test_random_changes_tracked_or_not_accepted_or_not(lab, kind):
    lab.write("tables.py", SCRIPT)
    build(clean := lab.document(*map(placeholder, range(COUNT))))
    expected, chance = tables(clean), random.Random(0)
    build(path := lab.either(kind, placeholder(0)))

    for _ in range(40):
        before, number = path.read_bytes(), chance.randrange(COUNT)

        report = office.retarget(path, 1, output=f"table{number}", track=chance.random() < 0.7)

        assert not helpers.errors(report) and tables(path) == [expected[number]]
        helpers.assert_as_valid(path, before)
        if kind == "docx" and chance.random() < 0.4:
            helpers.settle(path, accept=chance.random() < 0.5)
            build(path)
            assert tables(path) == [expected[number]]
