"""What each kind of mistake costs."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import polars as pl

from oddwire.errors import OddwireError
from oddwire.features.values import numbers

Costs: TypeAlias = Mapping[str, Mapping[str, float]]
"""By true class, then by predicted class."""

_KDD_ORDER = ("normal", "probe", "dos", "u2r", "r2l")
_KDD_ROWS = ((0, 1, 2, 2, 2), (1, 0, 2, 2, 2), (2, 1, 0, 2, 2), (3, 2, 2, 0, 2), (4, 2, 2, 2, 0))
KDD_COSTS: Costs = {
    truth: dict(zip(_KDD_ORDER, row, strict=True)) for truth, row in zip(_KDD_ORDER, _KDD_ROWS, strict=True)
}


def costs_of(table: pl.DataFrame) -> Costs:
    """Read a table with a row for each true class, named in its first column, and a column for each predicted one."""
    names = table.columns
    # Classes that are numbers make the header look like data.
    if len(table) > 1 and all(name.startswith("unnamed_") for name in names):
        names, table = [str(cell) for cell in table.row(0)], table[1:]
    truths, *columns = table.get_columns()
    prices = {name: numbers(column).to_list() for name, column in zip(names[1:], columns, strict=True)}
    return {str(truth): {name: row[at] for name, row in prices.items()} for at, truth in enumerate(truths)}


def usual_costs(classes: Iterable[str]) -> Costs | None:
    return KDD_COSTS if {name.casefold() for name in classes} <= KDD_COSTS.keys() else None


def total_cost(outcomes: Iterable[tuple[str, str, int]], costs: Costs) -> float:
    """Add up counts of true and predicted classes."""
    prices = {
        (truth.strip().casefold(), named.strip().casefold()): price
        for truth, row in costs.items()
        for named, price in row.items()
    }
    total = 0.0
    for truth, named, count in outcomes:
        if (price := prices.get((truth.casefold(), named.casefold()))) is None:
            raise OddwireError(f"the cost matrix has no entry for true {truth} and predicted {named}")
        total += price * count
    return total
