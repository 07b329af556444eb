"""Error-based pruning: a subtree gives way to a leaf, or to its largest branch, unless it promises fewer errors."""

from collections.abc import Iterator
from math import sqrt
from statistics import NormalDist

import numpy as np

from oddwire.conformal.arrays import Floats
from oddwire.models.c45.nodes import Node, Share
from oddwire.models.contract import Examples

SIMPLICITY = 0.1  # errors that a smaller tree is allowed


class Pruner:
    def __init__(self, examples: Examples, confidence: float) -> None:
        self._examples, self._confidence, self._classes = examples, confidence, examples.class_count
        self._z = NormalDist().inv_cdf(1 - confidence)

    def prune(self, node: Node, share: Share) -> float:
        """Return the errors expected of what remains."""
        node.counts = self._counts(share)
        as_leaf = self._expected_errors(node.counts)
        if not node.children:
            return as_leaf
        as_is = sum(self.prune(child, part) for child, part in self._pass_down(node, share))
        largest = max(node.children, key=lambda child: child.counts.sum())
        as_largest = self._errors_with(largest, share)
        if as_leaf <= min(as_is, as_largest) + SIMPLICITY:
            node.split, node.children = None, []
            return as_leaf
        if as_largest <= as_is + SIMPLICITY:
            node.split, node.children = largest.split, largest.children
            return self.prune(node, share)
        return as_is

    def _errors_with(self, node: Node, share: Share) -> float:
        if not node.children or not len(share.rows):
            return self._expected_errors(self._counts(share))
        return sum(self._errors_with(child, part) for child, part in self._pass_down(node, share))

    def _pass_down(self, node: Node, share: Share) -> Iterator[tuple[Node, Share]]:
        assert node.split
        parts = node.split.divide(self._examples.rows.values[share.rows, node.split.feature], share.weights)
        for child, (positions, weights) in zip(node.children, parts, strict=True):
            yield child, Share(share.rows[positions], weights)

    def _counts(self, share: Share) -> Floats:
        return np.bincount(self._examples.y[share.rows], share.weights, self._classes).astype(float)

    def _expected_errors(self, counts: Floats) -> float:
        weights = counts.tolist()
        return self._upper_limit(total, total - max(weights)) if (total := sum(weights)) > 0 else 0.0

    def _upper_limit(self, total: float, errors: float) -> float:
        """The upper confidence limit of a binomial count: exact for no errors, else by the normal approximation."""
        if errors < 1:
            none = float(total * (1 - self._confidence ** (1 / total)))
            return none + errors * (self._upper_limit(total, 1) - none)
        if errors + 0.5 >= total:
            return max(total, errors)
        rate, z = (errors + 0.5) / total, self._z
        margin = z * sqrt(rate * (1 - rate) / total + z * z / (4 * total * total))
        return total * (rate + z * z / (2 * total) + margin) / (1 + z * z / total)
