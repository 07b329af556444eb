"""A model's predictions, in memory or streamed to a file."""

import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, TypedDict, Unpack

import numpy as np
import polars as pl

from oddwire.api.judging import Judge
from oddwire.api.model_inputs import (
    Data,
    Tables,
    load_model,
    promised_rate,
    statuses,
    warn,
)
from oddwire.api.sample_inputs import to_judge
from oddwire.conformal import ranks
from oddwire.errors import OddwireError
from oddwire.evaluation.drift import TableWatch
from oddwire.models.model import PREDICTIONS, Model
from oddwire.outputs.files import whole_file
from oddwire.outputs.tables import write_arff, write_csv, writer_for
from oddwire.readers.inputs import PathLike
from oddwire.records.changes import ChangeWarning
from oddwire.records.wording import counted

__all__ = ["predict", "write_predictions"]


class PredictOptions(TypedDict, total=False):
    false_alarm_rate: float | None
    false_discovery_rate: float | None
    """Choose the alarms so that at most this share of them is expected to be normal. Reads the data twice."""
    explain: bool
    """Add `reasons`: the features that made each alarm strange."""
    scheduler: str | None
    """The address of a Dask cluster, whose workers then read and judge the files."""


def predict(model: Model | PathLike, data: Data, **options: Unpack[PredictOptions]) -> pl.DataFrame:
    """Return a prediction for each row, in order. If the rows drift, a `ChangeWarning` says where and how."""
    fitted = load_model(model)
    return pl.concat(_predictions(fitted, to_judge(fitted, data), **options))


def write_predictions(
    model: Model | PathLike, data: Data, output: PathLike | BinaryIO, **options: Unpack[PredictOptions]
) -> dict[str, int]:
    """Stream the predictions to a file, or as CSV to an open stream. Return the counts of `rows`, `alarm`, `novel`."""
    fitted, counts = load_model(model), dict.fromkeys(("rows", "alarm", "novel"), 0)
    batches = _predictions(fitted, tables := to_judge(fitted, data), **options)
    write = writer_for(Path(output)) if isinstance(output, str | os.PathLike) else write_csv
    # Names of classes may hold spaces, which these two would put between them.
    flat = [pl.col(pl.List(pl.String)).list.join("|")] if write in (write_csv, write_arff) else []

    def tallied() -> Iterator[pl.DataFrame]:
        for rows in batches:
            for name in counts:
                counts[name] += len(rows) if name == "rows" else int(rows[name].sum())
            yield rows.with_columns(flat)

    with ExitStack() as stack:
        if isinstance(output, str | os.PathLike):
            output = stack.enter_context(whole_file(Path(output), statuses(tables, model)))
        write(tallied(), _no_predictions(fitted, options.get("explain", False)).with_columns(flat).schema, output)
    return counts


def _no_predictions(model: Model, explain: bool) -> pl.DataFrame:
    sample = {"sample": pl.String()} if model.of_samples else {}
    return pl.DataFrame(schema={**sample, **PREDICTIONS, **({"reasons": pl.List(pl.String)} if explain else {})})


def _predictions(
    model: Model,
    tables: Tables,
    false_alarm_rate: float | None = None,
    false_discovery_rate: float | None = None,
    explain: bool = False,
    scheduler: str | None = None,
) -> Iterator[pl.DataFrame]:
    """Yield at least one batch."""
    rate = promised_rate(model, false_alarm_rate)
    if explain and model.of_samples:
        raise OddwireError("--explain names a table's columns, and this is a model of samples")
    if false_discovery_rate is not None and not model.has_normal:
        raise OddwireError("a false-discovery rate takes a model with a normal class")
    threshold = None if false_discovery_rate is None else _threshold(model, tables, false_discovery_rate, scheduler)
    empty, done, watch = 0, 0, TableWatch(model)
    for judged, filled, classes, values_at in Judge(model, rate, threshold, explain).batches(tables, scheduler):
        numbers = done + 1 + np.flatnonzero(filled.to_numpy())
        watch.add_encoded(values_at, judged.filter(filled), numbers, classes)
        empty, done = empty + len(judged) - len(numbers), done + len(judged)
        yield judged
    if change := watch.change():
        warnings.warn(ChangeWarning(change), stacklevel=3)
    if empty:
        warn(f"judged {counted(empty, 'empty row')} too, so that the predictions line up with the table")
    yield _no_predictions(model, explain)


def _threshold(model: Model, tables: Tables, false_discovery_rate: float, scheduler: str | None) -> float:
    ranks.rows_needed(false_discovery_rate)
    if any(source.size is None for source in tables.inputs):
        raise OddwireError("a false-discovery rate reads the data twice, so it cannot come from a pipe")
    batches = Judge(model).batches(tables, scheduler)
    p = np.concatenate([np.empty(0), *(judged.predictions["p_normal"].to_numpy() for judged in batches)])
    return float(p[ranks.discoveries(p, false_discovery_rate)].max(initial=0))
