"""Which installed distributions a record names."""

from vt_publish.disk import Disk
from vt_publish.engine.packages import used


def test_type_stubs_for_a_library_are_not_among_the_packages_used(tmp_path):
    for name, file in (("tide", "tide/__init__.py"), ("types_tide", "tide-stubs/__init__.pyi")):
        folder = tmp_path / f"{name}-1.0.dist-info"
        folder.mkdir()
        (folder / "RECORD").write_text(f"{file},,\n")

    assert list(used(["tide"], [str(tmp_path)], Disk(tmp_path))) == ["tide"]
