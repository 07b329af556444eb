"""Grows the tree. Each distinct value of each feature has a slot, so one count weighs all the splits of a node."""

from typing import NamedTuple

import numpy as np

from oddwire.conformal.arrays import Floats, Integers
from oddwire.models.c45.nodes import Node, Split
from oddwire.models.contract import Examples

DEEPEST = 200
TOLERANCE = 1e-6


class Slots(NamedTuple):
    """Ordered by feature, then by value. A feature's missing values have the last."""

    of_cells: Integers
    feature: Integers
    value: Floats


def _n_log_n(counts: Floats) -> Floats:
    return np.asarray(counts * np.log2(np.maximum(counts, 1e-300)))


def _disorder(counts: Floats) -> Floats:
    """The entropy of each column of class counts, times its weight."""
    return np.asarray(_n_log_n(counts.sum(axis=0)) - _n_log_n(counts).sum(axis=0))


class Grower:
    def __init__(self, examples: Examples, smallest_leaf: int) -> None:
        self._examples, self._smallest, self._classes = examples, smallest_leaf, examples.class_count
        self._is_number, self._sizes = examples.rows.encoding.is_number, examples.rows.encoding.sizes
        values = examples.rows.values
        columns = np.where(~self._is_number & (values == self._sizes), np.nan, values).T
        self._values, cells = zip(*(np.unique(column, return_inverse=True) for column in columns), strict=True)
        widths = np.array([*map(len, self._values)])
        features = np.repeat(np.arange(len(widths)), widths)
        self._all = Slots(np.column_stack(cells) + np.cumsum(widths) - widths, features, np.concatenate(self._values))

    def tree(self) -> Node:
        return self._grow(self._all, self._examples.y, self._examples.weights, DEEPEST)[0]

    def _grow(self, slots: Slots, y: Integers, weights: Floats, depth_left: int) -> tuple[Node, float]:
        """Return the subtree, and its errors on these rows."""
        node = Node(np.bincount(y, weights, self._classes).astype(float))
        if node.counts.sum() < 2 * self._smallest or node.errors < TOLERANCE or not depth_left:
            return node, node.errors
        slots, counts = self._count(slots, y, weights)
        if (split := self._best_split(slots, counts, float(node.counts.sum()))) is None:
            return node, node.errors
        grown = [
            self._grow(slots._replace(of_cells=slots.of_cells[rows]), y[rows], parts, depth_left - 1)
            for rows, parts in split.divide(slots.value[slots.of_cells[:, split.feature]], weights)
        ]
        if (errors := sum(errors for _, errors in grown)) >= node.errors - 1e-3:
            return node, node.errors
        return Node(node.counts, split, [child for child, _ in grown]), errors

    def _count(self, slots: Slots, y: Integers, weights: Floats) -> tuple[Slots, Floats]:
        """Weigh each class in each slot, and forget the empty slots."""
        size, width = len(slots.value), slots.of_cells.shape[1]
        cells = (slots.of_cells + size * y[:, None]).ravel()
        repeated = None if (weights == 1).all() else np.repeat(weights, width)
        counts = np.bincount(cells, repeated, self._classes * size).reshape(self._classes, size).astype(float)
        used = counts.any(axis=0)
        kept = Slots((np.cumsum(used) - 1).take(slots.of_cells), slots.feature[used], slots.value[used])
        return kept, counts.compress(used, axis=1)

    def _best_split(self, slots: Slots, counts: Floats, total: float) -> Split | None:
        """Of the splits with at least the average gain, pick the one with the best gain ratio."""
        counts = counts * ~np.isnan(slots.value)
        starts = np.searchsorted(slots.feature, np.arange(len(self._sizes)))
        known, sizes = np.add.reduceat(counts, starts, axis=1), counts.sum(axis=0)

        # A category: a branch for each slot.
        disorder = np.add.reduceat(_disorder(counts), starts)
        spread = np.add.reduceat(_n_log_n(sizes), starts)
        usable = np.add.reduceat(sizes >= self._smallest - TOLERANCE, starts) >= 2

        # A number: a cut after each slot, and a price for having had so many to choose from.
        running = np.cumsum(counts, axis=1)
        left = running - (running - counts)[:, starts].take(slots.feature, axis=1)
        right = np.maximum(known.take(slots.feature, axis=1) - left, 0)
        fewest = np.maximum(np.minimum(0.1 * known.sum(axis=0) / self._classes, 25), self._smallest)[slots.feature]
        allowed = np.minimum(left.sum(axis=0), right.sum(axis=0)) >= fewest - TOLERANCE
        after_cut = np.where(allowed, _disorder(left) + _disorder(right), np.inf)
        least = np.minimum.reduceat(after_cut, starts)
        is_best = after_cut <= least[slots.feature] + TOLERANCE
        cut = np.minimum.reduceat(np.where(is_best, np.arange(len(sizes)), len(sizes)), starts)
        price = np.log2(np.maximum(np.add.reduceat(allowed, starts), 1))

        is_number = self._is_number
        gain = (_disorder(known) - np.where(is_number, least + price, disorder)) / total
        if not (usable := np.where(is_number, gain > TOLERANCE, usable)).any():
            return None
        spread = np.where(is_number, _n_log_n(left[:, cut].sum(axis=0)) + _n_log_n(right[:, cut].sum(axis=0)), spread)
        unknown = np.maximum(total - known.sum(axis=0), 0)
        split_information = np.maximum((total * np.log2(total) - spread - _n_log_n(unknown)) / total, TOLERANCE)
        ratio = np.where(usable & (gain >= gain[usable].mean() - 1e-3), gain / split_information, 0)
        if ratio.max() <= TOLERANCE:
            return None
        feature = int(np.argmax(ratio >= ratio.max() - TOLERANCE))
        if not is_number[feature]:
            return Split(feature, np.nan, int(self._sizes[feature]))
        # The threshold is a value from the table: the largest that is not past the middle of the gap.
        below, above = slots.value[cut[feature] : cut[feature] + 2].astype(float)
        values = self._values[feature]
        return Split(feature, float(values[np.searchsorted(values, (below + above) / 2, side="right") - 1]), 2)
