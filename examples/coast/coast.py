"""Land and sea floor around southern Vancouver Island: a map, and the area at each height."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap, TwoSlopeNorm

sea_level = 0  # Metres above today's. Try -120, as at the height of the last ice age.

grid = pd.read_csv("elevation.csv", comment="#", index_col="latitude")
lat, lon = grid.index.to_numpy(), grid.columns.to_numpy(dtype=float)
height = grid.to_numpy() - sea_level

km_per_degree = 111.2
area = np.outer(np.gradient(lat) * np.cos(np.radians(lat)), np.gradient(lon)) * km_per_degree**2
cells = pd.DataFrame({"height": height.ravel(), "area": area.ravel()}).sort_values("height")
cells["share"] = 100 * cells["area"] / cells["area"].sum()

under_water = cells.loc[cells["height"] < 0, "share"].sum()
deepest, highest = -height.min(), height.max()

names = ["Deep water", "Shelf", "Lowland", "Upland", "Mountain"]
limits = [-np.inf, -200, 0, 200, 1000, np.inf]
by_zone = cells.groupby(pd.cut(cells["height"], limits, right=False, labels=names), observed=True)
zones = pd.DataFrame(
    {
        "Area (sq km)": by_zone["area"].sum().round().astype(int),
        "Share (%)": by_zone["share"].sum().round(1),
        "Median height (m)": by_zone["height"].median().round().astype(int),
    }
).rename_axis("Zone")

sea = plt.cm.Blues_r(np.linspace(0, 0.75, 128))
land = plt.cm.gist_earth(np.linspace(0.45, 1, 128))
colours = {"cmap": ListedColormap([*sea, *land]), "norm": TwoSlopeNorm(0, -1000, 2200)}
levels = [*range(-1000, -200, 200), *range(-200, 0, 50), *range(0, 2201, 200)]

plt.rcParams["font.size"] = 8
fig, (chart, curve) = plt.subplots(
    1, 2, figsize=(6.4, 2.55), dpi=250, width_ratios=[1.8, 1], layout="constrained"
)
relief = chart.contourf(lon, lat, height, levels, extend="both", **colours)
chart.contour(lon, lat, height, [0], colors="0.2", linewidths=0.4)
chart.set(xlabel="Longitude (°E)", ylabel="Latitude (°N)", aspect=1 / np.cos(np.radians(49)))
chart.locator_params(nbins=4)
fig.colorbar(relief, ax=chart, ticks=[-1000, -200, 0, 1000, 2000], format="{x:.0f} m", pad=0.02)

below, metres = cells["share"].cumsum()[::10], cells["height"][::10]
curve.fill_between(below, metres, where=metres < 0, color=sea[80], linewidth=0)
curve.fill_between(below, metres, where=metres >= 0, color=land[24], linewidth=0)
curve.plot(below, metres, color="0.2", linewidth=1)
curve.set(xlabel="Area below this height (%)", ylabel="Height (m)", xlim=(0, 100))
curve.spines[["top", "right"]].set_visible(False)

print(f"{under_water:.1f}% of the region is under water")
plt.show()
