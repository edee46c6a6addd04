"""Tracing and verifying a result that a shared server made."""

import docx

from provenance.tampering import alone, edit_zip, failures, verdicts
from remote.helpers import add


def test_a_shared_workflows_result_is_explained_and_run_again_by_its_server(
    author, reader, tmp_path
):
    author.write("sum.py", "scale = 1\ntotal = 1234 * scale\n")
    wfid = add(author, "sum.py")
    document = docx.Document()
    document.add_paragraph(f"{{{{vtvalue: [wfid={wfid}, params={{scale=2}}] total}}}}")
    document.save(reader / "sum.docx")
    reader.vt("build", "sum.docx")
    path = alone(reader / "sum.docx", tmp_path / "empty")

    (item,) = reader.json("trace", path, cwd=path.parent)
    assert (item["wfid"], item["number"], item["params"]) == (wfid, 1, {"scale": 2})
    assert "1234 * scale" in item["code"] and item["log"] and item["changes"] == []
    assert [found["status"] for found in verdicts(reader, path)] == ["identical"]
    edit_zip(path, lambda _, content: content.replace(b">2468<", b">2469<"))
    assert failures(reader, path) == [("value", "different")]
