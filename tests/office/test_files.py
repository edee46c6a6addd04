"""Files of every type, files that cannot be used, and writing without losing anything."""

import os
import random
import re
import stat
import sys
import zipfile

import pytest

import vt_publish_office as office
from office import helpers
from office.helpers import BODY, FIGURE, TABLE, VALUE, build, members, paragraphs, write_members
from vt_publish.errors import VtError
from vt_publish_office import anchors, archive

COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1").ljust(1024, b"\0")
OFFICE = "application/vnd.openxmlformats-officedocument"
TYPES = {
    "docm": "application/vnd.ms-word.document.macroEnabled",
    "dotx": f"{OFFICE}.wordprocessingml.template",
    "dotm": "application/vnd.ms-word.template.macroEnabledTemplate",
    "pptm": "application/vnd.ms-powerpoint.presentation.macroEnabled",
    "potx": f"{OFFICE}.presentationml.template",
    "potm": "application/vnd.ms-powerpoint.template.macroEnabled",
    "ppsx": f"{OFFICE}.presentationml.slideshow",
    "ppsm": "application/vnd.ms-powerpoint.slideshow.macroEnabled",
}


def refusal(path):
    before = path.read_bytes()
    with pytest.raises(VtError) as raised:
        office.refresh(path)
    assert path.read_bytes() == before and raised.value.location.file == str(path)
    assert raised.value.remedy
    return raised.value


def test_templates_shows_and_macro_files_keep_their_type_and_their_macros(lab):
    files = {}
    for suffix, name in TYPES.items():
        parts = members(lab.either("docx" if suffix[0] == "d" else "pptx", VALUE))
        main = f'"{name}.main+xml"'.encode()
        parts["[Content_Types].xml"] = re.sub(
            rb'"[^"]*main\+xml"', main, parts["[Content_Types].xml"]
        )
        write_members(path := lab.name(f".{suffix}"), parts | {"vbaProject.bin": b"macros"})
        files[path] = main

    lab.vt("build", *files)

    for path, main in files.items():
        assert main in members(path)["[Content_Types].xml"]
        assert members(path)["vbaProject.bin"] == b"macros" and paragraphs(path) == ["0.81"]


def test_a_strict_deck_is_built_and_stays_strict(lab):
    path = lab.deck(VALUE, FIGURE, TABLE)
    usual = rb"http://schemas.openxmlformats.org/(officeDocument|drawingml|presentationml)/2006/"
    strict = rb"http://purl.oclc.org/ooxml/\1/"
    write_members(path, {name: re.sub(usual, strict, data) for name, data in members(path).items()})

    assert not helpers.errors(office.refresh(path))

    assert not any(re.search(usual, data) for data in members(path).values())
    assert paragraphs(path)[0] == "0.81" and helpers.colours(path) and helpers.tables(path)


