"""The plots of an evaluation."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter

from oddwire.evaluation.metrics import Evaluation
from oddwire.outputs.plotting import BLUE, GREY, RED, Plot, drawing

PERCENT = FuncFormatter(lambda value, _: f"{100 * value:g}%")


@contextmanager
def _axes(plot: Plot, across: str, up: str) -> Iterator[Axes]:
    with drawing(plot, across, up, (3.6, 3.2)) as axes:
        yield axes
        for axis in (axes.xaxis, axes.yaxis):
            axis.set(major_formatter=PERCENT, minor_formatter=NullFormatter())


def plots(result: Evaluation) -> Iterator[Plot]:
    curves, observed, nominal = result.curves, result.observed_false_alarm_rate, result.nominal_false_alarm_rate
    if observed is not None:
        caption = "Above the dashed line, these normal rows differ from those that calibrated the model."
        plot = Plot("Nominal and observed false alarms", caption)
        with _axes(plot, "Nominal rate", "Observed false alarms") as axes:
            seen, least = curves.filter(pl.col("false_alarm_rate") > 0), min(curves["threshold"][0], nominal)
            axes.loglog([least, 1], [least, 1], color=GREY, linestyle="--", linewidth=1)
            axes.step(seen["threshold"], seen["false_alarm_rate"], where="post", color=BLUE)
            axes.plot([nominal], [observed or float("nan")], "o", color=RED)
        yield plot
    if observed is None or result.recall is None:
        return
    with _axes(plot := Plot("ROC curve", "The dot is the rate in use."), "False alarms", "Recall") as axes:
        axes.plot([0, *curves["false_alarm_rate"]], [0, *curves["recall"]], color=BLUE)
        axes.plot([observed], [result.recall], "o", color=RED)
    yield plot
    plot = Plot("Precision and recall", "Precision holds only for this table's share of attacks.")
    with _axes(plot, "Recall", "Precision") as axes:
        axes.step([0, *curves["recall"]], [curves["precision"][0], *curves["precision"]], where="pre", color=BLUE)
        axes.plot([result.recall], [result.precision or float("nan")], "o", color=RED)
        axes.set_ylim(0, 1.03)
    yield plot
