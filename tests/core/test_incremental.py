"""After any sequence of edits, an incremental build gives what a clean build gives."""

import random
import shutil

import pytest

from core.helpers import build, cell, figure, pictures, value

START = cell("import random, helper\nrandom.seed(1)\nxs, n = [], 0")


def random_block(rng):
    k = rng.randrange(100)
    kind, code = rng.choice(
        [
            (cell, f"n += {k}"),
            (cell, f"xs.append(helper.f({k}))"),
            (cell, f"n += int(open('data{k % 2}.txt').read())"),
            (cell, "xs.append(random.randrange(1000)); print(n)"),
            (figure, f"xs.append({k}); n = -1; print(xs, random.randrange(1000))"),
            (figure, f"print(n, open('data{k % 2}.txt').read(), helper.f(n))"),
            (figure, f"from PIL import Image\nImage.new('L', (4, 4), (n + {k}) % 256)"),
            (value, "n"),
            (value, f"xs + [{k}]"),
        ]
    )
    return kind(code)


def edit(rng, project, blocks):
    place = rng.randrange(len(blocks))
    match rng.choice(["change", "insert", "delete", "reorder", "data", "helper", "stop"]):
        case "change":
            blocks[place] = random_block(rng)
        case "insert":
            blocks.insert(place, random_block(rng))
        case "delete" if len(blocks) > 2:
            del blocks[place]
        case "reorder":
            blocks.insert(rng.randrange(len(blocks)), blocks.pop(place))
        case "data":
            project.write(f"data{rng.randrange(2)}.txt", str(rng.randrange(3)))
        case "helper":
            project.write("helper.py", f"def f(k): return k * {rng.randrange(3)}")
        case "stop":
            project.stop()


def outcome(project, blocks, **options):
    answers = build(project, START, *blocks, **options)
    return [
        (answer.result.id, answer.text, pictures(answer), answer.result.inputs)
        for answer in answers
    ]


@pytest.mark.parametrize(
    ("branching", "seed", "rounds"), [("fork", 1, 25), ("fork", 2, 25), ("replay", 3, 10)]
)
def test_every_incremental_build_equals_a_clean_build(
    make_project, monkeypatch, branching, seed, rounds
):
    rng = random.Random(seed)
    project, clean = make_project("incremental"), make_project("clean")
    files = {"helper.py": "def f(k): return k", "data0.txt": "0", "data1.txt": "1"}
    for name, text in files.items():
        project.write(name, text)
    blocks = [random_block(rng) for _ in range(6)]

    for _ in range(rounds):
        monkeypatch.setenv("VT_PUBLISH_PORTABLE", "fork" * (branching == "replay"))
        incremental = outcome(project, blocks)
        monkeypatch.delenv("VT_PUBLISH_PORTABLE")
        for name in files:
            shutil.copy(project / name, clean / name)
        for folder in (".vt-publish", "vistrails-results"):
            shutil.rmtree(clean / folder, ignore_errors=True)

        assert incremental == outcome(clean, blocks), blocks

        for _ in range(rng.randint(1, 2)):
            edit(rng, project, blocks)
