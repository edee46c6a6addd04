"""A vistrail's modules are cached one by one, and yet give what a clean run gives."""

import http.server
import os
import threading

import pytest

import vt_publish as vt
from legacy.building import Flow, Raw, one_project

project = pytest.fixture(one_project, scope="module", name="project")


@pytest.fixture
def flow(project):
    project.ran()
    return Flow()


@pytest.fixture
def site(tmp_path):
    """A web server of the test's own. `site.statuses` is how it has answered."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, code="-", size="-"):
            server.statuses.append(int(code))

    server = http.server.HTTPServer(("127.0.0.1", 0), lambda *a: Handler(*a, directory=tmp_path))
    server.statuses, server.url = [], f"http://127.0.0.1:{server.server_port}/data.txt"

    def put(text, age):
        (tmp_path / "data.txt").write_text(text)
        os.utime(tmp_path / "data.txt", (1e9 - age, 1e9 - age))

    server.put = put
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def print_file(project, flow, file):
    flow.script(f"{project.mark('read')}\nprint open(f.name).read()", {"f": "File"}, f=file)


def test_another_alias_value_runs_only_what_follows_it(project, flow):
    slow = flow.script(f"{project.mark('slow')}\nitems = [1, 2]", outs={"items": "List"})
    ins = {"items": "List", "n": "Integer"}
    source = f"{project.mark('quick')}\nitems.append(n); print items"
    flow.script(source, ins, items=slow["items"], n=Raw("Integer", "3", "n"))
    path = flow.save(project)

    printed = [vt.run(path, params=params).stdout for params in ({}, {"n": 4}, {})]

    assert printed == ["[1, 2, 3]\n", "[1, 2, 4]\n", "[1, 2, 3]\n"]
    assert project.ran() == ["quick", "quick", "slow"]


def test_a_change_to_a_shared_list_is_seen_whatever_was_cached(project, flow):
    made = flow.script(f"{project.mark('made')}\nitems = [0]", outs={"items": "List"})
    passed = flow.add("control_flow:Default", Input=made["items"])
    ins = {"items": "List", "n": "Integer"}
    flow.script("items.append(n)", ins, items=passed["Result"], n=Raw("Integer", "1", "added"))
    vt.run(flow.save(project))  # As yet, nothing shares the list.
    flow.script("print items, n", ins, items=made["items"], n=Raw("Integer", "1", "printed"))
    path = flow.save(project)

    printed = [vt.run(path, params=params).stdout for params in ({}, {"added": 2}, {"printed": 3})]

    assert printed == ["[0, 1] 1\n", "[0, 2] 1\n", "[0, 1] 3\n"]
    assert project.ran() == ["made"]


def test_a_quoted_sample_is_the_one_that_was_used(project, flow):
    items, ins = flow.add("List", value=[])["value"], {"items": "List"}
    source = "import random\nsample = [random.random() for _ in range(500)]\nprint repr(sample[-1])"
    drawn = flow.script(source, ins, {"sample": "List"}, items=items)
    flow.script("pass", ins, items=items)
    path = flow.save(project)

    assert float(vt.run(path).stdout) == vt.run(path, output=drawn.at("sample")).value[-1]


def test_a_closure_is_made_again_when_it_is_needed(project, flow):
    made = flow.script("k = 10\ndef f(x): return k * x", outs={"f": "Variant"})
    ins = {"f": "Variant", "n": "Integer"}
    flow.script("print f(n)", ins, f=made["f"], n=Raw("Integer", "1", "n"))
    path = flow.save(project)

    assert [vt.run(path, params={"n": n}).stdout for n in (2, 3)] == ["20\n", "30\n"]


def test_a_script_that_appends_to_a_temporary_file_does_not_spoil_the_cache(project, flow):
    file = flow.add("WriteFile", in_value="a")["out_value"]
    ins = {"f": "File", "text": "String"}
    flow.script("open(f.name, 'a').write(text)", ins, f=file, text=Raw("String", "b", "text"))
    flow.add("StandardOutput", value=file)
    path = flow.save(project)

    assert [vt.run(path, params=given).stdout for given in ({}, {"text": "c"})] == ["ab\n", "ac\n"]


def test_a_branch_that_two_controllers_share_runs_once(project, flow):
    shared = flow.script(f"{project.mark('shared')}\nn = 1", outs={"n": "Integer"})
    for _ in range(2):
        chosen = flow.add(
            "control_flow:If", Condition=True, TruePort=shared["self"], TrueOutputPorts=["n"]
        )
        flow.add("StandardOutput", value=chosen["Result"])

    assert vt.run(flow.save(project)).stdout == "1\n1\n"
    assert project.ran() == ["shared"]


def test_a_relative_file_starts_at_the_vistrail_and_is_tracked(project, flow):
    print_file(project, flow, flow.add("File", name="data.txt")["self"])
    path = flow.save(project, "sub folder/flow.xml")
    with pytest.raises(vt.VtError, match=r'there is no file "data\.txt"'):
        vt.run(path)

    for text in ("one", "two"):
        project.write("sub folder/data.txt", text)
        assert vt.run(path).stdout == f"{text}\n"
    assert vt.run(path).executed == []


def test_only_the_current_version_writes_the_authors_files(project, flow):
    file = flow.add("WriteFile", in_value=Raw("String", "new", "text"))["out_value"]
    flow.add("FileSink", file=file, outputName="out.txt", overrideFile=True)
    path, out = flow.save(project), project.write("out.txt", "mine")

    vt.run(path, tag="first")
    vt.run(path, params={"text": "other"})
    assert out.read_text() == "mine"

    vt.run(path)
    assert out.read_text() == "new"


def test_a_mirror_is_an_input_and_so_is_the_table_of_mirrors(project, flow):
    url = "http://gone.invalid/data.txt"
    print_file(project, flow, flow.add("edu.utah.sci.vistrails.http:HTTPFile", url=url)["file"])
    path = flow.save(project, "old/flow.xml")

    for name, text in (("a.txt", "one"), ("a.txt", "two"), ("b.txt", "three")):
        project.write("vt-publish.toml", f'[mirrors]\n"{url}" = "data/{name}"')
        project.write(f"data/{name}", text)
        result = vt.run(path)
        assert result.stdout == f"{text}\n"
        assert f"data/{name}" in [item["path"] for item in result.inputs]
    assert vt.run(path).executed == []


def test_a_download_is_revalidated_in_every_build(project, flow, site):
    print_file(project, flow, flow.add("url:DownloadFile", url=site.url)["file"])
    path = flow.save(project)
    with pytest.raises(vt.VtError, match=r"cannot be downloaded(.|\n)*\[mirrors\]"):
        vt.run(path)
    site.put("one", age=100)
    site.statuses.clear()

    first, same = vt.run(path), vt.run(path)
    assert (same.stdout, same.result) == ("one\n", first.result)
    assert (site.statuses, project.ran()) == ([200, 304], ["read"])

    site.put("two", age=0)
    changed = vt.run(path)
    assert changed.stdout == "two\n" and changed.result != first.result

    site.shutdown()
    site.server_close()
    unchecked = vt.run(path)
    assert unchecked.stdout == "two\n" and "could not be checked" in unchecked.warnings[0]


def test_an_address_that_has_no_such_file_is_refused_with_the_mirror_to_add(project, flow, site):
    flow.add("url:DownloadFile", url=f"{site.url}.gone")

    with pytest.raises(vt.VtError, match="cannot be downloaded") as raised:
        vt.run(flow.save(project))
    assert raised.value.code == "download-failed" and f"{site.url}.gone" in raised.value.remedy


def test_a_computed_address_is_revalidated_too(project, flow, site):
    url = flow.add("ConcatenateString", str1=site.url, str2="?computed")["value"]
    print_file(project, flow, flow.add("url:DownloadFile", url=url)["file"])
    path = flow.save(project)

    for text, age in (("one", 100), ("two", 0)):
        site.put(text, age)
        assert vt.run(path).stdout == f"{text}\n"
