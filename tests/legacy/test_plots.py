"""The matplotlib package draws what the old one drew."""

import urllib.parse

import pytest
from PIL import Image

import vt_publish as vt
from legacy.building import Flow, Raw, one_project

RED = Raw("Color", "1.0,0.0,0.0")
X, Y = [1, 2, 3, 4], [2, 5, 3, 4]
WAVE = [(n * n) % 17 - 8 for n in range(300)]
GRID = [[1, 2, 3, 4], [2, 5, 3, 1], [4, 3, 8, 2], [1, 1, 2, 6]]
XY, SIGNALS = {"x": X, "y": Y}, {"x": WAVE, "y": WAVE[::-1], "NFFT": 64, "noverlap": 8}
FIELD = {"U": GRID, "V": GRID[::-1]}


def pair(*numbers):
    return [Raw("Float", str(number)) for number in numbers]


# Each plot's inputs, then a port for properties with the artist that they are for.
PLOTS = {
    "Acorr": ({"x": WAVE, "maxlags": 5}, "lineCollection", "LineCollection"),
    "Annotate": ({"s": "peak", "xy": pair(0.5, 0.5)}, "annotation", "Annotation"),
    "Arrow": ({"x": 0.1, "y": 0.1, "dx": 0.5, "dy": 0.5}, "arrow", "FancyArrow"),
    "Axhline": ({"y": 0.5, "hold": "True"}, "line", "Line2D"),
    "Axhspan": ({"ymin": 0.2, "ymax": 0.4}, "patch", "Polygon"),
    "Axvline": ({"x": 0.5}, "line", "Line2D"),
    "Axvspan": ({"xmin": 0.2, "xmax": 0.4}, "patch", "Polygon"),
    "Bar": ({"height": Y, "widthSequence": [0.5] * 4, "width": 9.0}, "rectangle", "Rectangle"),
    "Barbs": (FIELD, "polyCollection", "PolyCollection"),
    "Barh": ({"bottom": X, "width": Y, "left": 1.0}, "rectangle", "Rectangle"),
    "Boxplot": ({"x": WAVE, "patch_artist": True, "vert": False}, "boxPatch", "PathPatch"),
    "BrokenBarh": (
        {"xranges": [(1, 2), (5, 1)], "yrange": pair(1, 2)},
        "brokenBarHCollection",
        "BrokenBarHCollection",
    ),
    "Clabel": ({}, "text", "Text"),
    "Cohere": (SIGNALS, "line", "Line2D"),
    "Contour": ({"Z": GRID, "V": [2, 4], "N": 9}, "lineCollection", "LineCollection"),
    "Contourf": ({"X": X, "Y": X, "Z": GRID, "N": 4}, "polyCollection", "PolyCollection"),
    "Csd": (SIGNALS, "line", "Line2D"),
    "Errorbar": ({**XY, "yerrScalar": 0.5, "fmt": "o"}, "barline", "LineCollection"),
    "Fill": (XY, "polygon", "Polygon"),
    "FillBetween": ({"x": X, "y1": Y, "y2Sequence": X}, "polyCollection", "PolyCollection"),
    "FillBetweenx": ({"y": X, "x1": Y, "x2": 1.0}, "polyCollection", "PolyCollection"),
    "Hexbin": ({**XY, "gridsize": 3}, "polyCollection", "PolyCollection"),
    "Hist": ({"x": WAVE, "normed": True, "range": "(-9, 9)"}, "rectangle", "Rectangle"),
    "Hist2d": ({**XY, "normed": True, "bins": 3}, None, None),
    "Hlines": ({"y": X, "xminScalar": 0.0, "xmaxSequence": Y}, "line", "LineCollection"),
    "Imshow": ({"X": GRID, "cmap": "hot", "extent": "[0, 1, 0, 2]"}, None, None),
    "Legend": ({"loc": "lower left", "title": "2015"}, None, None),
    "LinePlot": ({"y": Y, "marker": "triangle_up marker"}, "line", "Line2D"),
    "Loglog": ({**XY, "basex": 2.0, "basey": 10.0}, "line", "Line2D"),
    "Pcolor": ({"X": X, "Y": X, "Z": GRID}, "polyCollection", "PolyCollection"),
    "Pcolormesh": ({"Z": GRID, "shading": "flat"}, None, None),
    "Pie": ({"x": X, "labels": list("abcd"), "autopct": "%.0f%%"}, "autotext", "Text"),
    "PlotDate": ({"x": [735000, 735400, 735800, 736200], "y": Y, "fmt": "-"}, "line", "Line2D"),
    "Polar": ({"theta": X, "r": Y}, "line", "Line2D"),
    "Psd": ({"x": WAVE, "NFFT": 64, "Fs": 2.0}, "line", "Line2D"),
    "Quiver": (FIELD, "polyCollection", "PolyCollection"),
    "Quiverkey": ({"X": 0.5, "Y": 1.03, "U": 5.0, "label": "5 m/s"}, None, None),
    "Scatter": ({**XY, "s": "80", "cSequence": X}, "pathCollection", "PathCollection"),
    "Semilogx": ({**XY, "basex": 2.0, "nonposx": "clip"}, "line", "Line2D"),
    "Semilogy": ({**XY, "basey": 2.0}, "line", "Line2D"),
    "Specgram": ({"x": WAVE, "NFFT": 64, "noverlap": 8}, None, None),
    "Spy": ({"Z": [[1, 0], [0, 1]], "markersize": 20.0}, "marks", "Line2D"),
    "Stackplot": ({"x": X, "y": GRID}, None, None),
    "Stem": (XY, "stemline", "Line2D"),
    "Step": ({**XY, "where": "mid"}, "line", "Line2D"),
    "Streamplot": ({"x": X, "y": X, "u": GRID, "v": GRID[::-1], "density": 0.3}, None, None),
    "Tricontour": ({**XY, "Z": X}, None, None),
    "Tricontourf": ({**XY, "Z": X}, None, None),
    "Tripcolor": ({**XY, "C": X}, None, None),
    "Triplot": (XY, None, None),
    "Vlines": ({"x": X, "ymin": 0.0, "ymax": 2.0}, "line", "LineCollection"),
    "Xcorr": ({"x": WAVE, "y": WAVE[::-1]}, "xaxis", "Line2D"),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    yield from one_project(tmp_path_factory)


def mpl(flow, name, /, **inputs):
    return flow.add(f"matplotlib:Mpl{name}", **inputs)


def shown(flow, *steps, **inputs):
    figure = mpl(flow, "Figure", addPlot=tuple(step["value"] for step in steps), **inputs)
    mpl(flow, "FigureOutput", value=figure["figure"])
    return figure


def source(flow, code):
    return mpl(flow, "Source", source=urllib.parse.quote(code))


def colours(path):
    with Image.open(path) as picture:
        return {colour: count for count, colour in picture.convert("RGB").getcolors(1 << 24)}


def reddish(path):
    return sum(n for (r, g, b), n in colours(path).items() if r > g + 60 and g == b)


def test_every_plot_module_draws_and_takes_its_properties(project):
    flow = Flow()
    shown(flow, source(flow, "gca()"))
    for name, (inputs, part, artist) in PLOTS.items():
        before = {
            "Clabel": lambda: mpl(flow, "Contour", Z=GRID, colors="k"),
            "Legend": lambda: source(flow, "plot([0, 1], label='line')"),
            "Quiverkey": lambda: mpl(flow, "Quiver", **FIELD),
        }
        steps = [before[name]()] if name in before else []
        more = {"cs": steps[0]["contourSet"]} if name == "Clabel" else {}
        if part:
            more[f"{part}Properties"] = mpl(flow, f"{artist}Properties", color=RED)["value"]
        shown(flow, *steps, mpl(flow, name, **inputs, **more))

    empty, *images = vt.run(flow.save(project, "all.xml"), dpi=50).images

    assert len({image.read_bytes() for image in (empty, *images)}) == len(PLOTS) + 1
    drawn = dict(zip(PLOTS, images, strict=True))
    assert [name for name in PLOTS if PLOTS[name][1] and not reddish(drawn[name])] == []


def test_properties_reach_the_axes_and_their_parts_whatever_their_order(project):
    flow = Flow()
    title = mpl(flow, "TextProperties", color=RED, fontsize="20")
    tick = mpl(flow, "XTickProperties", gridOn=True)
    axes = mpl(
        flow,
        "AxesProperties",
        titleProperties=title["value"],
        xaxisProperties=mpl(flow, "XAxisProperties", majorTickProperties=tick["value"])["value"],
        xlim=pair(0, 2),
        xticklabelsSequence=["a", "b"],
        xticks=[1, 9],
        title="1999",
        axis_bgcolor=RED,
    )
    line = mpl(flow, "Line2DProperties", linestyle="dash_dot", marker="caretup", zorder="3")
    plot = mpl(flow, "LinePlot", y=Y, lineProperties=line["value"])
    figure = shown(flow, plot, axesProperties=axes["value"])
    code = """
        a, = figure.axes
        print a.get_xlim() == (0, 2), [t.get_text() for t in a.get_xticklabels()], a.get_title()
        grid = a.xaxis.majorTicks[0].gridline
        print a.title.get_size(), a.get_facecolor()[:3], grid.get_visible()
        print a.lines[0].get_linestyle(), a.lines[0].get_marker(), a.lines[0].zorder + 1
    """
    flow.script(code, ins={"figure": "Variant"}, figure=figure["self"])

    assert vt.run(flow.save(project, "axes.xml")).stdout.splitlines() == [
        "True ['a', 'b'] 1999",
        "20.0 (1.0, 0.0, 0.0) True",
        "-. 6 4",
    ]


def test_the_first_packages_modules_draw_as_their_successors_do(project):
    old, new = Flow(), Flow()
    plot = mpl(old, "Histogram", columnData=WAVE, bins=5, title="Waves", facecolor=RED)
    figure = mpl(old, "Figure", Script=plot["source"])
    mpl(old, "FigureCell", FigureManager=figure["FigureManager"])
    bars = mpl(new, "RectangleProperties", facecolor=RED)
    plot = mpl(new, "Hist", x=WAVE, bins=5, rectangleProperties=bars["value"])
    shown(new, plot, axesProperties=mpl(new, "AxesProperties", title="Waves")["value"])

    (first,), (second,) = (vt.run(flow.save(project, "bars.xml")).images for flow in (old, new))

    assert reddish(first) and colours(first) == colours(second)


def test_a_style_that_a_source_sets_holds_for_its_own_figure_only_in_both_formats(project):
    flow = Flow()
    shown(flow, source(flow, "rc('savefig', facecolor='r')\nplot([max(1, 0), 3])\nshow()"))
    shown(flow, source(flow, "plot([1, 3])"))
    path = flow.save(project, "style.xml")

    assert [bool(reddish(image)) for image in vt.run(path).images] == [True, False]
    as_pdf = vt.run(path, format="pdf")
    assert [image.read_bytes()[:4] for image in as_pdf.images] == [b"%PDF"] * 2
    assert not as_pdf.executed


def test_the_projects_matplotlibrc_beats_the_old_look(project):
    flow = Flow()
    shown(flow, mpl(flow, "LinePlot", y=Y))
    path = flow.save(project, "styled/line.xml")
    assert not reddish(*vt.run(path).images)

    project.write("styled/matplotlibrc", "axes.facecolor: red")

    assert reddish(*vt.run(path).images)


def test_data_that_cannot_be_drawn_is_blamed_on_its_plot(project):
    flow = Flow()
    shown(flow, mpl(flow, "LinePlot", x=[1, 2], y=Y))

    with pytest.raises(vt.VtError, match=r"MplLinePlot \(module 1\).*same first dimension"):
        vt.run(flow.save(project, "bad.xml"))


@pytest.mark.parametrize("name", ["Scatter", "Line2DProperties"])
def test_a_port_that_a_module_never_had_is_refused_before_anything_runs(project, name):
    flow = Flow()
    mpl(flow, name, bins=3)

    with pytest.raises(vt.VtError, match='has no input "bins"'):
        vt.run(flow.save(project, "unknown.xml"))
