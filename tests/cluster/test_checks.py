"""The server trusts neither a worker's report nor its word about an environment for ever."""

import copy
import hashlib
import platform
import sys
from importlib.metadata import version

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vt_publish.disk import Disk
from vt_publish.errors import VtError
from vt_publish.results import Input, Record
from vt_publish.store.database import Store
from vt_publish.store.runs import Run
from vt_publish.workflows.jobs import Batch, Caller, Job
from vt_publish.workflows.steps import Context, make_step
from vt_publish_server.cluster import environments, transfer
from vt_publish_server.cluster.intake import Intake
from vt_publish_server.cluster.listing import Listing

STEP = make_step(None, "script", "x = 1", Context(folder="."), label="x.py", origin=None)
SHA256 = hashlib.sha256(b"{}").hexdigest()
RUN = Run(
    token="t",
    after="",
    key=STEP.key,
    build="b",
    epoch="e",
    record=Record(id="r", key=STEP.key, code=STEP.code).to_json(),
    variables=SHA256,
)
REPORT = {
    "failures": [None],
    "runs": [{"run": RUN.to_json(), "environment": environments.describe(None, None, [])}],
    "written": {"out.json": SHA256},
    "data": [],
    "log": [],
    "random": False,
    "sizes": {SHA256: 2},
}


@pytest.fixture
def take(tmp_path):
    store = Store(tmp_path / "project")
    store.project.mkdir()
    (store.project / "archive").symlink_to(tmp_path)
    batch = Batch(
        build="b",
        caller=Caller(python=sys.executable, environ={}),
        steps={STEP.key: STEP},
        jobs=(Job(targets=(STEP.key,), state=STEP.key),),
        archive_limit=0,
    )
    known = environments.Environments(tmp_path / "environments")
    intake = Intake(store, Disk(store.project), batch, Listing(store, tmp_path), known, 100)

    def take(changes, content=b"{}"):
        return intake.take({**copy.deepcopy(REPORT), **changes}, lambda pieces: content)

    take.store = store
    yield take
    store.index.close()


def test_a_sound_report_is_stored_with_the_files_that_it_wrote(take):
    assert take({}) == [None]
    assert [run.token for run in take.store.all_runs()] == ["t"]
    assert (take.store.project / "out.json").read_text() == "{}"


def with_run(**changes):
    return {"runs": [{**REPORT["runs"][0], "run": {**RUN.to_json(), **changes}}]}


@pytest.mark.parametrize(
    ("changes", "content"),
    [
        ({}, b"[]"),
        ({"failures": []}, b"{}"),
        ({"failures": [{"error": {}, "paths": [], "missed": []}]}, b"{}"),
        ({"sizes": {SHA256: 1000}}, b"{}"),
        ({"log": [["x.py", {}]]}, b"{}"),
        ({"written": {"../out.json": SHA256}}, b"{}"),
        ({"written": {"archive/out.json": SHA256}}, b"{}"),
        ({"written": {".vt-publish/store/index.sqlite": SHA256}}, b"{}"),
        (with_run(key="another"), b"{}"),
        (with_run(record={**RUN.record, "code": "x = 2"}), b"{}"),
        (with_run(variables="../../out.json"), b"{}"),
        (with_run(shown=[{"output": {"kind": "sound"}}]), b"{}"),
        (with_run(private=[["file", 1, 2, 3]]), b"{}"),
    ],
)
def test_an_unsound_report_is_refused_and_nothing_of_it_is_kept(take, tmp_path, changes, content):
    with pytest.raises(VtError, match=r"was refused|only a copy"):
        take(changes, content)

    assert not list(take.store.all_runs()) and not list(tmp_path.rglob("out.json"))


def test_once_its_machine_is_gone_a_result_needs_a_worker_with_the_same_versions(tmp_path):
    def made_with(python, numpy):
        inputs = [Input("package", "/elsewhere/numpy.dist-info", "mark", f"numpy {numpy}")]
        return {**environments.describe(None, python, inputs), "machine": "a retired node"}

    python, numpy = platform.python_version(), version("numpy")
    known = environments.Environments(tmp_path)
    made = [made_with(python, numpy), made_with(python, "0.1"), made_with("2.7", numpy)]
    files = [tmp_path / known.add(item, tmp_path).path for item in made]

    known.count(known.ballot(), [])
    assert [path.exists() for path in files] == [True, True, True]
    known.count(ballot := known.ballot(), [environments.vote(ballot, {}, Disk(tmp_path))])
    assert [path.exists() for path in files] == [True, False, False]


@given(st.sets(st.binary(max_size=40), max_size=6))
def test_files_of_any_size_arrive_whole_in_bounded_parcels(tmp_path_factory, contents):
    there, here = tmp_path_factory.mktemp("there"), tmp_path_factory.mktemp("here")
    named = {hashlib.sha256(content).hexdigest(): content for content in contents}
    sizes = {name: (there / name).write_bytes(content) for name, content in named.items()}

    def read(pieces):
        assert sum(length for _, _, length in pieces) <= 16
        return transfer.read_pieces(pieces, {name: there / name for name in named})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transfer, "PARCEL", 16)
        arrived = transfer.download(sizes, read, here)

    assert {name: path.read_bytes() for name, path in arrived.items()} == named
