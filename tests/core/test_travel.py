"""Results travel through git, and take nothing private with them."""

import getpass
import socket

import pytest

from core.helpers import (
    PLOT,
    build,
    cell,
    clone,
    commit,
    failure,
    figure,
    git,
    pictures,
    published,
    server,
    source,
    status,
    texts,
    value,
)
from vt_publish.errors import VtError

N = value("n", "filename=stats.py")


def test_a_clone_builds_without_running_anything_or_changing_a_file(project, make_project):
    project.write("data.txt", "1\n2\n")
    project.write(
        "stats.py",
        f"{project.mark('stats')}\n{PLOT}n = len(open('data.txt').readlines())\nplt.plot([n])",
    )
    blocks = [N, source("filename=stats.py")]
    made = build(project, *blocks)
    commit(project)
    other = clone(project, make_project, "other")
    other.write("data.txt", b"1\r\n2\r\n")

    for options in ({}, {"frozen": True}, {"frozen": True, "formats": ("pdf", "png")}):
        answers = build(other, *blocks, **options)
        assert [answer.state for answer in answers] == ["fresh"] * 2
        assert pictures(answers[1]) == pictures(made[1])

    assert (
        build(other, value("n:.1f", "filename=stats.py"), name="renamed.doc", frozen=True)[0].text
        == "2.0"
    )
    assert git(other, "diff", "--name-only", "vistrails-results") == ""
    assert project.ran() == ["stats"] and server(other) is None


def test_results_from_a_cluster_are_unchecked_on_a_laptop_without_the_data_or_packages(
    project, make_project
):
    project.write(".gitignore", "*.csv")
    project.write("data/.keep", "")
    project.write("data/big.csv", "1")
    project.write("gain.txt", "2")
    script = "import glob, numpy\n"
    script += "n = [open(name).read() for name in (*glob.glob('data/*.csv'), 'gain.txt')]"
    project.write("stats.py", script)
    build(project, N)
    commit(project)
    laptop = clone(project, make_project, "laptop")
    laptop.write("vt-publish.toml", 'python = ".venv"')

    ((state, why),) = status(laptop, N)
    assert state == "unchecked" and "data/big.csv is not here" in why and "-> absent" in why
    assert texts(laptop, N) == texts(laptop, N, frozen=True) == ["['1', '2']"]
    assert server(laptop) is None

    laptop.write("gain.txt", "3")
    assert "gain.txt changed" in failure(laptop, N, frozen=True).message
    (project / "data/big.csv").unlink()
    assert status(project, N)[0][0] == "stale"


def test_a_newer_result_from_a_co_author_is_not_replaced_by_our_older_run(project, make_project):
    project.write("stats.py", "import time\nn = time.time_ns()")
    build(project, N)
    commit(project)
    other = clone(project, make_project, "other")
    theirs = texts(other, N, force=True)
    commit(other)

    git(project, "pull", "-q", other.root, "main")

    assert texts(project, N) == theirs


def test_editing_one_figure_in_a_clone_keeps_the_others_unless_their_sample_differs(
    project, make_project
):
    def blocks(edit):
        fixed = [
            cell("a = 1"),
            figure(f"{project.mark('kept')}\nprint(a)"),
            figure(f"print(a); {edit}"),
        ]
        drawn = [
            cell("import random\nx = random.random()"),
            figure("print(x)"),
            figure(f"print(x); {edit}"),
        ]
        return ["fixed", *fixed, "drawn", *drawn]

    before = texts(project, *blocks("1;"))
    commit(project)
    project.ran()

    after = texts(clone(project, make_project, "other"), *blocks("2;"))

    assert project.ran() == []
    assert after[4] == after[5] != before[4]


def test_two_authors_builds_merge_in_git(project, make_project):
    names = ["a", "b", "c"]
    blocks = [value("n", f"filename={name}.py") for name in names]
    for name in names:
        project.write(f"{name}.py", f"{project.mark(name)}\nn = 0")
    build(project, *blocks)
    commit(project)
    other = clone(project, make_project, "other")
    for author, name in ((project, "a"), (other, "b")):
        author.write(f"{name}.py", "n = 1")
        build(author, *blocks)
        commit(author)
    project.ran()

    git(project, "pull", "-q", "--no-rebase", other.root, "main")

    assert texts(project, *blocks, frozen=True) == ["1", "1", "0"]


