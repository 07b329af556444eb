"""The picture that shows a finding: its own, or else its ports, hosts or flows over time."""

from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator

from oddwire.errors import printable
from oddwire.outputs.plotting import BLUE, Plot, drawing
from oddwire.records.incidents import Finding, Picture
from oddwire.records.protocols import SCTP, TCP, UDP

INCHES = (4.4, 2.3)
TIME = "Time (UTC)"
SEVERAL = 5
GRID = (70, 30)  # of the points in one cell, one is drawn
MOST_BARS, MOST_NAMES, LONGEST_NAME = 150, 10, 24
SHORTEST_SPAN = timedelta(seconds=2)
NUMBER = FuncFormatter(lambda value, _: f"{value:,.10g}")
X, Y = pl.col("x"), pl.col("y")


def plot_of(finding: Finding) -> Plot:
    picture = finding.picture if finding.picture and len(finding.picture.x) else _of_activity(finding.activity)
    points = pl.DataFrame({"x": picture.x, "y": picture.y}, strict=False).cast({"y": pl.Float64})
    points = points.filter(X.is_not_null(), Y.is_finite())
    across, up = printable(picture.x_label), printable(picture.y_label)
    plot = Plot(f"{up} by {across}")
    if points["x"].dtype == pl.String:
        with drawing(plot, up, "", INCHES) as axes:
            _named_bars(axes, points.head(MOST_NAMES))
        return plot
    with drawing(plot, across, up, INCHES) as axes:
        if len(points):
            (_bars if picture.bars else _dots)(axes, points)
            _scale(axes, points)
    return plot


def _of_activity(activity: pl.DataFrame) -> Picture:
    ports = activity.filter(pl.col("proto").is_in([TCP, UDP, SCTP])).drop_nulls("port")
    spread = {"port": ports["port"].n_unique(), **{end: activity[end].n_unique() for end in ("target", "source")}}
    widest = max(spread, key=spread.__getitem__)
    if spread[widest] < SEVERAL:
        hours = activity.group_by("window").agg(pl.sum("flows"), pl.min("first_seen")).sort("window")
        return _picture("Flows in the hour", hours["first_seen" if len(hours) == 1 else "window"], hours["flows"], True)
    if widest == "port":
        return _picture("Port", ports["first_seen"], ports["port"])
    hosts = activity.group_by(widest).agg(pl.min("first_seen")).sort("first_seen").with_row_index(offset=1)
    return _picture(f"{widest.title()}s so far", hosts["first_seen"], hosts["index"])


def _picture(label: str, times: Any, values: Any, bars: bool = False) -> Picture:
    return Picture(TIME, label, times, values, bars)


def _cell(values: pl.Expr, cells: int) -> pl.Expr:
    number = values.to_physical().cast(pl.Float64)
    return ((number - number.min()) / (number.max() - number.min()) * cells).fill_nan(0).floor()


def _is_wide(values: pl.Series) -> bool:
    """Whether a linear scale would press most of the points against zero."""
    return bool(values.to_frame("y").select((Y.min() > 0) & (Y.max() > 10 * Y.median()) & (Y.max() > 100)).item())


def _dots(axes: Axes, points: pl.DataFrame) -> None:
    if is_wide := _is_wide(points["y"]):
        axes.set_yscale("log")
    cell = pl.struct(_cell(X, GRID[0]), _cell(Y.log() if is_wide else Y, GRID[1]))
    shown = points.sort(X, Y).filter(cell.is_first_distinct())
    # Strokes of no length in one path take a quarter of the bytes that markers do.
    x, y = (np.repeat(shown[name].to_numpy(), 3) for name in "xy")
    y[2::3] = np.nan
    axes.plot(x, y, color=BLUE, linewidth=2.5 if len(shown) > MOST_BARS else 4, solid_capstyle="round", snap=False)


def _bars(axes: Axes, points: pl.DataFrame) -> None:
    shown = points.group_by(cell=_cell(X, MOST_BARS)).agg(X.min(), Y.max()).sort(X)
    x = shown["x"].to_numpy()
    if len(x) > 1:
        axes.bar(x, shown["y"], 0.8 * np.diff(x).min(), color=BLUE, edgecolor=BLUE, linewidth=0.5)
    else:
        axes.vlines(x, 0, shown["y"], color=BLUE, linewidth=14)
    axes.set_ylim(bottom=min(0, *shown["y"]))
    axes.grid(visible=False, axis="x")


def _named_bars(axes: Axes, points: pl.DataFrame) -> None:
    names = [
        name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…" for name in map(printable, points["x"])
    ]
    axes.barh(range(len(names)), points["y"], 0.7, color=BLUE, tick_label=names)
    axes.set_ylim(max(len(names), SEVERAL) - 0.5, -0.5)
    axes.xaxis.set(major_formatter=NUMBER, major_locator=MaxNLocator(4, integer=True, min_n_ticks=1))
    axes.grid(visible=False, axis="y")


def _scale(axes: Axes, points: pl.DataFrame) -> None:
    axes.yaxis.set_major_formatter(NUMBER)
    if axes.get_yscale() == "linear":
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    else:
        axes.minorticks_off()
    if not points["x"].dtype.is_temporal():
        axes.xaxis.set(major_formatter=NUMBER, major_locator=MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        return
    first, last = points.select(first=X.min(), last=X.max()).row(0)
    if last - first < SHORTEST_SPAN:
        axes.set_xlim(first - SHORTEST_SPAN, last + SHORTEST_SPAN)
    ticks = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
    formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
    zeros = ["%Y", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
    labels = ConciseDateFormatter(ticks, formats=formats, zero_formats=zeros, show_offset=False)  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=ticks, major_formatter=labels)
