"""Merges a reduction's summaries as batches come, within its cap."""

import polars as pl

from oddwire.detectors.contract import Reduction
from oddwire.records.tables import own_strings

FEWEST_ROWS_TO_MERGE = 100_000


class Fold:
    def __init__(self, reduction: Reduction) -> None:
        self._reduction = reduction
        self._summaries: list[pl.DataFrame] = []
        self._merged_rows = self._new_rows = 0
        self.evicted = 0

    def add(self, table: pl.DataFrame) -> None:
        self._summaries.append(own_strings(self._reduction.summarise(table)))
        self._new_rows += len(self._summaries[-1])
        # Waiting until the new rows match the old keeps the cost of merging linear.
        if self._new_rows >= min(max(self._merged_rows, FEWEST_ROWS_TO_MERGE), self._reduction.cap // 4):
            self.summary()

    def summary(self) -> pl.DataFrame:
        rows = self._reduction.merge(self._summaries) if len(self._summaries) > 1 else self._summaries[0]
        self._summaries = []
        if (size := len(rows)) > self._reduction.cap:
            rows = own_strings(self._reduction.keep(rows, self._reduction.cap // 2))
            self.evicted += size - len(rows)
        self._summaries, self._merged_rows, self._new_rows = [rows], len(rows), 0
        return rows
