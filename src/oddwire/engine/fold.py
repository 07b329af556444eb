"""Merges a reduction's summaries as batches come, within its cap."""

from datetime import datetime

import polars as pl
import polars.selectors as cs

from oddwire.detectors.contract import Reduction
from oddwire.records.tables import own_strings

FEWEST_ROWS_TO_MERGE = 100_000
MOST_CHUNKS = 32


class Fold:
    def __init__(self, reduction: Reduction) -> None:
        self.reduction = reduction
        self._summaries: list[pl.DataFrame] = []
        self._merged_rows = self._new_rows = 0
        self.evicted = 0

    @property
    def is_empty(self) -> bool:
        return not self._summaries

    def add(self, summary: pl.DataFrame) -> None:
        self._summaries.append(summary)
        self._new_rows += len(summary)
        # Waiting until the new rows match the old keeps the cost of merging linear.
        if self._new_rows >= min(max(self._merged_rows, FEWEST_ROWS_TO_MERGE), self.reduction.cap // 4):
            self.summary()

    def summary(self) -> pl.DataFrame:
        if not self._summaries:
            return self.reduction.of_nothing
        rows = self.reduction.merge(self._summaries) if len(self._summaries) > 1 else self._summaries[0]
        self._summaries = []
        if (size := len(rows)) > self.reduction.cap:
            rows = own_strings(self.reduction.trim(rows))
            self.evicted += size - len(rows)
        elif rows.n_chunks() > MOST_CHUNKS:  # a sensor adds a few rows each second
            rows = own_strings(rows.rechunk())
        self._summaries, self._merged_rows, self._new_rows = [rows], len(rows), 0
        return rows

    def forget(self, before: datetime) -> None:
        self._summaries = [own_strings(self.summary().filter(pl.max_horizontal(cs.datetime()) >= before))]
