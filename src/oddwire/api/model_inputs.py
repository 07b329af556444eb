"""What the commands on models take: tables, model files and cost matrices."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeAlias

import polars as pl

from oddwire.conformal import ranks
from oddwire.errors import OddwireError, OddwireWarning
from oddwire.evaluation.costs import KDD_COSTS, Costs, costs_of
from oddwire.features.flows import with_duration
from oddwire.features.labels import attack_types, find_column, label_column
from oddwire.models.files import read_model
from oddwire.models.model import Model
from oddwire.readers.ahead import ahead
from oddwire.readers.inputs import PathLike, Paths, find_inputs
from oddwire.readers.labelled.header import is_filled
from oddwire.readers.labelled.published import key
from oddwire.readers.labelled.tables import read_table
from oddwire.records.wording import counted, listed

Data: TypeAlias = Paths | pl.DataFrame
"""Files, folders or "-" for standard input, or a table in memory."""


class Tables:
    """The rows of some files, in order."""

    def __init__(self, data: Data) -> None:
        self._frame = data if isinstance(data, pl.DataFrame) else None
        self.inputs = [] if isinstance(data, pl.DataFrame) else find_inputs(data)

    def batches(self) -> Iterator[tuple[str, pl.DataFrame]]:
        """Each batch comes with its file's name."""
        if self._frame is not None:
            yield "the table", with_duration(self._frame)
        for source in self.inputs:
            with closing(ahead(read_table(source), 1)) as batches:
                yield from ((source.name, with_duration(rows)) for rows in batches)

    def filled(self, rows: pl.DataFrame) -> pl.Series:
        return is_filled(rows)

    def whole(self) -> pl.DataFrame:
        """Empty rows are left out. Only predictions, which must line up with their table, have a use for them."""
        return self.placed()[0]

    def placed(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Also give each row's `file`, its `row` there, and its `number` among all. Both count from 1."""
        parts: list[pl.DataFrame] = []
        first_name, places, done = "", [], Counter[str]()
        for name, rows in self.batches():
            first_name = first_name or name
            if parts and rows.columns != parts[0].columns:
                own, first = ({key(column): column for column in each.columns} for each in (rows, parts[0]))
                if odd := [(own | first)[column] for column in sorted(own.keys() ^ first.keys())]:
                    raise OddwireError(f"{name} and {first_name} differ in their columns: {listed(odd, len(odd))}")
                rows = pl.DataFrame([rows[own[column]].alias(first[column]) for column in first])
            parts.append(rows.filter(filled := is_filled(rows)))
            at = filled.arg_true().cast(pl.Int64) + 1
            place = pl.DataFrame({"row": at + done[name], "number": at + done.total()})
            places.append(place.select(pl.lit(name).alias("file"), pl.all()))
            done[name] += len(rows)
        if not sum(map(len, parts)):
            raise OddwireError(f"{self.inputs[0].name if self.inputs else 'the table'} has no rows")
        try:
            return pl.concat(parts, how="vertical_relaxed"), pl.concat(places)
        except pl.exceptions.PolarsError:
            mixed = [column for column in parts[0].columns if len({part[column].dtype for part in parts}) > 1]
            raise OddwireError(f"the rows differ in the type of {listed(mixed, len(mixed), 8)}") from None


def statuses(*things: object) -> list[os.stat_result]:
    """The files behind these arguments, which no output may replace."""
    tables = [source.status for thing in things if isinstance(thing, Tables) for source in thing.inputs]
    paths = [Path(thing) for thing in things if isinstance(thing, str | os.PathLike)]
    return tables + [path.stat() for path in paths if path.exists()]


@contextmanager
def about(name: str) -> Iterator[None]:
    """Say which file a complaint is about."""
    try:
        yield
    except OddwireError as error:
        raise OddwireError(f"{name}: {error}") from None


def load_model(model: Model | PathLike) -> Model:
    """Open a model file. It holds numbers and text only, so nothing in it is run."""
    if isinstance(model, Model):
        return model
    try:
        with Path(model).open("rb") as file:
            return read_model(file, str(model))
    except OSError as error:
        raise OddwireError(f"cannot read {model}: {error.strerror}") from None


def cost_matrix(costs: Costs | PathLike | None) -> Costs | None:
    if not isinstance(costs, str | os.PathLike):
        return costs
    if str(costs).lower() == "kdd":
        return KDD_COSTS
    table = Tables(costs).whole()
    with about(str(costs)):
        return costs_of(table)


def labels_in(rows: pl.DataFrame, model: Model, label: str | None) -> pl.Series | None:
    own = label or find_column(rows.columns, model.labelling.column)
    column = label_column(rows.drop(model.encoding.names, strict=False) if not own else rows, own)
    types = model.labelling.known(attack_types(rows, column)) if column else None
    return types if types is not None and types.count() else None


def classes_in(rows: pl.DataFrame, model: Model) -> pl.Series | None:
    """Predicting needs no labels, so a column that only has a label's name is no error."""
    try:
        types = labels_in(rows, model, None)
    except OddwireError:
        return None
    return None if types is None else model.labelling.classes(types)


def warn(message: str) -> None:
    warnings.warn(message, OddwireWarning, stacklevel=3)


def promised_rate(model: Model, asked: float | None) -> float:
    if (
        (rate := model.rate(asked)) > ranks.DEFAULT_RATE
        and asked is None
        and model.asked_rate is None
        and model.has_normal
    ):
        warn(
            f"with {counted(len(model.calibration[0]), 'normal calibration row')} the model can promise only "
            f"{ranks.percent(rate)} false alarms; 1% takes {ranks.rows_needed(ranks.DEFAULT_RATE)}"
        )
    return rate
