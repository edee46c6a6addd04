"""The modules of the basic, control flow, spreadsheet and table data packages."""

import io
import json
import re
import struct
import zipfile

import pytest
from PIL import Image

import vt_publish as vt
from legacy.building import Flow, Raw, one_project

project = pytest.fixture(one_project, scope="module", name="project")


@pytest.fixture
def flow():
    return Flow()


def check(project, flow, *expected):
    """Each pair is an output, and the value that it must have."""
    path = flow.save(project)
    found = [vt.run(path, output=box.at(port)).value for (box, port), _ in expected]
    assert found == [value for _, value in expected]


def table(columns, *data):
    return {"columns": columns.split(), "index": [], "data": list(data)}


def biff(*rows):
    """A worksheet in the simplest of Excel's binary formats."""
    records = [(0x09, struct.pack("<HH", 2, 0x10)), (0x42, struct.pack("<H", 1252))]
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            place = struct.pack("<HH3x", row, column)
            if isinstance(cell, str):
                records.append((0x04, place + bytes([len(cell)]) + cell.encode()))
            else:
                records.append((0x03, place + struct.pack("<d", cell)))
    records.append((0x0A, b""))
    return b"".join(struct.pack("<HH", code, len(data)) + data for code, data in records)


def test_the_basic_modules(project, flow):
    with zipfile.ZipFile(project / "a.zip", "w") as archive:
        archive.writestr("in/b.txt", "zipped")
    pair = flow.add("Tuple", ins={"a": "Integer", "b": "String"}, a=1, b="x")
    parts = flow.add("Untuple", outs={"p": "Variant", "q": "Variant"}, tuple=pair["self"])
    items = flow.add("List", ins={"item0": "Variant"}, tail=[5], item0=4, value=[3], head=(1, 2))
    text = flow.add("StringFormat", format="{} {name:.1f} {}", _0="a", _1=0.1, name=2.55)
    member = flow.add("Unzip", archive_file=Raw("File", "a.zip"), filename_in_archive="in/b.txt")
    written = flow.add("WriteFile", in_value="é", encoding="latin-1")["out_value"]
    check(
        project,
        flow,
        (parts["q"], 1),
        (items["value"], [1, 2, 3, 4, 5]),
        (text["value"], "a 2.5 0.1"),
        (member["file"], "zipped"),
        (flow.add("ReadFile", in_value=written, encoding="latin-1")["out_value"], "é"),
        (flow.add("Round", in_value=2.6, floor=False)["out_value"], 3),
        (flow.add("Dictionary", addPairs=[("k", 1)])["value"], {"k": 1}),
    )


def test_folders_are_unpacked_listed_mirrored_and_copied(project, flow):
    with zipfile.ZipFile(project / "tree.zip", "w") as archive:
        archive.writestr("in/b.txt", "zipped")
    project.write("mirrored/a.txt", "a")
    project.write("vt-publish.toml", '[mirrors]\n"http://data.invalid/set/" = "mirrored"\n')
    unpacked = flow.add("UnzipDirectory", archive_file=Raw("File", "tree.zip"))["directory"]
    flow.add("DirectorySink", dir=unpacked, outputPath=Raw("OutputPath", "copied"))
    mirrored = flow.add("url:HTTPDirectory", url="http://data.invalid/set/")["directory"]
    listed = flow.add("GetItemsFromDirectory", dir=mirrored)["itemlist"]
    flow.script("print [open(item.name).read() for item in items]", {"items": "List"}, items=listed)

    assert vt.run(flow.save(project)).stdout == "['a']\n"
    assert (project / "copied/in/b.txt").read_text() == "zipped"


def test_the_small_modules(project, flow):
    encoded = flow.add("url:URLEncode", string="a b/é")["encoded"]
    pair = flow.add("Tuple", ins={"a": "Integer", "b": "Variant"}, a=1, b=flow.add("Null")["value"])
    flow.add("Assert", condition=flow.add("Not", input=False)["value"])
    flow.add(
        "AssertEqual", value1=flow.add("url:URLDecode", encoded=encoded)["string"], value2="a b/é"
    )
    check(
        project,
        flow,
        (encoded, "a+b%2F%C3%A9"),
        (flow.add("TupleToList", in_value=pair["value"])["out_value"], [1, None]),
        (flow.add("control_flow:Default", Default=2)["Result"], 2),
    )
    flow.add("AssertEqual", value1=1, value2=2)

    with pytest.raises(vt.VtError, match="1 is not 2"):
        vt.run(flow.save(project))


