"""Binary trees in flat arrays, summed: what boosting and both kinds of forest come to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oddwire.conformal.arrays import Floats, Integers

LEAF = -1
MASK_BITS = 32
CELLS_AT_ONCE = 1 << 16  # rows times trees: what a core's cache holds


class Tree(NamedTuple):
    """Nodes in depth-first order, so that a left child follows its parent. Left is `value <= threshold`."""

    feature: Integers
    threshold: Floats
    right: Integers
    value: Floats


@dataclass(frozen=True)
class Trees:
    roots: Integers
    feature: Integers
    threshold: Floats
    right: Integers
    value: Floats
    """A row for each node."""

    def __post_init__(self) -> None:
        if ((self.feature != LEAF) & (self.right <= np.arange(len(self.right)))).any():
            raise ValueError("a tree has a loop")

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> "Trees":
        sizes = [len(tree.feature) for tree in trees]
        roots = np.cumsum(sizes) - sizes
        feature, threshold, right, value = map(np.concatenate, zip(*trees, strict=True))
        right = (right + np.repeat(roots, sizes)).astype(np.int32)
        return cls(roots, np.maximum(feature, LEAF).astype(np.int32), threshold, right, value.astype(np.float32))

    def sums(self, rows: Floats, turns: int = 1) -> Floats:
        """Add up the values of each row's leaves. With `turns`, the trees add to so many columns in turn."""
        step, sums = max(16, CELLS_AT_ONCE // len(self.roots)), []
        bins = [np.searchsorted(cuts, rows[:, feature]) for feature, cuts, _ in self._masks]
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            leaves = self._by_masks([each[part] for each in bins]) if self._masks else self._by_descent(rows[part])
            values = self.value.take(leaves, axis=0).reshape(len(leaves), len(self.roots) // turns, -1)
            sums.append(np.einsum("ijk->ik", values.astype(np.float64)))
        return np.concatenate(sums)

    def _by_descent(self, rows: Floats) -> Integers:
        nodes = np.tile(self.roots, len(rows))
        cells = np.repeat(np.arange(len(rows)) * rows.shape[1], len(self.roots))
        moving = np.arange(len(nodes))
        while len(moving := moving[self.feature[nodes[moving]] != LEAF]):
            at = nodes[moving]
            goes_left = rows.take(cells[moving] + self.feature[at]) <= self.threshold[at]
            nodes[moving] = np.where(goes_left, at + 1, self.right[at])
        return nodes.reshape(len(rows), -1)

    def _by_masks(self, bins: Sequence[Integers]) -> Integers:
        """As in QuickScorer: each failed test rules out the leaves on its left, and the first that remains is it."""
        tables = (table.take(each, axis=0) for each, (_, _, table) in zip(bins, self._masks, strict=True))
        remaining = next(tables)
        for table in tables:
            remaining &= table
        ruled_out = np.bitwise_count(~remaining & (remaining - np.uint32(1)))
        return np.asarray(self._leaves.take(self._leaves_before[self.roots] + ruled_out))

    @cached_property
    def _leaves(self) -> Integers:
        return np.flatnonzero(self.feature == LEAF)

    @cached_property
    def _leaves_before(self) -> Integers:
        return np.concatenate([[0], np.cumsum(self.feature == LEAF)])

    @cached_property
    def _masks(self) -> list[tuple[int, Floats, Integers]]:
        """For each feature, its cuts and the leaves that a value between two of them leaves open, as bits."""
        before = self._leaves_before
        masks: list[tuple[int, Floats, Integers]] = []
        if np.diff(before[self.roots], append=before[-1]).max() > MASK_BITS:
            return masks
        for feature in np.unique(self.feature[self.feature != LEAF]):
            nodes = np.flatnonzero(self.feature == feature)
            trees = np.searchsorted(self.roots, nodes, side="right") - 1
            first, last = (before[ends] - before[self.roots[trees]] for ends in (nodes, self.right[nodes]))
            cuts, places = np.unique(self.threshold[nodes], return_inverse=True)
            table = np.full((len(cuts) + 1, len(self.roots)), 2**MASK_BITS - 1, np.uint32)
            np.bitwise_and.at(table, (places + 1, trees), ~((1 << last) - (1 << first)).astype(np.uint32))
            masks.append((int(feature), cuts, np.bitwise_and.accumulate(table)))
        return masks