def test_a_file_that_cannot_be_used_gets_a_message_that_names_the_cause(lab):
    good = (path := lab.document(VALUE)).read_bytes()
    parts = members(path)
    entities = b'<!DOCTYPE d [<!ENTITY a "aaaaaaaaaa"><!ENTITY b "&a;&a;&a;&a;">]><d>&b;</d>'
    for content, words in (
        (COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        (COMPOUND_FILE + "WordDocument".encode("utf-16-le"), "old binary format"),
        (good[: len(good) // 2], "truncated"),
        (b"", "empty"),
        (b"{\\rtf1 Hello}", "not a Word or PowerPoint file"),
        ({"mimetype": b"text"}, "not an Office file"),
        (parts | {BODY: parts[BODY][:-20]}, "word/document.xml is not readable XML"),
        (parts | {BODY: entities}, "entities"),
        (parts | {BODY: b"<workbook/>"}, "neither a Word document nor"),
        (parts | {BODY: b"<a>" * 5000 + b"</a>" * 5000}, "not readable XML"),
        (parts | {BODY: b"<a>" + b"<b/>" * archive.MAX_TAGS + b"</a>"}, "too large"),
        (parts | {str(n): b"" for n in range(archive.MAX_PARTS)}, "more than 50,000 parts"),
    ):
        path.write_bytes(content) if isinstance(content, bytes) else write_members(path, content)

        assert words in refusal(path).message
    assert str(path.name) in lab.vt("build", path, expect=1).stderr


def test_a_part_that_would_unpack_past_the_limit_is_refused_unread(lab):
    with zipfile.ZipFile(path := lab.document(VALUE), "a") as file:
        file.getinfo(BODY).file_size = archive.MAX_PART + 1
        file.comment = b"so that the directory is written again"

    assert refusal(path).code == "too-large"


@pytest.mark.parametrize("kind", ["docx", "pptx"])
def test_a_randomly_damaged_file_is_built_or_refused_and_never_crashes(lab, kind):
    build(path := lab.either(kind, f"Mean {VALUE}", TABLE, FIGURE))
    good, chance = path.read_bytes(), random.Random(1)
    lab.change()
    for attempt in range(60):
        path.write_bytes(good)
        if attempt % 3:
            with helpers.editing(path, chance.choice(list(helpers.stories(path)))) as root:
                for element in chance.sample(list(root.iter())[1:], 3):
                    if element.keys() and chance.random() < 0.5:
                        element.set(
                            chance.choice(element.keys()), chance.choice(["", "0", "-1", "x"])
                        )
                    else:
                        element.getparent().remove(element)
        else:
            at = chance.randrange(len(good))
            path.write_bytes(good[:at] + chance.randbytes(4) + good[at + 4 :])
        before = path.read_bytes()

        try:
            office.refresh(path, overwrite=attempt % 2, track=attempt % 5 == 0)
        except VtError:
            assert path.read_bytes() == before


def test_a_file_from_a_newer_release_is_refused(lab):
    build(path := lab.document(VALUE))
    newer = f"vt{anchors.VERSION + 1}.".encode()
    write_members(
        path, {name: data.replace(b"vt1.", newer) for name, data in members(path).items()}
    )

    assert refusal(path).code == "newer-format"


@pytest.mark.parametrize("lock", ["~$arterly report.docx", ".~lock.Quarterly report.docx#"])
def test_a_file_that_is_open_in_an_editor_is_left_intact(lab, lock):
    path = lab.document(VALUE).replace(lab / "Quarterly report.docx")
    lab.write(lock, "Anna")

    error = refusal(path)

    (lab / lock).unlink()
    assert error.code == "locked" and "is open in" in error.message
    assert build(path).written


def test_writing_keeps_permissions_and_links_and_respects_a_read_only_file(lab):
    (path := lab.document(VALUE)).chmod(0o440)
    assert refusal(path).code == "read-only"
    path.chmod(0o640)
    (link := lab.name(".docx")).symlink_to(path)

    build(link)

    assert link.is_symlink() and paragraphs(path) == ["0.81"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_what_the_author_saves_during_a_build_is_kept_and_built(lab):
    saved = lab.document("New prose", "{{vtvalue: [filename=saving.py] n}}")
    path = lab.document("{{vtvalue: [filename=saving.py] n}}")
    names = (str(saved), str(path))
    lab.write("saving.py", f"import os\nif os.path.exists({names[0]!r}): os.replace{names}\nn = 4")

    office.refresh(path)

    assert paragraphs(path) == ["New prose", "4"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("ending", ["SIG_IGN", "SIG_DFL"])
def test_a_full_disk_or_a_kill_while_writing_loses_nothing(lab, ending):
    path = lab.document(VALUE)
    with zipfile.ZipFile(path, "a") as file:
        file.writestr("docProps/large.jpeg", os.urandom(8 << 20))
    build(path)
    lab.change()
    lab.vt("build", "--results-only", path)
    before = path.read_bytes()
    program = (
        "import resource as r, signal, sys, vt_publish.cli;"
        "r.setrlimit(r.RLIMIT_FSIZE, (7 << 20, 7 << 20)); r.setrlimit(r.RLIMIT_CORE, (0, 0));"
        f"signal.signal(signal.SIGXFSZ, signal.{ending}); sys.exit(vt_publish.cli.main())"
    )

    done = lab.call(sys.executable, "-c", program, "build", path, expect=None)

    assert path.read_bytes() == before
    if ending == "SIG_IGN":
        assert done.returncode == 1 and "could not be written" in done.stderr
        assert not list(lab.root.glob("*.vt-tmp"))
    else:
        assert done.returncode < 0
    lab.vt("build", path)
    assert paragraphs(path) == ["1.02"] and not list(lab.root.glob("*.vt-tmp"))


def test_media_are_copied_as_they_were_compressed(lab):
    with zipfile.ZipFile(path := lab.deck(FIGURE), "a") as file:
        text = " ".join(map(str, range(50_000)))
        file.writestr("docProps/fast.jpeg", text, zipfile.ZIP_DEFLATED, compresslevel=1)
        file.writestr("docProps/stored.jpeg", text)
        before = [info.compress_size for info in file.infolist()[-2:]]

    build(path)

    with zipfile.ZipFile(path) as file:
        after = map(file.getinfo, ("docProps/fast.jpeg", "docProps/stored.jpeg"))
        assert [info.compress_size for info in after] == before
        assert file.testzip() is None
