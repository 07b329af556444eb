"""Samples where the commands on models take a table, and how to tell the two apart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import polars as pl

from oddwire.api.model_inputs import Data, Tables, about, warn
from oddwire.errors import OddwireError
from oddwire.features.dataset import MOST_CLASSES, Dataset, Intake, TableOptions, dataset_of, distinct_rows
from oddwire.features.labels import ATTACK, Labelling, attack_types, is_normal_name, label_column, require_column
from oddwire.models.model import Model
from oddwire.models.samples.encoding import SampleEncoding, calls_by
from oddwire.readers.inputs import Input, PathLike, Paths
from oddwire.readers.labelled.tables import is_table
from oddwire.readers.samples import sample_batches
from oddwire.readers.samples.kinds import is_aside, kind_of, sorted_out
from oddwire.readers.samples.labels import CLASS_IN_NAME
from oddwire.readers.samples.streams import PORT_IN_IDENTITY
from oddwire.readers.samples.text import text_contents
from oddwire.records.wording import listed

FILES_TO_JUDGE_BY, FEWEST_FILES = 32, 4
NORMAL = "normal"


class Samples(Tables):
    """Rows with `sample` and `content`, and a label where there is one."""

    def __init__(self, tables: Tables, encoding: SampleEncoding, labels: Paths | None, model: Model | None = None):
        self._frame, self.inputs = tables._frame, tables.inputs
        self.encoding, self._labels, self._model = encoding, labels, model

    def batches(self) -> Iterator[tuple[str, pl.DataFrame]]:
        for name, rows in self._rows():
            if self._model and self.encoding.text and not label_column(rows, None) and (label := _telling_column(rows)):
                rows = rows.with_columns(label=label)
            # A model that learnt from normal samples alone has not met the labels 0 and 1.
            if self._model and self._model.classes == (NORMAL,) and (label := label_column(rows, None)):
                rows = rows.with_columns(pl.col(label).cast(pl.String).replace({"0": NORMAL, "1": ATTACK}))
            yield name, rows

    def placed(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        if not (parts := [rows for _, rows in self.batches() if len(rows)]):
            raise OddwireError("found no samples")
        return (rows := pl.concat(parts, how="diagonal_relaxed")), rows.select("sample")

    def filled(self, rows: pl.DataFrame) -> pl.Series:
        return rows["sample"].is_not_null()

    def _rows(self) -> Iterator[tuple[str, pl.DataFrame]]:
        if self._frame is None and not self.encoding.text:
            found = sorted_out(self.inputs, self.encoding.kind)
            yield from (("the samples", rows) for rows in sample_batches(found, self._labels))
            return
        done: dict[str, int] = {}
        for name, rows in super().batches():
            done[name] = (before := done.get(name, 0)) + len(rows)
            if self.encoding.text:
                with about(name):
                    columns = [require_column(rows.columns, column) for column in self.encoding.text]
                rows = rows.drop(columns).with_columns(content=text_contents(rows.select(columns)))
            place = pl.format("{}:{}", pl.lit(name), pl.int_range(pl.len()) + before + 1)
            yield name, rows if "sample" in rows else rows.with_columns(sample=place)


def to_learn_from(data: Data, kind: str | None, text: Sequence[str], labels: Data | None) -> Tables:
    """Captures are tables of flows, unless a `kind` says otherwise."""
    tables = Tables(data)
    if text := (text,) if isinstance(text, str) else tuple(text):
        if kind or labels:
            raise OddwireError("--text reads a table, so it goes with --label, and not with --kind or --labels")
        return Samples(tables, SampleEncoding(kind="text", text=text), None)
    if isinstance(data, pl.DataFrame):
        if (content := data.schema.get("content")) not in (pl.Binary(), pl.List(pl.String)):
            return tables
        if labels is not None:
            raise OddwireError("samples in memory take their labels from a column")
        return Samples(tables, SampleEncoding(kind=kind or ("files" if content == pl.Binary else "traces")), None)
    if kind == "table" or not (kind or _are_samples(tables.inputs)):
        return tables
    if isinstance(labels, pl.DataFrame):
        raise OddwireError("the labels of files must be a file")
    return Samples(tables, SampleEncoding(kind=kind or sorted_out(tables.inputs).kind), labels)


def to_judge(model: Model, data: Data, labels: PathLike | None = None) -> Tables:
    """The model says what the data are. One of streams takes them from captures and from files alike."""
    tables = Tables(data)
    if not isinstance(encoding := model.encoding, SampleEncoding):
        if labels:
            raise OddwireError("--labels is for samples, and this is a model of a table; name a column with --label")
        return tables
    if encoding.of_bytes and not encoding.text and tables.inputs:
        kinds = [*map(kind_of, _some(tables.inputs))]
        of_captures = "requests" if encoding.kind == "requests" else "streams"
        encoding = replace(encoding, kind=of_captures if 2 * kinds.count("streams") >= len(kinds) else "files")
    return Samples(tables, encoding, labels, model)


def _some(inputs: Sequence[Input]) -> Sequence[Input]:
    inputs = [source for source in inputs if not is_aside(source)] or inputs
    return inputs[:: len(inputs) // FILES_TO_JUDGE_BY + 1]


def _are_samples(inputs: Sequence[Input]) -> bool:
    """A few files that are no tables are more likely a mistake, which the reader of tables explains."""
    kinds = [(source, kind_of(source)) for source in _some(inputs)]
    named = sum(_is_named_as_a_stream(source) for source, _ in kinds)
    if 2 * max(named, sum(kind in ("traces", "reports") for _, kind in kinds)) >= len(kinds):
        return True
    return len(kinds) >= FEWEST_FILES and 2 * sum(not is_table(source) for source, _ in kinds) > len(kinds)


def _is_named_as_a_stream(source: Input) -> bool:
    """With no extension, since Spark and Arrow put hashes in the names of their tables too."""
    return bool(CLASS_IN_NAME.fullmatch(name := PurePath(source.name).name)) and "." not in name[-32:]


def prepared(
    rows: pl.DataFrame, encoding: SampleEncoding, options: TableOptions, one_class: bool
) -> tuple[Dataset, Intake, SampleEncoding]:
    """Samples with no labels are all normal. Labelled ones need no normal class."""
    if options.drop or options.keep or options.categorical:
        raise OddwireError("--drop, --keep and --categorical are for tables, not samples")
    label = label_column(rows, options.label) or _telling_column(rows)
    types = attack_types(rows, label) if label else pl.repeat(NORMAL, len(rows), eager=True).alias("label")
    names = types.unique().drop_nulls().sort().to_list()
    if options.normal or any(map(is_normal_name, names)) or set(names) <= {"0", "1"} or encoding.text:
        labelling = Labelling.of(
            types, options.normal, "original" if options.classes == "families" else options.classes
        )
    else:
        labelling = Labelling(types.name, NORMAL, "original")
        if one_class:
            label, types = None, pl.repeat(NORMAL, len(rows), eager=True).alias(types.name)
        elif len(names) == 1:
            raise OddwireError(f"every sample is labelled {names[0]}; if that is normal, say --normal {names[0]}")
        else:
            warn(
                f"none of {listed(names, len(names))} is called normal, so the model only names families and alarms "
                "on everything; --normal names the normal one, and --model strangeness takes all for normal"
            )
    contents = encoding.columns_in(rows).filter(types.is_not_null())
    data = dataset_of(*distinct_rows(contents, types.drop_nulls(), np.ones(len(contents), int)), labelling)
    if not encoding.of_bytes:
        encoding = replace(encoding, calls_by=calls_by(contents["content"]))
    if encoding.kind == "requests":
        encoding = replace(
            encoding, ports=tuple(rows["sample"].str.extract(PORT_IN_IDENTITY).drop_nulls().unique().sort())
        )
    return data, Intake(encoding.kind, len(rows), types.null_count(), len(data), label, {}), encoding


def _telling_column(rows: pl.DataFrame) -> str | None:
    """The column that has a normal class, whatever its name."""
    few = (column for column in rows.select(pl.col(pl.String)) if column.n_unique() <= MOST_CLASSES)
    return next((column.name for column in few if any(map(is_normal_name, column.unique().drop_nulls()))), None)
