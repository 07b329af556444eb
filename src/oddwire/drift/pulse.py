"""A site's pulse: a few figures for each hour and feature, over all its hosts. It does not depend on the baseline."""

from typing import NamedTuple

import numpy as np
import polars as pl

from oddwire.baseline.measures import MEASURES
from oddwire.conformal.arrays import Floats, Integers

FEATURES = ("active_hosts", *MEASURES)
HOSTS = 0
LEVEL, TOP, GIVE = FIGURES = range(3)
"""The sum of the hosts' logarithms, the largest of them, and how fast the sum grows when all amounts do."""
FEW_BYTES = 10e3
ONE_HOST = 1.25  # times the busiest host's figure, which leaves room for chance among the others


class Pulse(NamedTuple):
    hours: Integers
    """Their starts in Unix time, in order."""
    figures: Floats
    """By hour, figure and feature."""

    def since(self, hour: float) -> "Pulse":
        return Pulse._make(column[self.hours >= hour] for column in self)


def pulse_of(hours: pl.DataFrame) -> Pulse:
    """Takes a row for each active host and hour."""
    amounts = [pl.col(name) / (FEW_BYTES if name.endswith("_bytes") else 1) for name in MEASURES]
    figures = [
        *(pl.len(), *(amount.log1p().sum() for amount in amounts)),
        *(pl.lit(1), *(amount.log1p().max() for amount in amounts)),
        *(pl.len(), *((amount / (1 + amount)).sum() for amount in amounts)),
    ]
    named = (figure.cast(pl.Float32).alias(str(number)) for number, figure in enumerate(figures))
    rows = hours.lazy().group_by("window").agg(named).sort("window").collect()
    shape = (len(rows), len(FIGURES), len(FEATURES))
    return Pulse(rows["window"].dt.epoch("s").to_numpy(), rows.drop("window").to_numpy(order="c").reshape(shape))


def growth(before: Floats, after: Floats) -> Floats:
    """Estimate each feature's factor from two mean hours. It is 1 where any one host could account for the move."""
    hosts = before[LEVEL, HOSTS], after[LEVEL, HOSTS]
    give = (before[GIVE] / hosts[0] + after[GIVE] / hosts[1]) / 2
    of_each_host = np.exp((after[LEVEL] / hosts[1] - before[LEVEL] / hosts[0]) / give.clip(1e-9))
    rose, fell = (high[LEVEL] - ONE_HOST * high[TOP] > low[LEVEL] for low, high in ((before, after), (after, before)))
    factors = of_each_host * hosts[1] / hosts[0]
    return np.where(np.where(factors > 1, rose, fell), factors, 1)
