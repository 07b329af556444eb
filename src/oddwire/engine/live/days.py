"""A sensor's day is 24 hours that had traffic. Closing one settles its incidents and teaches the baseline."""

from datetime import UTC, datetime

import msgspec
import numpy as np

from oddwire.baseline.observing import HOURS_A_DAY
from oddwire.records.incidents import WINDOW
from oddwire.records.tables import EPOCH, Batch, times_of

LATENESS = WINDOW  # an hour is complete this long after its end


class Days(msgspec.Struct):
    now: datetime = EPOCH
    closed: datetime = EPOCH
    """Where the open day begins."""
    hours: set[datetime] = msgspec.field(default_factory=set)
    """Those with traffic since then."""

    @property
    def complete(self) -> datetime:
        return max(self.closed, self.now - LATENESS - (self.now - EPOCH) % WINDOW)

    @property
    def observed(self) -> int:
        complete = self.complete
        return sum(hour < complete for hour in self.hours)

    @property
    def is_over(self) -> bool:
        return self.observed >= HOURS_A_DAY

    def see(self, batch: Batch, now: datetime | None) -> int:
        """Return how many rows are late. They are judged, but not learnt."""
        self.now = max(self.now, now or EPOCH)
        if not batch:
            return 0
        times = np.concatenate([times_of(rows).drop_nulls().to_numpy() for rows in batch.values()])
        hours, counts = np.unique(times.astype("datetime64[h]"), return_counts=True)
        first, last = (np.datetime64(time.replace(tzinfo=None)) for time in (self.closed, self.now + LATENESS))
        self.hours.update(hour.replace(tzinfo=UTC) for hour in hours[(first <= hours) & (hours <= last)].tolist())
        return int(counts[hours < first].sum())

    def close(self) -> None:
        self.closed = self.complete
        self.hours = {hour for hour in self.hours if hour >= self.closed}
