"""The plots of an evaluation, as SVG."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from oddwire.evaluation.metrics import Evaluation

BLUE, RED, GREY = "#1f5f9e", "#c2402a", "#8a8f98"
STYLE: Any = {"svg.hashsalt": "oddwire", "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
PERCENT = FuncFormatter(lambda value, _: f"{100 * value:g}%")


class Plot(NamedTuple):
    title: str
    caption: str
    svg: bytes


@contextmanager
def _axes(file: io.BytesIO, across: str, up: str) -> Iterator[Axes]:
    with matplotlib.rc_context(STYLE):
        figure = Figure((3.6, 3.2), layout="constrained")
        yield (axes := figure.add_subplot(xlabel=across, ylabel=up))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set(major_formatter=PERCENT, minor_formatter=NullFormatter())
        axes.grid(alpha=0.25)
        figure.savefig(file, format="svg", metadata={"Date": None})


def plots(result: Evaluation) -> Iterator[Plot]:
    curves, observed, nominal = result.curves, result.observed_false_alarm_rate, result.nominal_false_alarm_rate
    if observed is not None:
        with _axes(file := io.BytesIO(), "Nominal rate", "Observed false alarms") as axes:
            seen, least = curves.filter(pl.col("false_alarm_rate") > 0), min(curves["threshold"][0], nominal)
            axes.loglog([least, 1], [least, 1], color=GREY, linestyle="--", linewidth=1)
            axes.step(seen["threshold"], seen["false_alarm_rate"], where="post", color=BLUE)
            axes.plot([nominal], [observed or float("nan")], "o", color=RED)
        caption = "Above the dashed line, these normal rows differ from those that calibrated the model."
        yield Plot("Nominal and observed false alarms", caption, file.getvalue())
    if observed is None or result.recall is None:
        return
    with _axes(file := io.BytesIO(), "False alarms", "Recall") as axes:
        axes.plot([0, *curves["false_alarm_rate"]], [0, *curves["recall"]], color=BLUE)
        axes.plot([observed], [result.recall], "o", color=RED)
    yield Plot("ROC curve", "The dot is the rate in use.", file.getvalue())
    with _axes(file := io.BytesIO(), "Recall", "Precision") as axes:
        axes.step([0, *curves["recall"]], [curves["precision"][0], *curves["precision"]], where="pre", color=BLUE)
        axes.plot([result.recall], [result.precision or float("nan")], "o", color=RED)
        axes.set_ylim(0, 1.03)
    yield Plot("Precision and recall", "Precision holds only for this table's share of attacks.", file.getvalue())
