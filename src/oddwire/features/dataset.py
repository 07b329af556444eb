"""A labelled table made ready to learn from: distinct rows, typed features and numbered classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddwire.conformal.arrays import Flags, Integers
from oddwire.errors import OddwireError
from oddwire.features import values
from oddwire.features.labels import Labelling, attack_types, label_column, require_column
from oddwire.features.leaks import reason_to_drop
from oddwire.readers.labelled.published import data_set_of
from oddwire.records.wording import listed

MOST_CLASSES = 200


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    label: str | None = None
    """The label column. By default it is found by its name."""
    normal: str | None = None
    """The normal class, if it is not called normal or benign."""
    classes: str = "families"
    """`families` maps KDD's attacks to its families, `original` keeps all labels, `binary` has one attack class."""
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    """Columns to use although they look like ids, addresses, times or labels."""
    categorical: Sequence[str] = ()
    """Columns whose numbers are codes."""


@dataclass(frozen=True)
class Dataset:
    features: pl.DataFrame
    """Float32 and String columns. Two rows are equal only if their labels differ."""
    types: pl.Series
    """Each row's label, before it became a class."""
    y: Integers
    """Positions in `classes`, which begins with the normal one. Only samples may have none."""
    counts: Integers
    """How often the row stood in the table."""
    groups: Integers
    """Equal for rows with equal features."""
    classes: tuple[str, ...]
    labelling: Labelling

    def __len__(self) -> int:
        return len(self.y)

    def only(self, rows: Flags) -> "Dataset":
        parts = {name: getattr(self, name)[rows] for name in ("y", "counts", "groups")}
        return replace(self, features=self.features.filter(rows), types=self.types.filter(rows), **parts)

    def typed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Read these features from other rows."""
        return pl.DataFrame(
            [
                _typed_as(rows[require_column(rows.columns, name)].alias(name), kind == pl.String)
                for name, kind in self.features.schema.items()
            ]
        )

    def renamed(self, names: Mapping[str, str]) -> "Dataset":
        """Rename classes, merge those that get one name, and forget those that have no rows."""
        new = [names.get(name, name) for name in self.classes]
        classes = tuple(dict.fromkeys([new[0], *(new[number] for number in np.unique(self.y))]))
        numbers = np.array([classes.index(name) if name in classes else -1 for name in new])
        return replace(self, classes=classes, y=numbers[self.y])


@dataclass(frozen=True)
class Intake:
    """What became of the table's rows and columns."""

    data_set: str | None
    rows: int
    unlabelled: int
    distinct: int
    label: str | None
    dropped: Mapping[str, str]
    """Each column that is no feature, and why."""


def prepare(rows: pl.DataFrame, options: TableOptions, needs_labels: bool = True) -> tuple[Dataset, Intake]:
    """Without `needs_labels`, a table that has no label column is taken to be all normal."""
    wanted = rows if options.label else rows.drop(_named(rows.columns, options.drop))
    label = label_column(wanted, options.label) or label_column(rows, None)
    if label is None and needs_labels:
        raise OddwireError(
            f"found no labels in {listed(rows.columns, rows.width, 8)}; name their column with --label "
            "or, if all rows are normal, use --model strangeness"
        )
    types = attack_types(rows, label) if label else pl.repeat("normal", len(rows), eager=True).alias("label")
    labelling = Labelling.of(types, options.normal if label else None, options.classes)
    labelled = (types := labelling.known(types)).is_not_null()
    # Most work is saved by merging equal rows before their text is read.
    others = rows.drop(label or []).filter(labelled)
    others, types, counts = distinct_rows(others, types.drop_nulls(), np.ones(len(others), int))
    is_normal = labelling.classes(types) == labelling.normal
    features, dropped = _features(others, rows.columns, types, is_normal, options)
    data = dataset_of(*distinct_rows(features, types, counts), labelling)
    return data, Intake(data_set_of(rows.columns), len(rows), int((~labelled).sum()), len(data), label, dropped)


def dataset_of(features: pl.DataFrame, types: pl.Series, counts: Integers, labelling: Labelling) -> Dataset:
    named = labelling.classes(types)
    classes = tuple(sorted(named.unique().sort(), key=lambda name: name != labelling.normal))
    if len(classes) > MOST_CLASSES:
        raise OddwireError(
            f"column {types.name!r} has {len(classes):,} classes, too many for a label; try --classes binary"
        )
    y = named.cast(pl.Enum(classes)).to_physical().to_numpy().astype(np.int64)
    return Dataset(features, types, y, counts, equal_rows(features)[1], classes, labelling)


def equal_rows(rows: pl.DataFrame) -> tuple[Integers, Integers]:
    """Return where each distinct row first stands, and each row's number among those."""
    _, first, numbers = np.unique(rows.hash_rows().to_numpy(), return_index=True, return_inverse=True)
    order = np.argsort(first)  # hashes differ between releases of Polars, and the order of rows does not
    return first[order], np.argsort(order)[numbers]


def distinct_rows(rows: pl.DataFrame, types: pl.Series, counts: Integers) -> tuple[pl.DataFrame, pl.Series, Integers]:
    if not rows.width:
        raise OddwireError("no column is left to learn from; --keep names one to use all the same")
    first, numbers = equal_rows(rows.with_columns(types))
    return rows[first], types.gather(first), np.bincount(numbers, counts).astype(np.int64)


def _named(columns: Sequence[str], names: Sequence[str]) -> set[str]:
    return {require_column(columns, name) for name in ([names] if isinstance(names, str) else names)}


def _features(
    rows: pl.DataFrame, columns: Sequence[str], types: pl.Series, is_normal: pl.Series, options: TableOptions
) -> tuple[pl.DataFrame, dict[str, str]]:
    drop, keep, codes = (_named(columns, names) for names in (options.drop, options.keep, options.categorical))
    features, dropped = [], {}
    for column in rows:
        if column.name in drop:
            dropped[column.name] = "as asked"
        elif column.dtype.is_nested() or column.dtype == pl.Binary:
            dropped[column.name] = "not a number or a word"
        elif not column.count():
            dropped[column.name] = "empty"
        elif column.name not in keep | codes and (reason := reason_to_drop(column, types, is_normal)):
            dropped[column.name] = reason
        elif (typed := _typed(column, column.name in codes)).count():
            features.append(typed)
        else:
            dropped[column.name] = "empty"
    return pl.DataFrame(features), dropped


def _typed_as(column: pl.Series, is_category: bool) -> pl.Series:
    return values.categories(column) if is_category else values.numbers(column)


def _typed(column: pl.Series, is_code: bool) -> pl.Series:
    if is_code or not values.holds_numbers(column):
        return values.categories(column)
    return values.numbers(column, "; mend it, or name the column in --drop or --categorical")
