"""A model's verdicts on batches of rows, reached here or on a cluster."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from oddwire.api.model_inputs import Tables, about, classes_in
from oddwire.api.sample_inputs import Samples
from oddwire.conformal.arrays import Floats, Integers
from oddwire.engine.spread.portions import Portion, runs_of
from oddwire.errors import OddwireError
from oddwire.models.explaining import reasons
from oddwire.models.model import Model


class Judged(NamedTuple):
    predictions: pl.DataFrame
    filled: pl.Series
    classes: pl.Series | None
    """Of the filled rows, if they have labels."""
    values_at: Callable[[Integers], Floats]
    """Gives some of the filled rows as the test for drift sees them. Of a sample, that is only its length."""


class Judge(NamedTuple):
    model: Model
    rate: float | None = None
    threshold: float | None = None
    explain: bool = False

    def batches(self, tables: Tables, scheduler: str | None = None) -> Iterator[Judged]:
        if scheduler is None:
            yield from (self._judged(tables, name, rows) for name, rows in tables.batches())
            return
        if not tables.inputs:
            raise OddwireError("a cluster reads files, and this table is in memory; save it as Parquet")
        from oddwire.engine.spread.cluster import connected

        # Which files are samples, and what their labels are, depends on the others.
        together = isinstance(tables, Samples) and not tables.encoding.text
        with connected(scheduler) as cluster:
            portions = [Portion(tables.inputs)] if together else [*runs_of(tables.inputs, cluster.workers)]
            yield from cluster.run(partial(self._portable, _of(tables, Portion([]))), portions)

    def _judged(self, tables: Tables, name: str, rows: pl.DataFrame) -> Judged:
        model, filled = self.model, tables.filled(rows)
        with about(name):
            judged = model.predict(rows, self.rate, self.threshold)
            judged = judged.with_columns(reasons(model, rows, judged["alarm"])) if self.explain else judged
            classes = classes_in(kept := rows.filter(filled), model)
        judged = rows.select(pl.col("sample").cast(pl.String)).hstack(judged) if model.of_samples else judged
        return Judged(judged, filled, classes, lambda places: model.encoding.encode(kept[places]).values)

    def _portable(self, tables: Tables, portion: Portion) -> Iterator[Judged]:
        """The rows themselves stay on the worker."""
        for judged in self.batches(_of(tables, portion)):
            count = int(judged.filled.sum()) if self.model.has_normal else 0
            values = judged.values_at(np.arange(count)) if count else np.empty(0)
            yield judged._replace(values_at=values.__getitem__)


def _of(tables: Tables, portion: Portion) -> Tables:
    part = copy(tables)
    part.inputs = [*portion.inputs]
    return part
