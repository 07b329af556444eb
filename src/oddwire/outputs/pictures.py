"""The picture that shows a finding: its own, or else its ports, hosts or flows over time."""

from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import MINUTELY, SECONDLY, AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator

from oddwire.errors import printable
from oddwire.outputs.plotting import BLUE, Plot, drawing
from oddwire.records.activity import PORT
from oddwire.records.incidents import Finding, Picture

INCHES = (4.4, 2.2)
TIME = "Time (UTC)"
SEVERAL = 5
GRID = (70, 30)  # of the points in one cell, one is drawn
MOST_BARS, MOST_NAMES, LONGEST_NAME = 150, 10, 24
SHORTEST_SPAN = timedelta(seconds=2)
NUMBER = FuncFormatter(lambda value, _: f"{value:,.10g}")
X, Y = pl.col("x"), pl.col("y")


def plot_of(finding: Finding) -> Plot:
    picture = finding.picture if _shows_something(finding.picture) else _of_spread(finding.activity)
    return drawn(picture) if picture else _flows_over_time(finding.activity)


def drawn(picture: Picture, inches: tuple[float, float] = INCHES) -> Plot:
    points = pl.DataFrame({"x": picture.x, "y": picture.y}, strict=False).cast({"y": pl.Float64})
    points = points.filter(X.is_not_null(), Y.is_finite())
    plot, across = Plot(_label(picture.y_label)), _label(picture.x_label)
    if points["x"].dtype.is_temporal() and len(points):
        points, across = _timed(points)
    has_names = points["x"].dtype == pl.String
    with drawing(plot, "" if has_names else across, "", inches) as axes:
        if has_names:
            _named_bars(axes, points.head(MOST_NAMES))
        elif len(points):
            (_bars if picture.bars else _dots)(axes, points)
            _scale(axes, timed=points["x"].dtype.is_temporal())
    return plot


def _timed(points: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """A clock's labels are too coarse for what is over in a moment."""
    first, last = points.select(first=X.min(), last=X.max()).row(0)
    if last - first >= SHORTEST_SPAN:
        return points, TIME
    return points.with_columns((X - first).dt.total_microseconds() / 1000), f"Milliseconds after {first:%H:%M:%S} UTC"


def _shows_something(picture: Picture | None) -> bool:
    return picture is not None and (len(picture.x) > 1 or any(isinstance(name, str) for name in picture.x))


def _label(text: str) -> str:
    return printable(text[:1].upper() + text[1:])


def _of_spread(activity: pl.DataFrame) -> Picture | None:
    """Show whichever of ports, targets and sources there are most of, if there are several."""
    ports = activity.select("first_seen", port=PORT).drop_nulls()
    spread = {"port": ports["port"].n_unique(), **{end: activity[end].n_unique() for end in ("target", "source")}}
    widest = max(spread, key=spread.__getitem__)
    if spread[widest] < SEVERAL:
        return None
    if widest == "port":
        return _picture("Ports over time", ports["first_seen"], ports["port"])
    times = activity.group_by(widest).agg(pl.min("first_seen"))["first_seen"].sort()
    return _picture(f"{widest}s so far", times, range(1, len(times) + 1))


def _picture(label: str, times: Any, values: Any) -> Picture:
    return Picture(TIME, label, times, values)


def _flows_over_time(activity: pl.DataFrame) -> Plot:
    """Activity is counted by the hour, so each hour is one block, from its first flow to its last."""
    hours = activity.group_by("window").agg(x=pl.min("first_seen"), end=pl.max("last_seen"), y=pl.sum("flows"))
    hours = hours.group_by(cell=_cell(X, MOST_BARS)).agg(X.min(), pl.max("end"), Y.max()).sort(X)
    first, last = hours.select(X.min(), pl.max("end")).row(0)
    margin = max((last - first) / (2 if len(hours) == 1 else 20), SHORTEST_SPAN)
    with drawing(plot := Plot("Flows in each hour, from first to last"), TIME, "", INCHES) as axes:
        starts, ends = hours["x"].to_numpy(), hours["end"].to_numpy()
        axes.bar(starts, hours["y"], ends - starts, align="edge", color=(BLUE, 0.3), edgecolor=BLUE)
        axes.set(xlim=(first - margin, last + margin), ylim=(0, 1.25 * hours["y"].to_numpy().max() + 0.1))
        _scale(axes, timed=True)
    return plot


def _cell(values: pl.Expr, cells: int) -> pl.Expr:
    number = values.to_physical().cast(pl.Float64)
    return ((number - number.min()) / (number.max() - number.min()) * cells).fill_nan(0).floor()


def _is_wide(values: pl.Series) -> bool:
    """Whether a linear scale would press most of the points against zero."""
    return bool(values.to_frame("y").select((Y.min() > 0) & (Y.max() > 10 * Y.median()) & (Y.max() > 100)).item())


def _dots(axes: Axes, points: pl.DataFrame) -> None:
    if is_wide := _is_wide(points["y"]):
        axes.set_yscale("log")
    else:
        axes.axhline(0, linewidth=0)  # only from zero does a steady value look steady
    cell = pl.struct(_cell(X, GRID[0]), _cell(Y.log() if is_wide else Y, GRID[1]))
    shown = points.sort(X, Y).filter(cell.is_first_distinct())
    # Strokes of no length in one path take a quarter of the bytes that markers do.
    x, y = (np.repeat(shown[name].to_numpy(), 3) for name in "xy")
    y[2::3] = np.nan
    axes.plot(x, y, color=BLUE, linewidth=2.5 if len(shown) > MOST_BARS else 4, solid_capstyle="round", snap=False)


def _bars(axes: Axes, points: pl.DataFrame) -> None:
    shown = points.group_by(cell=_cell(X, MOST_BARS)).agg(X.min(), Y.max()).sort(X)
    x = shown["x"].to_numpy()
    axes.bar(x, shown["y"], 0.8 * min(np.diff(x), default=0), color=BLUE, edgecolor=BLUE, linewidth=0.5)
    axes.margins(x=max(0.05, 1 / len(x)))
    axes.grid(visible=False, axis="x")


def _named_bars(axes: Axes, points: pl.DataFrame) -> None:
    names = [
        name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…" for name in map(printable, points["x"])
    ]
    axes.barh(range(len(names)), points["y"], 0.7, color=BLUE, tick_label=names)
    axes.set_ylim(max(len(names), SEVERAL) - 0.5, -0.5)
    axes.xaxis.set(major_formatter=NUMBER, major_locator=MaxNLocator(4, integer=True, min_n_ticks=1))
    axes.grid(visible=False, axis="y")


def _scale(axes: Axes, *, timed: bool) -> None:
    axes.yaxis.set_major_formatter(NUMBER)
    if axes.get_yscale() == "linear":
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    else:
        axes.minorticks_off()
    if not timed:
        axes.xaxis.set(major_formatter=NUMBER, major_locator=MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        return
    ticks = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
    ticks.intervald |= dict.fromkeys((SECONDLY, MINUTELY), (1, 2, 5, 10, 15, 30))
    formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
    zeros = ["%Y", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
    labels = ConciseDateFormatter(ticks, formats=formats, zero_formats=zeros, show_offset=False)  # type: ignore[no-untyped-call]
    axes.xaxis.set(major_locator=ticks, major_formatter=labels)