def test_a_stylesheet_turns_xml_into_the_html_of_a_cell(project, flow):
    project.write("site.xml", "<site>Oban</site>")
    project.write(
        "site.xsl",
        '<b xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">'
        '<xsl:value-of select="site"/></b>',
    )
    flow.add("spreadsheet:XSLCell", XML=Raw("File", "site.xml"), XSL=Raw("File", "site.xsl"))

    assert "<b>Oban</b>" in vt.run(flow.save(project)).value


def test_an_old_excel_file_is_read(project, flow):
    project.write("sheet.xls", biff(["site", "height"], ["Oban", 1.5]))
    file = Raw("File", "sheet.xls")
    read = flow.add("tabledata:read|ExcelSpreadsheet", file=file, header_present=True)

    check(project, flow, (read["value"], table("site height", ["Oban", 1.5])))


def test_the_control_flow_modules(project, flow):
    def add(name, **inputs):
        return flow.add(f"edu.utah.sci.vistrails.control_flow:{name}", **inputs)["Result"]

    def times(**inputs):
        return flow.add("pythoncalc:PythonCalc", op="*", **inputs)["self"]

    odd = flow.script("odd = n % 2 == 1", {"n": "Integer"}, {"odd": "Boolean"})["self"]
    never = flow.add("Integer", value=flow.script("fail('ran')", outs={"n": "Integer"})["n"])
    taken = flow.add("Integer", value=7)
    both = ["value1", "value2"]
    pairs = add("Cross", List_1=[2, 3], List_2=[10])
    branches = {"TruePort": never["self"], "FalsePort": taken["self"]}
    numbers = {"InputList": [1, 2, 3], "InputPort": ["n"]}
    check(
        project,
        flow,
        (add("If", Condition=False, FalseOutputPorts=["value"], **branches), 7),
        (taken["value"], 7),
        (add("Map", FunctionPort=times(), InputList=pairs, InputPort=both), [20, 30]),
        (add("Filter", FunctionPort=odd, OutputPort="odd", **numbers), [1, 3]),
        (add("For", FunctionPort=times(value2=2), InputPort="value1", HigherBound=3), [0, 2, 4]),
        (add("Sum", InputList=[1, 2]), 3),
        (add("Or", InputList=[False, True]), True),
        (add("Dot", List1=[1, 2], List2=[3, 4]), 11),
        (add("Cross", List1=[1, 0, 0], List2=[0, 1, 0]), [0, 0, 1]),
        (add("ElementwiseProduct", List1=[1, 2], List2=[3, 4]), [3, 8]),
        (add("CartesianProduct", List1=[(1, 2)], List2=[3]), [[1, 2, 3]]),
    )


def test_modules_execute_in_the_order_asked_for(project, flow):
    late, early = (flow.add("StandardOutput", value=word)["self"] for word in ("late", "early"))
    flow.add("control_flow:ExecuteInOrder", module2=late, module1=early)

    assert vt.run(flow.save(project)).stdout == "early\nlate\n"


def test_a_streaming_script_emits_an_item_for_each_that_it_takes(project, flow):
    numbers = flow.script("self.set_streaming_output('n', xrange(4), 4)", outs={"n": "Integer*"})
    source = """
        # pragma: streaming
        def running(module):
            total = 0
            while 1:
                total += module.get_input('n')
                module.set_output('total', total)
                yield
        self.set_streaming(running)
    """
    totals = flow.script(source, {"n": "Integer*"}, {"total": "Integer*"}, n=numbers["n"])
    both = flow.add("pythoncalc:PythonCalc", op="-", value1=totals["total"], value2=numbers["n"])

    check(project, flow, (both["value"], [0, 0, 1, 3]))


