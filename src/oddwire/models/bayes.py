"""Bayesian networks over binned features: naive, or tree-augmented so that each feature may depend on one other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import prod

import numpy as np

from oddwire.conformal.arrays import Floats, Integers
from oddwire.features.encoding import Inputs
from oddwire.models.contract import Examples, Learner, Scores

NO_PARENT = -1
TAILS = (0.01, 0.99, 1.0)  # so that a value beyond the usual ones does not pass for merely high or low
ROWS_FOR_STRUCTURE = 5000  # of each class


@dataclass(frozen=True)
class BayesianNetwork:
    cuts: tuple[Floats, ...]
    parents: Integers
    priors: Floats
    tables: tuple[Floats, ...]
    """Each feature's log probabilities, by its parent's bin, its own bin and the class."""

    def score(self, rows: Inputs) -> Scores:
        return Scores.of_margins(self.log_likelihoods(rows) + self.priors)

    def log_likelihoods(self, rows: Inputs) -> Floats:
        bins, sums = binned(rows, self.cuts), np.zeros((len(rows), len(self.priors)))
        for own, parent, table in zip(bins, self.parents, self.tables, strict=True):
            cells = own if parent == NO_PARENT else bins[parent] * table.shape[1] + own
            sums += table.reshape(-1, len(self.priors)).take(cells, axis=0)
        return sums


@dataclass(frozen=True)
class Density:
    """How unlikely a row is in each class, whatever the other classes are like."""

    network: BayesianNetwork

    def score(self, rows: Inputs) -> Scores:
        return Scores.of_strangeness(-self.network.log_likelihoods(rows))


def equal_frequency_cuts(rows: Inputs, bins: int, tails: Sequence[float] = ()) -> tuple[Floats, ...]:
    """Categories keep a bin each. `tails` are more quantiles to cut at."""
    levels, encoding = [*np.linspace(0, 1, bins + 1)[:-1], *tails], rows.encoding
    return tuple(
        np.unique(np.quantile(column, levels, method="lower")) if is_number else np.arange(-1.0, size)
        for column, is_number, size in zip(rows.filled.T, encoding.is_number, encoding.sizes, strict=True)
    )


def binned(rows: Inputs, cuts: Sequence[Floats]) -> list[Integers]:
    return [np.searchsorted(each, column) for each, column in zip(cuts, rows.filled.T, strict=True)]


def joint_counts(examples: Examples, *variables: Integers, sizes: Sequence[int]) -> Floats:
    """The weight of each combination of these variables' values and the class."""
    shape = (*sizes, examples.class_count)
    cells = examples.y + sum(each * prod(shape[axis + 1 :]) for axis, each in enumerate(variables))
    return np.bincount(cells, examples.weights, prod(shape)).astype(float).reshape(shape)


def shared_information(counts: Floats) -> float:
    """The mutual information of the first two axes given any others, times the total weight."""
    from scipy.special import xlogy

    margins = ((1, counts), (1, counts.sum(axis=(0, 1))), (-1, counts.sum(axis=0)), (-1, counts.sum(axis=1)))
    return float(sum(sign * xlogy(margin, margin).sum() for sign, margin in margins))


def _fit(examples: Examples, cuts: tuple[Floats, ...], smoothing: float, shaping: Examples | None) -> BayesianNetwork:
    """The `shaping` rows decide which feature depends on which. With none, none does."""
    columns, sizes = binned(examples.rows, cuts), [len(each) + 1 for each in cuts]
    parents = _chow_liu_tree(shaping.capped(ROWS_FOR_STRUCTURE), cuts) if shaping else np.full(len(cuts), NO_PARENT)
    tables = []
    for own, parent in enumerate(parents):
        given, size = (np.zeros_like(examples.y), 1) if parent == NO_PARENT else (columns[parent], sizes[parent])
        counts = joint_counts(examples, given, columns[own], sizes=(size, sizes[own])) + smoothing
        tables.append(np.log(counts / counts.sum(axis=1, keepdims=True)))
    return BayesianNetwork(cuts, parents, np.log(np.bincount(examples.y, examples.weights)), tuple(tables))


def _chow_liu_tree(examples: Examples, cuts: Sequence[Floats]) -> Integers:
    """Span the features by the pairs that say most about each other, given the class."""
    from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

    columns, sizes = binned(examples.rows, cuts), [len(each) + 1 for each in cuts]
    costs = np.zeros((len(columns), len(columns)))
    for one, other in combinations(range(len(columns)), 2):
        counts = joint_counts(examples, columns[one], columns[other], sizes=(sizes[one], sizes[other]))
        costs[one, other] = -1 - shared_information(counts)  # a cost of 0 would mean no edge
    parents = breadth_first_order(minimum_spanning_tree(costs), 0, directed=False)[1]
    return np.asarray(np.maximum(parents, NO_PARENT))


def fit_naive(examples: Examples, *, bins: int = 16, smoothing: float = 0.5) -> BayesianNetwork:
    return _fit(examples, equal_frequency_cuts(examples.rows, bins), smoothing, None)


def fit_augmented(examples: Examples, *, bins: int = 16, smoothing: float = 0.1) -> BayesianNetwork:
    return _fit(examples, equal_frequency_cuts(examples.rows, bins), smoothing, examples)


def fit_density(examples: Examples, *, bins: int = 16, smoothing: float = 0.02) -> Density:
    """The bins and the tree follow the normal rows, since departures from those matter most."""
    cuts = equal_frequency_cuts(examples.rows[examples.sample(0, 4 * ROWS_FOR_STRUCTURE)], bins, TAILS)
    return Density(_fit(examples, cuts, smoothing, examples[examples.y == 0]))


NAIVE = Learner(fit_naive, {"bins": (8, 16, 64)}, dense=False)
AUGMENTED = Learner(fit_augmented, {"bins": (8, 16, 32)}, dense=False)
