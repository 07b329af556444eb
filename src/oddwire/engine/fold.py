"""Merges a reduction's summaries as batches come, within its cap."""

import polars as pl

from oddwire.detectors.contract import Reduction

FEWEST_ROWS_TO_MERGE = 100_000


class Fold:
    def __init__(self, reduction: Reduction) -> None:
        self._reduction = reduction
        self._summaries: list[pl.DataFrame] = []
        self._merged_rows = self._new_rows = 0
        self.evicted = 0

    def add(self, table: pl.DataFrame) -> None:
        self._summaries.append(self._reduction.summarise(table))
        self._new_rows += len(self._summaries[-1])
        # Waiting until the new rows match the old keeps the cost of merging linear.
        if self._new_rows >= min(max(self._merged_rows, FEWEST_ROWS_TO_MERGE), self._reduction.cap // 2):
            self.summary()

    def summary(self) -> pl.DataFrame:
        merged, self._summaries = self._reduction.merge(self._summaries), []
        kept = merged if len(merged) <= self._reduction.cap else self._reduction.keep(merged, self._reduction.cap)
        self.evicted += len(merged) - len(kept)
        self._summaries, self._merged_rows, self._new_rows = [kept], len(kept), 0
        return kept