def test_pictures_come_in_the_order_of_their_cells_and_keep_their_places(project, flow):
    sheet = flow.add("spreadsheet:SheetReference", SheetName="Other")["self"]
    places = {
        4: {"Row": 1, "Column": 1, "SheetReference": sheet},
        3: {"Row": 2, "Column": 1, "ColumnSpan": 2},
        2: None,
        1: {"ColumnRowAddress": "A1"},
    }
    for width, place in places.items():
        Image.new("RGB", (width, 1)).save(project / f"{width}.bmp")
        cell = flow.add("spreadsheet:ImageViewerCell", File=Raw("File", f"{width}.bmp"))
        if place:
            flow.feed(cell, "Location", flow.add("spreadsheet:CellLocation", **place)["self"])
    path = flow.save(project, "cells.xml")
    project.write("page.md", '<vistrail filename="cells.xml"/>\n')

    images = vt.run(path).images
    project.vt("build", "page.md", "-o", "out.md")

    assert [Image.open(io.BytesIO(path.read_bytes())).width for path in images] == [1, 2, 3, 4]
    stored = next(project.root.glob("vistrails-results/*/results.jsonl")).read_text()
    places = [json.loads(cell) for cell in re.findall(r'"cell":({.*?})', stored)]
    assert places[1:] == [
        {"row": 2, "column": 1, "columns": 2},
        {"row": 1, "column": 1, "sheet": "Other"},
    ]


@pytest.mark.parametrize(
    "content",
    [
        b"site,height\nOban,1.5\n\xc3\x89ire,2\n",
        b"\xef\xbb\xbfsite; height\r\nOban; 1.5\r\n\xc3\x89ire; 2\r\n\r\n",
        b'"site"\t"height"\r"Oban"\t1.5\r\xc3\x89ire\t2',
    ],
)
def test_a_csv_file_is_read_however_it_was_saved(project, flow, content):
    project.write("t.csv", content)
    read = flow.add("tabledata:read|csv|CSVFile", file=Raw("File", "t.csv"))["self"]
    column = flow.add("tabledata:ExtractColumn", table=read, column_name="height", numeric=True)
    flow.add("tabledata:TableOutput", value=read)

    check(project, flow, (column["value"], [1.5, 2]))
    shown = vt.run(project / "flow.xml").value
    assert shown == table("site height", ["Oban", "1.5"], ["Éire", "2"])


def test_the_table_modules(project, flow):
    def add(name, **inputs):
        return flow.add(f"tabledata:{name}", **inputs)

    project.write("t.json", json.dumps({"A": {"n": 1}, "c": {"n": 2}}))
    built = add("BuildTable", ins={"k": "List", "v": "List"}, k=list("aba"), v=[1, 2, 3])["value"]
    other = add("read|JSONObject", file=Raw("File", "t.json"))["value"]
    keys = {"left_column_name": "k", "right_column_idx": 0}
    test = [Raw("String", "v"), Raw("String", ">"), Raw("Float", "2")]
    total = {"op": "sum", "column_name": "v", "group_by_index": 0}
    excel = add("write|WriteExcelSpreadsheet", table=other)["file"]
    array = add("write|WriteNumPy", array=[1, 2], datatype="int16")["file"]
    dates = add("convert|dates|StringsToDates", strings=["2 May 2013 9:25"], timezone="-0500")
    check(
        project,
        flow,
        (
            add("JoinTables", left_table=built, right_table=other, **keys)["value"],
            table("k v key n", ["a", 1, "A", 1], ["a", 3, "A", 1]),
        ),
        (add("SelectFromTable", table=built, float_expr=test)["value"], table("k v", ["a", 3])),
        (add("AggregateColumn", table=built, **total)["value"], table("k v", ["a", 4], ["b", 2])),
        (add("ProjectTable", table=other, column_indexes=[1, 1])["column_names"], ["n", "n_1"]),
        (add("write|WriteCSV", table=other)["file"], "key;n\nA;1\nc;2\n"),
        (add("read|ExcelSpreadsheet", file=excel)["column_count"], 2),
        (add("read|NumPyArray", file=array, datatype="int16")["value"], [1, 2]),
        (dates["dates[0]"], "2013-05-02T09:25:00-05:00"),
    )
