"""Typed columns as matrices. An encoding is learnt from the fitted rows alone, and travels with the model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from oddwire.conformal.arrays import Flags, Floats, Integers
from oddwire.errors import OddwireError
from oddwire.features import values
from oddwire.features.labels import find_column
from oddwire.records.wording import counted, listed

MOST_CATEGORIES = 100  # of one column; rarer values count as unseen


@dataclass(frozen=True)
class Feature:
    name: str
    categories: tuple[str, ...] | None
    """None for numbers. They run from the most normal to the least, so that a tree can cut them like numbers."""
    fill: float
    """Stands for a missing value."""
    centre: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Encoding:
    features: tuple[Feature, ...]
    farthest: float = 10.0
    """Caps a standardised number, so that no one feature outweighs all the others."""
    products: bool = False
    """Whether dense rows also have the product of each pair of numbers."""

    @classmethod
    def learn(cls, rows: pl.DataFrame, is_normal: Flags) -> "Encoding":
        return cls(tuple((_category if column.dtype == pl.String else _number)(column, is_normal) for column in rows))

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def is_number(self) -> Flags:
        return np.array([feature.categories is None for feature in self.features])

    @cached_property
    def sizes(self) -> Integers:
        """Each feature's number of categories."""
        return np.array([len(feature.categories or ()) for feature in self.features])

    def only(self, positions: Integers) -> "Encoding":
        return replace(self, features=tuple(self.features[position] for position in positions))

    def columns_in(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Pick the features by name, whatever their order and letter case."""
        columns = rows.columns
        found = {name: find_column(columns, name) for name in self.names}
        if missing := [name for name, column in found.items() if column is None]:
            needs = f"{counted(len(missing), 'column')} that the model needs"
            raise OddwireError(f"the table lacks {needs}: {listed(missing, len(missing), 8)}")
        return pl.DataFrame([rows[column].alias(name) for name, column in found.items() if column])

    def encode(self, rows: pl.DataFrame) -> "Inputs":
        columns = map(_encoded, self.columns_in(rows), self.features)
        return Inputs(self, pl.DataFrame([*columns]).to_numpy(order="c"))

    def trial(self, exemplars: Floats) -> "Inputs":
        """A row to try a model with."""
        return Inputs(self, exemplars[:1])


@dataclass(frozen=True)
class Inputs:
    """Rows, in the forms that the kinds of model want."""

    encoding: Encoding
    values: Floats
    """A category is its position, an unseen one comes after the last, and what is missing is NaN."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Flags | Integers) -> "Inputs":
        return Inputs(self.encoding, self.values[rows])

    @property
    def identity(self) -> Floats:
        """Equal for equal rows only."""
        return self.filled

    @cached_property
    def filled(self) -> Floats:
        """For trees."""
        fills = np.array([feature.fill for feature in self.encoding.features], np.float32)
        return np.where(np.isnan(self.values), fills, self.values)

    @cached_property
    def dense(self) -> Floats:
        """For distances and weights: standardised logarithms, then a 0 or 1 for each category."""
        encoding, is_number, farthest = self.encoding, self.encoding.is_number, self.encoding.farthest
        centres, scales = np.array([(each.centre, each.scale) for each in encoding.features], np.float32)[is_number].T
        numbers = np.clip((_logarithm(self.filled[:, is_number]) - centres) / scales, -farthest, farthest)
        widths = encoding.sizes[~is_number] + 1
        indicators = np.zeros((len(self), widths.sum()), np.float32)
        for column, start in zip(self.values[:, ~is_number].T, np.cumsum(widths) - widths, strict=True):
            known = np.flatnonzero(~np.isnan(column))
            indicators[known, start + column[known].astype(int)] = 1
        first, second = np.triu_indices(numbers.shape[1] if encoding.products else 0)
        return np.hstack([numbers, indicators, numbers[:, first] * numbers[:, second] / farthest])


def _logarithm(numbers: Floats) -> Floats:
    """Counts and sizes span many orders of magnitude."""
    return np.asarray(np.copysign(np.log1p(np.abs(numbers)), numbers))


def _number(column: pl.Series, is_normal: Flags) -> Feature:
    numbers = column.to_numpy()
    missing = np.isnan(numbers)
    if missing.all():
        return Feature(column.name, None, 0.0)
    # If some rows lack it, that may be telling, so it gets a value of its own.
    fill = float(np.nanmin(numbers) - 1 if missing.any() else np.median(numbers[is_normal]))
    logarithms = _logarithm(np.where(missing, fill, numbers))
    spread = float(logarithms.std(dtype=np.float64))
    return Feature(column.name, None, fill, float(logarithms[is_normal].mean()), spread if spread > 1e-12 else 1.0)


def _category(column: pl.Series, is_normal: Flags) -> Feature:
    rows = pl.DataFrame({"value": column, "normal": is_normal}).drop_nulls()
    seen = rows.group_by("value").agg(pl.len(), pl.sum("normal"))
    seen = seen.sort("len", "value", descending=[True, False]).head(MOST_CATEGORIES)
    names = seen.sort(-(pl.col("normal") + 0.5) / (pl.col("len") + 1), "value")["value"].to_list()
    commonest = -1 if column.has_nulls() else names.index(seen.sort("normal", "value")["value"][-1])
    return Feature(column.name, tuple(names), float(commonest))


def _encoded(column: pl.Series, feature: Feature) -> pl.Series:
    if column.dtype.is_nested():
        raise OddwireError(f"column {column.name!r} should hold numbers or words, but holds lists")
    if feature.categories is None:
        return values.numbers(column)
    text = values.categories(column)
    positions = text.cast(pl.Enum(feature.categories), strict=False).to_physical().cast(pl.Float32)
    return positions.fill_null(len(feature.categories)).set(text.is_null(), None)
