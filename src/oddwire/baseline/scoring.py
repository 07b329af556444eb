"""Scores hours against their host's own past and against its group."""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from oddwire.baseline.measures import FEATURES, HABITS, MEASURES
from oddwire.baseline.observing import UNIT
from oddwire.baseline.strangeness import Points, Strangeness, strangeness, subspaces
from oddwire.conformal.arrays import Flags, Floats
from oddwire.records.incidents import WINDOW

OWN_PARTITIONS, PEER_PARTITIONS = 2, 1
PEER_WEIGHT, NEWCOMER_WEIGHT = 0.25, 0.5  # peers differ, so a host's own past says more
FEWEST_OWN_HOURS = 6
SATURDAY = 6
TRIFLES = np.array([feature.trifle for feature in FEATURES.values()], np.float32)[:, None]


def new_to_site(kind: str) -> str:
    return f"{kind} new to the site"


COLUMNS = (*FEATURES, *map(new_to_site, HABITS))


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


@dataclass(frozen=True)
class Scorer:
    reference: pl.DataFrame
    """The hours that it was fitted on, with their novelties and `group`."""
    timezone: str
    seed: int

    def score(self, hours: pl.DataFrame, leave_out: timedelta = WINDOW) -> Scores:
        """`leave_out` is the length of the block of time, around each hour, that it may not be compared with."""
        own_past = self.reference.filter(pl.len().over("host") >= FEWEST_OWN_HOURS)
        own = self._against(hours, own_past, "host", [*HABITS], OWN_PARTITIONS, leave_out)
        peers = self._against(hours, self.reference, "group", [*map(new_to_site, HABITS)], PEER_PARTITIONS, leave_out)
        by_peers, is_new = np.nan_to_num(peers.score), np.isnan(own.score)
        excess, usual = (np.nan_to_num(np.where(is_new, *parts)) for parts in zip(peers, own, strict=True))
        score = np.where(is_new, NEWCOMER_WEIGHT * by_peers, own.score + PEER_WEIGHT * by_peers)
        return Scores(score, ~is_new, excess, TRIFLES * np.expm1(usual))

    def _against(
        self,
        hours: pl.DataFrame,
        reference: pl.DataFrame,
        pool: str,
        novelties: list[str],
        partitions: int,
        leave_out: timedelta,
    ) -> Strangeness:
        pools = reference[pool].unique().sort()
        local = pl.col("window").dt.convert_time_zone(self.timezone)

        def points(rows: pl.DataFrame) -> Points:
            places = rows.select(
                pl.col(pool).replace_strict(
                    pools, pl.int_range(len(pools), eager=True), default=-1, return_dtype=pl.Int64
                ),
                clock=local.dt.hour().cast(pl.Int64) + 24 * (local.dt.weekday() >= SATURDAY).cast(pl.Int64),
                block=local.dt.truncate(leave_out).dt.epoch(),
            )
            amounts = rows.select(pl.col(*MEASURES, *novelties).cast(pl.Float32)).to_numpy(order="fortran").T
            return Points(np.log1p(amounts / TRIFLES), *(column.to_numpy() for column in places))

        spaces = subspaces(len(FEATURES), partitions, self.seed + partitions)
        return strangeness(points(hours), points(reference), spaces)
