"""Hosts' active hours as arrays. An hour that is missing counts as idle."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddwire.baseline.observing import HOURS_A_DAY
from oddwire.baseline.scoring import block_of
from oddwire.conformal.arrays import Floats
from oddwire.records.incidents import WINDOW

Numbers = NDArray[np.int64]


class Track(NamedTuple):
    """In the order of host and time."""

    hosts: Numbers
    hours: Numbers
    """Numbered by the local clock."""
    amounts: Floats
    """A row for each hour, and a column for each measure."""

    @classmethod
    def of(cls, hours: pl.DataFrame, measures: Sequence[str], timezone: str) -> "Track":
        places = hours.select(
            pl.col("host").hash().reinterpret(signed=True), block_of(pl.col("window"), WINDOW, timezone)
        )
        amounts = hours.select(measures).cast(pl.Float32).to_numpy()
        return cls(places["host"].to_numpy(), places["window"].to_numpy(), amounts)

    @property
    def days(self) -> Numbers:
        return self.hours // HOURS_A_DAY

    def at(self, rows: slice | NDArray[np.bool_]) -> "Track":
        return Track(self.hosts[rows], self.hours[rows], self.amounts[rows])

    def thinned(self, most_hours: int) -> "Track":
        """Pick whole days of hosts, evenly, to about so many hours."""
        return self.at((self.hosts // 2 + self.days) % (len(self.hours) // most_hours + 1) == 0)

    def during(self, hours: Numbers) -> Floats:
        """Look up one host's amounts, for hours of any shape."""
        rows = np.searchsorted(self.hours, hours).clip(max=len(self.hours) - 1)
        return np.asarray(self.amounts[rows] * (self.hours[rows] == hours)[..., None])


class Departure(NamedTuple):
    """For each hour of a track: how far the host had strayed by then from the nearest of its other days."""

    distance: Floats
    lead: Numbers
    """The measure that adds most to it."""
    earlier: Numbers
    """So many hours before this one belong to what is odd."""
    amount: Floats
    """Of that measure, in those hours."""
    usual: Floats
    """Likewise, on the nearest day."""


def runs(*keys: Numbers) -> Iterator[slice]:
    """Yield the stretches in which no key changes."""
    starts = np.flatnonzero(np.any([np.diff(key, prepend=key[:1] - 1) for key in keys], axis=0)).tolist()
    return map(slice, starts, [*starts[1:], len(keys[0])])
