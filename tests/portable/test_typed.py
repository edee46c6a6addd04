"""What people type and save gives the clean result, or a message that names the cause."""

import ast
import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from vt_publish.errors import Location, VtError
from vt_publish.literals import literal
from vt_publish.settings import load_settings
from vt_publish.sources.notebook import notebook_cells
from vt_publish_office.placeholders import find_placeholders, to_reference
from vt_publish_server.settings import load_server_settings


def texts(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


@given(texts(*"[](){},:'-+j1", "1e999", "...", "None"))
@example("[1e999]")
@example("[...]")
@example("1e999j")
@example("-2j")
@example("0x" + "f" * 5000)
@example("9" * 400 + "+1j")
def test_any_parameter_becomes_a_literal_that_reads_back_as_itself(text):
    with contextlib.suppress(VtError):
        written = literal(text)

        ast.literal_eval(written)
        assert literal(written) == written


def test_a_set_in_a_parameter_has_the_same_text_in_every_process():
    typed = f"[{{{', '.join(map(repr, 'abcdefghijkl'))}}}]"

    assert literal(typed) == typed


@given(texts(*"{}[]=,:'“”\u2013\u200b\ufffc 1a", "{{vistrail:", "{{ VtValue :", "}}", "wfid=1"))
def test_any_text_has_placeholders_in_order_each_a_reference_or_a_clear_error(text):
    end = 0
    for found in find_placeholders(text):
        assert end <= found.start < found.end <= len(text)
        assert found.error or text[found.start] + text[found.end - 1] == "{}"
        end = found.end
        with contextlib.suppress(VtError):
            assert not to_reference(found.anchor, Location("a.docx"), Path()).trusted


@given(texts(*"{}:'a \n"), texts(*"{}:'a \n"), st.integers(0, 40))
def test_a_placeholder_is_found_in_any_prose_with_an_invisible_letter_anywhere(before, after, at):
    typed = "{{vistrail: wfid=1, params={a='}}'}}}"
    typed = f"{typed[:at]}\u200b{typed[at:]}"

    (found,) = find_placeholders(before + typed + after)

    assert found.anchor.text == "wfid=1, params={a='}}'}"


@pytest.mark.parametrize(
    ("name", "load"), [("vt-publish.toml", load_settings), ("server.toml", load_server_settings)]
)
@pytest.mark.parametrize("line", ["a = “b”", 'a =\u00a0"b"', 'a = "C:\\Users"'])
def test_mistyped_settings_are_refused_with_their_line_and_a_remedy(tmp_path, name, load, line):
    (tmp_path / name).write_bytes(f"\ufeff# Ours\r\n{line}\r\n".encode())

    with pytest.raises(VtError, match=rf"(?s){name}:2: .*straight quotes, plain spaces"):
        load(tmp_path)


def test_a_servers_settings_ignore_letter_case(tmp_path):
    (tmp_path / "server.toml").write_text("Quota-MB = 5", encoding="utf-8")

    assert load_server_settings(tmp_path).quota_mb == 5


def test_a_code_cell_whose_type_is_mistyped_is_not_passed_over():
    notebook = json.dumps({"cells": [{"cell_type": "Code", "source": "a = 1", "outputs": []}]})

    with pytest.raises(VtError, match='unknown type "Code"'):
        notebook_cells(notebook, Path("a.ipynb"))
