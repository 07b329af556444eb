"""Takes the daily and weekly rhythm out of a pulse, and then the correlation. No hour depends on a later one."""

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from oddwire.conformal.arrays import Floats, Integers
from oddwire.drift.pulse import LEVEL, Pulse

DAY, WEEK = 24, 168  # in hours
MEMORY = np.array([0.15, 0.3, 0.55])  # how much each of the last hours says of the next
MOST_CARRIED_OVER = 0.8  # at 1, a trend would vanish too
CAP = 2  # mean deviations


class Weeks:
    """The weeks that had any traffic, laid end to end. A place is an hour in them, by the local clock."""

    def __init__(self, pulse: Pulse, timezone: str) -> None:
        local = pl.from_epoch(pl.Series(pulse.hours)).dt.replace_time_zone("UTC").dt.convert_time_zone(timezone)
        week, hour = np.divmod(local.dt.replace_time_zone(None).dt.epoch("s").to_numpy() // 3600, WEEK)
        weeks, week = np.unique(week, return_inverse=True)
        self.places, once = np.unique(week * WEEK + hour, return_index=True)  # an autumn night has one hour twice
        self.hours, self._figures = pulse.hours[once], pulse.figures[once]
        self._weeks = len(weeks)
        self._sums, self._counts = self._running(self._figures), self._running(np.ones(len(once)))

    def surprises(self) -> tuple[Integers, Floats]:
        """The places that have like hours in earlier weeks, and by how much each feature exceeds those."""
        roots = np.sqrt(self._figures[:, LEVEL])  # a busy hour varies more
        known = self._counts[self.places] > 1
        places, earlier = self.places[known], self._counts[self.places[known], None] - 1
        usual = (self._running(roots)[places] - roots[known]) / earlier
        # So scaled, the deviations from a running mean are uncorrelated and vary alike (recursive residuals).
        return places, (roots[known] - usual) / np.sqrt(1 + 1 / earlier)

    def compared(self, first: int, last: int, until: int, weeks: int | None = None) -> tuple[Floats, Floats] | None:
        """The mean hour from `first` to `last`, and before it that of their like, over all or some weeks `until`."""
        rows = slice(*np.searchsorted(self.places, [first, last + 1]))
        latest = until - WEEK + (self.places[rows] - until) % WEEK
        earliest = latest - WEEK * (weeks or self._weeks)
        sums, counts = (running[latest.clip(-1)] - running[earliest.clip(-1)] for running in (self._sums, self._counts))
        if not (known := counts > 0).any():
            return None
        return (sums[known] / counts[known, None, None]).mean(axis=0), self._figures[rows][known].mean(axis=0)

    def _running(self, values: Floats) -> Floats:
        """Sum each place with its like in earlier weeks. The last one, or -1, stands for no week and stays 0."""
        grid = np.zeros((self._weeks * WEEK + 1, *values.shape[1:]))
        grid[self.places] = values
        by_week = grid[:-1].reshape(self._weeks, WEEK, -1)
        by_week.cumsum(axis=0, out=by_week)
        return grid


def whitened(surprises: Floats) -> Floats:
    """A busy hour tends to follow a busy one. Take off what the hours just before would lead one to expect."""
    steps = np.arange(len(surprises))
    # Estimates lag by up to a week, and large values are capped, lest a change be explained away by itself.
    known = np.maximum(steps - WEEK, np.minimum(steps, WEEK))
    cap = CAP * (np.abs(surprises).cumsum(axis=0) / (1 + steps[:, None]))[known]
    capped = surprises.clip(-cap, cap)
    recent = sliding_window_view(np.pad(capped[:-1], ((len(MEMORY), 0), (0, 0))), len(MEMORY), axis=0) @ MEMORY
    covariance, variance = ((recent * other).cumsum(axis=0)[(known - 1).clip(0)] for other in (capped, recent))
    return np.asarray(surprises - (covariance / variance.clip(1e-9)).clip(0, MOST_CARRIED_OVER) * recent)
