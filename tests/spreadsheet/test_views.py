"""VTK views in the spreadsheet: turning them, saving the camera, and their own cell locations."""

import io
import json

import pytest
from PIL import Image, ImageChops, ImageStat
from playwright.sync_api import expect

from legacy.building import Flow
from spreadsheet.helpers import add_from, addresses, cell, click, drag, fill, picture, settle
from support import shared

pytest.importorskip("vtkmodules")


def published(project, server, name):
    """A real vistrail, with the data that it would download."""
    files = shared("vistrails") / "files"
    mirrors = json.loads((files / "data" / "urls.json").read_text())
    lines = [f'"{url}" = "data/{file}"' for url, file in mirrors.items()]
    project.write("vt-publish.toml", "\n".join(["[mirrors]", *lines]))
    for file in (name, *(f"data/{file}" for file in mirrors.values())):
        project.write(file, (files / file).read_bytes())
    wfid = server.serve(project).json("add", name, "--with-data", "--server", server.url)["wfid"]
    settings = server.store / f"workflows/{wfid}/vt-publish.toml"
    assert f"id={name.removesuffix('.vt')}." in settings.read_text()  # Or it would download.
    return wfid


def opened(content):
    return Image.open(io.BytesIO(content))


def eye(content):
    camera = json.loads(opened(content).info["camera"])
    return [a - b for a, b in zip(camera["position"], camera["focal_point"], strict=True)]


def difference(one, other):
    between = ImageChops.difference(*(opened(item).convert("L") for item in (one, other)))
    return ImageStat.Stat(between).mean[0]


def save_as(page, tag):
    click(page, "Save as version")
    fill(page, "Tag", tag)
    click(page, "Save")
    settle(page)


def test_a_view_is_turned_by_dragging_and_saved_with_its_camera(page, server, project):
    wfid = published(project, server, "spx.vt")
    add_from(page, f"/workflows/{wfid}?tag=contour")
    before = picture(page, "A1")
    distance = eye(before)[2]

    drag(page, "A1", 0.45, 0)
    expect(cell(page, "A1")).to_contain_text("turned")
    settle(page)
    assert eye(picture(page, "A1")) == pytest.approx([-distance, 0, 0], abs=0.02 * distance)

    cell(page, "A1").press("s")
    cell(page, "A1").press("Space")
    settle(page)
    turned = picture(page, "A1")
    assert eye(turned)[1] > 0 and difference(before, turned) > 1
    save_as(page, "from the side")
    expect(cell(page, "A1")).not_to_contain_text("turned")
    run = server.http.run(wfid, tag="from the side")
    assert difference(server.http.get(run["images"][0]["png"]).content, turned) < 0.01
    saved = server.http.get(f"/api/workflows/{wfid}/versions/from the side").json()["pipeline"]
    assert "vtkCamera" in [module["name"] for module in saved["modules"]]


def test_cells_go_where_the_vistrail_says_and_each_has_its_own_camera(page, server, project):
    flow = Flow()
    cone = flow.add("vtk:vtkConeSource", SetResolution=8)
    mapper = flow.add("vtk:vtkPolyDataMapper", SetInputConnection=cone["GetOutputPort0"])
    actor = flow.add("vtk:vtkActor", SetMapper=mapper["self"])
    renderer = flow.add("vtk:vtkRenderer", AddActor=actor["self"])["self"]
    other = flow.add("spreadsheet:SheetReference", SheetName="Cones")["value"]
    for place in (
        {"Row": 1, "Column": 2, "ColumnSpan": 2, "RowSpan": 2},
        {"ColumnRowAddress": "A3"},
        {"Row": 2, "Column": 1, "SheetReference": other},
    ):
        location = flow.add("spreadsheet:CellLocation", **place)
        flow.add("vtk:VTKCell", AddRenderer=renderer, Location=location["value"])
    wfid = server.upload("cones.xml", flow.save(project, "cones.xml").read_bytes())

    add_from(page, f"/workflows/{wfid}")

    assert addresses(page) == ["B1", "A3"]
    large, small = (cell(page, at).bounding_box() for at in ("B1", "A3"))
    assert large["width"] > 2 * small["width"] and large["height"] > 2 * small["height"]
    before = picture(page, "B1")
    cell(page, "A3").press("d")
    settle(page)
    turned = picture(page, "A3")
    assert picture(page, "B1") == before and eye(turned)[0] < 0

    cell(page, "A3").press("Enter")
    fill(page, f"vtkConeSource {cone.id}.SetResolution", "3")
    click(page, "Apply")
    settle(page)
    coarse = picture(page, "A3")
    assert difference(coarse, turned) > 0.1
    save_as(page, "coarse")
    assert difference(picture(page, "A3"), coarse) < 0.01
    page.get_by_role("link", name="Cones").click()
    expect(cell(page, "A2")).to_be_visible()
