"""A sensor's day is 24 hours that had traffic. Closing one settles its incidents and teaches the baseline."""

from datetime import datetime

import msgspec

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
        self.now, late = max(self.now, now or EPOCH), 0
        for rows in batch.values():
            times = times_of(rows)
            hours = times.dt.truncate(WINDOW).filter(times.is_between(self.closed, self.now + LATENESS))
            self.hours.update(hours.unique())
            late += int((times < self.closed).sum())
        return late

    def close(self) -> None:
        self.closed = self.complete
        self.hours = {hour for hour in self.hours if hour >= self.closed}
