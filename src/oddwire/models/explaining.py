"""Says which features made a row strange, for any kind of model."""

import numpy as np
import polars as pl

from oddwire.conformal.arrays import Flags, Floats
from oddwire.conformal.neighbours import nearest
from oddwire.features.dataset import equal_rows
from oddwire.features.encoding import Feature, Inputs
from oddwire.models.model import Model, scored

MOST_REASONS, LEAST_SHARE = 3, 0.1
ROWS_AT_ONCE = 2048


def reasons(model: Model, rows: pl.DataFrame, alarms: pl.Series) -> pl.Series:
    """For each alarm, the few features that most set it apart from the nearest normal row. Null for other rows."""
    columns = model.encoding.columns_in(rows).filter(alarms)
    first, numbers = equal_rows(columns)
    found: list[list[str]] = []
    for part in columns[first].iter_slices(ROWS_AT_ONCE):
        found += _explained(model, part)
    positions = pl.repeat(None, len(rows), dtype=pl.Int64, eager=True).scatter(alarms.arg_true(), numbers)
    return pl.Series("reasons", [*found, None], pl.List(pl.String)).gather(positions)


def _explained(model: Model, columns: pl.DataFrame) -> list[list[str]]:
    rows, exemplars = model.encoding.encode(columns), Inputs(model.encoding, model.exemplars)
    usual = exemplars[nearest(rows.dense, exemplars.dense, 1)[:, 0]]
    differs = rows.filled != usual.filled
    # A Shapley value from two orders: the feature changes last, and it changes first.
    blame = _effects(model, usual, rows, differs) - _effects(model, rows, usual, differs)
    weighty = (blame > 0) & (blame >= LEAST_SHARE * blame.max(axis=1, keepdims=True))
    # If no one change moves the score, as in a tree, the largest difference is the best account.
    gaps = np.abs(rows.filled - usual.filled) / (np.abs(rows.filled) + np.abs(usual.filled) + 1)
    order = np.lexsort((-gaps, -np.where(weighty, blame, 0)))[:, :MOST_REASONS]
    return [
        [
            _reason(model.encoding.features[at], columns[row, at], rows.values[row, at], usual.values[row, at])
            for at in order[row, : max(1, weighty[row].sum())].tolist()
            if differs[row, at]
        ]
        for row in range(len(rows))
    ]


def _effects(model: Model, rows: Inputs, donors: Inputs, differs: Flags) -> Floats:
    """How much stranger each row gets by taking one feature from its donor."""
    members, features = np.nonzero(differs)
    changed = rows.values[members]
    changed[np.arange(len(members)), features] = donors.values[members, features]
    strangeness = scored(model.scorer, Inputs(rows.encoding, np.vstack([rows.values, changed]))).strangeness[:, 0]
    effects = np.zeros(differs.shape)
    effects[members, features] = strangeness[len(rows) :] - strangeness[members]
    return effects


def _reason(feature: Feature, cell: object, value: float, usual: float) -> str:
    def spelt(number: float) -> str:
        if np.isnan(number):
            return "missing"
        if feature.categories is None:
            return np.format_float_positional(np.float32(number), 4, trim="-")
        return feature.categories[int(number)] if number < len(feature.categories) else "a rare value"

    own = str(cell).strip()[:40] if feature.categories is not None and not np.isnan(value) else spelt(value)
    return f"{feature.name} is {own}, not {spelt(usual)}"
