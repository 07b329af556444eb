"""Turns scores into p-values, and a budget of alerts a day into the p-value that an alert needs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from oddwire.baseline.scoring import PLAINLY_ORDINARY
from oddwire.conformal.arrays import Floats
from oddwire.conformal.budgets import extrapolated_p_values, finest_extrapolated_rate, outliers
from oddwire.conformal.ranks import finest_rate, p_values
from oddwire.errors import OddwireError
from oddwire.records.incidents import QUIET_GAP
from oddwire.records.learning import Support
from oddwire.records.policy import Group

TAIL = 0.01  # of the hours
RANKS_OF_ITS_OWN = 3  # a group whose share of the budget is fewer alerts would lose too much of it to rounding
ROUNDING = 1 + 1e-9
LEAST_OUTLIER = 8  # as a score: a fourfold rise in a steady host

SCORE = pl.col("score")


def ranks_of(hours: pl.DataFrame) -> pl.DataFrame:
    """Continuing evidence raises one alert, so of a host's strangest hours that lie close only the peak counts."""
    start = pl.col("tail_start")
    hours = hours.select("group", "host", "window", "cleared", SCORE, tail_start=SCORE.quantile(1 - TAIL).over("group"))
    tail = hours.filter(start < SCORE).sort("host", "window")
    nearby = tail.rolling("window", period=2 * QUIET_GAP, offset=-QUIET_GAP, closed="both", group_by="host")
    peaks = nearby.agg(peak=SCORE.max())
    hours = hours.join(peaks, on=["host", "window"], how="left")
    counted = pl.when(pl.col("peak") > SCORE).then(start).otherwise(SCORE)
    return hours.select("group", "cleared", score=counted).sort(SCORE)


@dataclass(frozen=True)
class Threshold:
    """Of one group, or of several that are too small to stand alone."""

    groups: tuple[str, ...]
    scores: Floats
    """Sorted."""
    rate: float
    """The share of normal host-hours that may alert."""
    outlying: float
    """The learnt hours from this score up look like attacks, and are not among the `scores`."""

    @property
    def resolved(self) -> bool:
        return self.rate >= finest_rate(len(self.scores))

    @property
    def supported(self) -> bool:
        return self.rate >= finest_extrapolated_rate(self.scores)

    @property
    def support(self) -> Support:
        return "resolved" if self.resolved else "extrapolated" if self.supported else "unsupported"

    @property
    def ranks_allowed(self) -> float:
        exact = self.rate * (len(self.scores) + 1)
        return math.floor(exact) if self.resolved else exact * self.supported

    def judge(self, rows: pl.DataFrame) -> pl.DataFrame:
        extrapolates = self.supported and not self.resolved
        p = (extrapolated_p_values if extrapolates else p_values)(self.scores, rows["score"].to_numpy())
        finest = finest_rate(len(self.scores))
        rows = rows.with_columns(p_value=p, extrapolated=p < finest, outranks_all=(p <= finest) & (finest < 0.1))
        return rows.with_columns(rate=self.rate, supported=self.supported, outlying=self.outlying <= SCORE)


class Calibration:
    def __init__(self, ranks: pl.DataFrame, days: float, budget: float, named: Mapping[str, Group]) -> None:
        self._ranks, self.days, self.budget = ranks, days, budget
        sizes = dict(ranks["group"].value_counts().sort("count", "group").rows())
        own = {name: group.false_alarms_per_day for name, group in named.items() if group.false_alarms_per_day}
        shared = [name for name in sizes if name not in own]
        rest = budget - sum(own.values())
        if rest <= -1e-9 or (shared and rest <= 0):
            raise OddwireError(f"the groups' own budgets leave nothing of the site's {budget:g} false alarms a day")
        self.thresholds = [self._threshold([name], own[name], sizes.get(name, 0)) for name in own]
        hours = sum(sizes[name] for name in shared)
        alone = [name for name in shared[:-1] if rest * days * sizes[name] / hours >= RANKS_OF_ITS_OWN]
        for names in (*([name] for name in alone), [name for name in shared if name not in alone]):
            self.thresholds.append(self._threshold(names, max(rest, 0), hours))

    def judge(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add what each `group`'s threshold says of each `score`. An unknown group goes with the largest."""
        places = {name: number for number, threshold in enumerate(self.thresholds) for name in threshold.groups}
        place = rows["group"].replace_strict(places, default=len(self.thresholds) - 1, return_dtype=pl.Int64)
        scores = rows.select(SCORE).with_row_index("row")
        parts = [threshold.judge(scores.filter(place == number)) for number, threshold in enumerate(self.thresholds)]
        return rows.with_columns(pl.concat(parts).sort("row").drop("row"))

    def finest_budgets(self) -> tuple[float, float]:
        """The smallest budgets that the ranks resolve, and that their tail can be extended to."""
        scores = self._ranks["score"].to_numpy()
        hours_a_day = len(scores) / self.days if self.days else math.inf
        return finest_rate(len(scores)) * hours_a_day, finest_extrapolated_rate(scores) * hours_a_day

    def _threshold(self, groups: list[str], budget: float, hours: int) -> Threshold:
        ranks = self._ranks.filter(pl.col("group").is_in(groups))
        rate = min(ROUNDING * budget * self.days / hours, 0.999) if hours else 0.0
        doubtful = ranks.filter(~pl.col("cleared"))["score"].to_numpy()
        # The ratios of small scores mean nothing. And if outliers were normal after all, their like comes on top of the
        # budget, so they may take only half as many ranks.
        count = outliers(doubtful + PLAINLY_ORDINARY, max(int(rate * len(ranks) / 2), 1))
        outlying = max(float(doubtful[-count]), LEAST_OUTLIER) if count else math.inf
        scores = ranks.filter(pl.col("cleared") | (outlying > SCORE))["score"].to_numpy()
        rate = min(rate * (len(ranks) + 1) / (len(scores) + 1), 0.999)
        return Threshold(tuple(groups), scores, rate, outlying)
