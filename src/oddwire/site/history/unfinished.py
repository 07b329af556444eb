"""The flows that have not ended. They are kept apart, so that each is seen at once and yet stored once."""

from datetime import datetime, timedelta

import polars as pl

from oddwire.records.tables import own_strings
from oddwire.site.history.parts import IDENTITY, STORED

MOST_OPEN = 50_000  # all are written at each flush; the others show when they end
LONGEST_WAIT = timedelta(days=1)  # far past the usual timeouts


class Unfinished:
    """`inherited` flows were open when the last run ended. Their ids mean nothing now, and they may not recur."""

    def __init__(self, inherited: pl.DataFrame) -> None:
        self._inherited = inherited
        self._own = pl.DataFrame(schema={**STORED, "flow_id": pl.Int64()})

    def __len__(self) -> int:
        return len(self._inherited) + len(self._own)

    @property
    def rows(self) -> pl.DataFrame:
        return pl.concat([self._inherited, self._own.drop("flow_id")])

    def update(self, flows: pl.DataFrame, now: datetime | None) -> pl.DataFrame:
        """Take revisions in their order, and return the flows that are over."""
        ended = flows.filter("final")
        if len(ended) < len(flows) or len(self._own):
            own = pl.concat([self._own, flows.filter(~pl.col("final")).drop("final")])
            own = own.join(ended, on="flow_id", how="anti", maintain_order="left")
            self._own = own_strings(own.filter(pl.col("flow_id").is_last_distinct()).tail(MOST_OPEN))
        return pl.concat([ended.select(*STORED), self._given_up(flows, now)])

    def _given_up(self, flows: pl.DataFrame, now: datetime | None) -> pl.DataFrame:
        if not len(self._inherited):
            return self._inherited
        again = flows.filter(pl.col("start").is_in(self._inherited["start"].implode()))
        waiting = self._inherited.join(again, on=IDENTITY, how="anti", nulls_equal=True, maintain_order="left")
        is_over = pl.int_range(pl.len()).reverse() >= MOST_OPEN
        if now:
            is_over |= pl.col("end") < now - LONGEST_WAIT
        self._inherited = waiting.filter(~is_over)
        return waiting.filter(is_over)
