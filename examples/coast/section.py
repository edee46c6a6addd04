"""A west-to-east section through the region, as a dataflow workflow."""

import matplotlib.pyplot as plt
import pandas as pd

import vt_publish as vt


@vt.module
def load(path: str) -> pd.DataFrame:
    return pd.read_csv(path, comment="#", index_col="latitude").rename(columns=float)


@vt.module
def cut(grid: pd.DataFrame, latitude: float) -> pd.Series:
    """The heights along the nearest row of the grid."""
    return grid.iloc[abs(grid.index - latitude).argmin()]


@vt.module
def smooth(heights: pd.Series, cells: int) -> pd.Series:
    return heights.rolling(cells, center=True, min_periods=1).mean()


@vt.module
def summit(heights: pd.Series) -> float:
    return heights.max()


@vt.module
def plot(heights: pd.Series, colour: str):
    figure, axes = plt.subplots(figsize=(3.6, 2.2), layout="constrained")
    axes.fill_between(heights.index, -500, 0, color="lightblue", linewidth=0)
    axes.fill_between(heights.index, -500, heights, color=colour, linewidth=0)
    axes.set(xlabel="Longitude (°E)", ylabel="Height (m)", ylim=(-500, 1500))
    return figure


@vt.workflow
def section(latitude: float = 49.2):
    heights = smooth(cut(load("elevation.csv"), latitude), cells=5)
    return {"figure": plot(heights, colour="olivedrab"), "highest": summit(heights)}
