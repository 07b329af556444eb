"""Scores hours against their host's own past and against its group."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from oddwire.baseline.measures import FEATURES, HABITS, MEASURES
from oddwire.baseline.observing import UNIT
from oddwire.baseline.strangeness import PARTS, Points, Strangeness, strangeness, subspaces
from oddwire.conformal.arrays import Flags, Floats
from oddwire.records.policy import Policy

PARTITIONS = 2
CANDIDATES, CANDIDATES_AT_A_GLANCE = 128, 12
PLAINLY_ORDINARY = 2.5  # as a score
PEER_WEIGHT = 1.5  # a host's own past is short, so much is new in it that is common in its group
FEWEST_OWN_HOURS = 6
FEWEST_DAYS_FOR_DAILY_BLOCKS = 3
SATURDAY = 6
TRIFLES = np.array([feature.trifle for feature in FEATURES.values()], np.float32)[:, None]
WEIGHTS = np.array([feature.weight for feature in FEATURES.values()], np.float32)[:, None]
EVERYDAY = np.array([habit.everyday for habit in HABITS.values()], np.float32)[:, None]


def new_to_site(kind: str) -> str:
    return f"{kind} new to the site"


NEW_TO_SITE = [*map(new_to_site, HABITS)]
COLUMNS = (*FEATURES, *NEW_TO_SITE)


def with_novelties(hours: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Count each hour's new habits. `new` has `UNIT`, `kind`, and whether each is new `to_site`."""
    is_of = {kind: pl.col("kind") == kind for kind in HABITS}
    counts = new.group_by(UNIT).agg(
        **{kind: rows.sum() for kind, rows in is_of.items()},
        **{new_to_site(kind): (rows & pl.col("to_site")).sum() for kind, rows in is_of.items()},
    )
    hours = hours.join(counts, on=UNIT, how="left", maintain_order="left")
    return hours.with_columns(pl.col(counts.columns[len(UNIT) :]).fill_null(0))


class Scores(NamedTuple):
    score: Floats
    has_past: Flags
    excess: Floats
    """A row for each feature."""
    usual: Floats
    """Likewise, in the feature's own unit."""


class Scorer:
    def __init__(self, reference: pl.DataFrame, days: float, policy: Policy) -> None:
        """`reference` has the hours to fit on, with their novelties and `group`, out of so many observed `days`."""
        self._reference, self._block, self._timezone = reference, block_length(days), policy.timezone
        # In a short baseline, an hour of the clock is missing because nobody looked, not because the host slept.
        self._reach = max(FEWEST_DAYS_FOR_DAILY_BLOCKS / days, 1) if days else 1
        self._spaces = subspaces(len(FEATURES), PARTITIONS, policy.seed)

    def score(self, hours: pl.DataFrame) -> Scores:
        own_past = self._reference.filter(pl.len().over("host") >= FEWEST_OWN_HOURS)
        points, past = self._points(hours, own_past, "host", [*HABITS])
        # Most hours are plainly like a few others of their host, and need no wider search.
        own = strangeness(points, past, [np.arange(len(FEATURES))], CANDIDATES_AT_A_GLANCE, self._reach)
        odd = np.flatnonzero(~(_size(own) < PLAINLY_ORDINARY))
        own.excess[:, odd], own.usual[:, odd] = strangeness(points.at(odd), past, self._spaces, CANDIDATES, self._reach)
        is_new, score = np.isnan(_size(own)), _size(own)
        odd, new = odd[~is_new[odd]], np.flatnonzero(is_new)
        score[odd] += PEER_WEIGHT * _size(self._among_peers(hours[odd], own_past, [*HABITS]))
        # All that a newcomer does is new to it, so only what is new to the site counts.
        own.excess[:, new], own.usual[:, new] = self._among_peers(hours[new], self._reference, NEW_TO_SITE)
        score[new] = _size(own)[new]
        return Scores(score, ~is_new, WEIGHTS * own.excess, _amounts(own.usual))

    def _among_peers(self, hours: pl.DataFrame, reference: pl.DataFrame, novelties: list[str]) -> Strangeness:
        if hours.is_empty():
            return Strangeness(*np.empty((2, len(FEATURES), 0), np.float32))
        points, peers = self._points(hours, reference, "group", novelties)
        found = strangeness(points, peers, self._spaces[:PARTS], CANDIDATES, self._reach)
        return Strangeness(*map(np.nan_to_num, found))

    def _points(
        self, hours: pl.DataFrame, reference: pl.DataFrame, pool: str, novelties: list[str]
    ) -> tuple[Points, Points]:
        pools = hours[pool].unique()
        numbers = pl.int_range(len(pools), eager=True)
        local = pl.col("window").dt.convert_time_zone(self._timezone)

        def points(rows: pl.DataFrame) -> Points:
            places = rows.select(
                pl.col(pool).replace_strict(pools, numbers, return_dtype=pl.Int64),
                clock=local.dt.hour(),
                weekend=local.dt.weekday() >= SATURDAY,
                block=block_of(pl.col("window"), self._block, self._timezone),
            )
            amounts = rows.select(pl.col(*MEASURES, *novelties).cast(pl.Float32)).to_numpy(order="fortran").T
            levels = np.ascontiguousarray(_levels(amounts))  # or each `take` would copy it all
            return Points(levels, *(column.to_numpy() for column in places))

        fitted = points(reference.filter(pl.col(pool).is_in(pools.implode())))
        return points(hours), fitted.at(np.argsort(fitted.places(), kind="stable"))


def _size(found: Strangeness) -> Floats:
    return np.asarray(np.linalg.norm(WEIGHTS * found.excess, axis=0))


def _levels(amounts: Floats) -> Floats:
    """Steady the variance: volumes vary by factors, and counts of novelties as rare events do."""
    measures, novelties = np.split(amounts / TRIFLES, [len(MEASURES)])
    return np.concatenate([np.log1p(measures), np.sqrt((novelties - EVERYDAY / TRIFLES[len(MEASURES) :]).clip(0))])


def _amounts(levels: Floats) -> Floats:
    measures, novelties = np.split(levels, [len(MEASURES)])
    counts = TRIFLES[len(MEASURES) :] * np.square(novelties)
    counts = np.minimum(counts + EVERYDAY, counts / (1 - EVERYDAY))
    return np.concatenate([TRIFLES[: len(MEASURES)] * np.expm1(measures), counts])


def block_length(days: float) -> timedelta:
    """The hours of one day are too alike to vouch for each other, but a short baseline has nothing else."""
    return timedelta(days=1) if days >= FEWEST_DAYS_FOR_DAILY_BLOCKS else timedelta(hours=1)


def block_of(time: pl.Expr, length: timedelta, timezone: str) -> pl.Expr:
    """Number the blocks by the local clock."""
    return time.dt.convert_time_zone(timezone).dt.replace_time_zone(None).dt.epoch("s") // int(length.total_seconds())
