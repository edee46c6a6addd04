"""A document's own cells and files, on workers."""

from core.helpers import cell, texts, value


def test_a_session_goes_on_where_it_is_warm_and_keeps_its_state_when_that_worker_dies(author, farm):
    first = cell(f"{farm.mark(repr('load'))}\nx = 20")

    assert texts(author, first, cell("y = x + 1"), value("y"))[-1] == "21"
    ((_, warm, _),) = farm.ran()
    assert texts(author, first, cell(f"{farm.mark()}\ny = x + 2"), value("y"))[-1] == "22"
    assert [mark[:2] for mark in farm.ran()] == [("ran", warm)]

    farm.kill(warm)
    assert texts(author, first, cell("y = x + 3"), value("y"))[-1] == "23"
    farm.ran()
    assert texts(author, first, cell(f"{farm.mark()}\ny = x + 2"), value("y"))[-1] == "22"
    assert farm.ran() == []


def test_a_document_never_mixes_the_random_samples_of_two_workers(author, farm):
    first = cell(f"import random\n{farm.mark()}\nx = random.random()")
    texts(author, first, cell("y = x"), value("y"))
    farm.kill(farm.ran()[0][1])

    *_, y, z = texts(author, first, cell("y = x"), cell("z = x"), value("y"), value("z"))

    assert y == z == texts(author, first, value("x"))[-1]


def test_a_file_that_one_script_writes_reaches_the_script_that_reads_it(author):
    author.write("reader.py", "n = int(open('out/n.txt').read())")
    writer = "import os\nos.makedirs('out', exist_ok=True)\nok = open('out/n.txt', 'w').write('4')"
    author.write("writer.py", writer)
    blocks = value("n", "filename=reader.py"), value("ok", "filename=writer.py")

    assert texts(author, *blocks) == ["4", "1"]
    author.edit("writer.py", "'4'", "'55'")
    assert texts(author, *blocks) == ["55", "2"]


def test_data_that_a_workflow_stores_on_one_worker_is_there_for_any_other(author, farm):
    code = f"""
        import vt_publish as vt

        @vt.module
        def measure() -> list:
            {farm.mark()}
            return [1, 2, 3]

        @vt.module
        def add(numbers: list) -> int:
            return sum(numbers)

        @vt.workflow
        def make():
            return {{"total": add(vt.keep(measure(), "survey"))}}

        @vt.workflow
        def use():
            return {{"total": add(vt.stored("survey"))}}
    """
    author.write("flows.py", code)

    assert texts(author, value("total", "filename=flows.py, workflow=make")) == ["6"]
    farm.kill(farm.ran()[0][1])
    assert texts(author, value("total", "filename=flows.py, workflow=use")) == ["6"]