def test_a_clone_can_run_a_version_that_a_document_names(project, make_project):
    project.write("data.txt", "1")
    project.write("stats.py", "n = 'old ' + open('data.txt').read()")
    pinned = value("n", f"filename=stats.py, version={build(project, N)[0].result.version}")
    project.write("stats.py", "n = 'new'")
    build(project, pinned)
    commit(project)
    other = clone(project, make_project, "other")
    other.write("data.txt", "2")

    assert texts(other, pinned) == ["old 2"]


def test_each_document_prunes_only_its_own_results(project):
    project.write("plots.py", f"{PLOT}plt.plot([1]); plt.show(); plt.plot([2, 1])")
    for name in ("a.doc", "b.doc"):
        build(
            project,
            source("filename=plots.py, output=1"),
            source("filename=plots.py, output=2"),
            name=name,
        )

    build(project, source("filename=plots.py, output=1"), name="a.doc")

    folders = [
        name.partition("/")[0] for name in published(project) if name.endswith((".png", ".html"))
    ]
    assert sorted(folders) == ["a-doc"] * 2 + ["b-doc"] * 4


def test_nothing_private_is_published(make_project, monkeypatch, either_platform):
    project = make_project("above-SECRET/project")
    monkeypatch.setenv("PASSWORD", "variable-SECRET")
    project.write("../far.txt", "outside-SECRET")
    project.write("data.csv", "name,shown,hidden\nrow-SECRET,1,column-SECRET\n")
    project.write("helper.py", "KEY = 'helper-SECRET'")
    project.write(
        "plots.py",
        f"""{PLOT}import os, warnings, helper, pandas as pd
table = pd.read_csv("data.csv", index_col=0)
unused = os.environ["PASSWORD"] + open("../far.txt").read()
print(unused, helper.KEY, __file__); warnings.warn(helper.KEY)
plt.plot(table.shown.values); plt.savefig(os.path.abspath("own.png"))
""",
    )
    blocks = [
        source("filename=plots.py"),
        source("filename=plots.py, output=table, columns=shown, index=false"),
    ]

    answers = build(project, *blocks, cell("open('../far.txt').nope", "raises"), formats=("pdf",))

    everything = b"".join(published(project).values())
    for private in (
        "SECRET",
        str(project.root),
        f"/{getpass.getuser()}/",
        f'"{socket.gethostname()}"',
    ):
        assert private.encode() not in everything
    assert [item.path for item in answers[0].result.files] == ["data.csv", "helper.py", "far.txt"]
    page = (project / answers[0].link).read_text()
    assert "read_csv(&#34;data.csv&#34;" in page and answers[0].result.files[0].sha256 in page


def test_the_provenance_setting_leaves_out_the_code_or_the_link(project):
    project.write("plots.py", f"{PLOT}plt.plot([1])  # <distinctive>")
    block = source("filename=plots.py")

    def with_setting(text):
        project.write("vt-publish.toml", text)
        (answer,) = build(project, block)
        files = published(project)
        return (
            answer,
            b"distinctive" in b"".join(files.values()),
            any(name.endswith(".html") for name in files),
        )

    answer, *rest = with_setting('link_base = "https://example.org/paper"')
    assert (answer.link, *rest) == (
        f"https://example.org/paper/{answer.result.id}.html",
        True,
        True,
    )
    assert with_setting('provenance = "no-code"')[1:] == (False, True)
    answer, *rest = with_setting('provenance = "none"')
    assert (answer.link, *rest) == (None, False, False)
    answer, *rest = with_setting("")
    assert rest == [True, True] and "&lt;distinctive&gt;" in (project / answer.link).read_text()


def test_a_newer_format_is_refused_and_left_alone(project):
    project.write("stats.py", "n = 1")
    manifest = project.write("vistrails-results/paper-doc/results.jsonl", '{"format":2}\n')

    with pytest.raises(VtError, match="newer release"):
        build(project, N)

    assert manifest.read_text() == '{"format":2}\n'
