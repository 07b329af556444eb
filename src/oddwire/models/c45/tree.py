"""The finished tree in flat arrays: it scores rows, and reads as rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from oddwire.conformal.arrays import Floats, Integers
from oddwire.features.encoding import Encoding, Inputs
from oddwire.models.c45.growing import Grower
from oddwire.models.c45.nodes import Node, Share, Split
from oddwire.models.c45.pruning import Pruner
from oddwire.models.contract import Examples, Learner, Scores
from oddwire.records.wording import counted


@dataclass(frozen=True)
class DecisionTree:
    """Nodes in breadth-first order, so that each one's children stand together."""

    feature: Integers
    threshold: Floats
    branches: Integers
    counts: Floats

    @classmethod
    def of(cls, root: Node) -> "DecisionTree":
        nodes = [root]
        for node in nodes:
            nodes += node.children
        splits = (node.split or Split(0, np.nan, 0) for node in nodes)
        feature, threshold, branches = map(np.array, zip(*splits, strict=True))
        return cls(feature, threshold, branches, np.array([node.counts for node in nodes]))

    def score(self, rows: Inputs) -> Scores:
        """Strangeness has Laplace's correction, so that a large pure leaf is surer than a small one."""
        shares, smoothed = np.zeros((2, len(rows), self.counts.shape[1]))
        waiting = [(0, self.counts[0], Share(np.arange(len(rows)), np.ones(len(rows))))]
        while waiting:
            node, inherited, (members, weights) = waiting.pop()
            counts = self.counts[node] if self.counts[node].any() else inherited / inherited.sum()
            if children := self._children(node):
                split, sizes = self._split(node), self.counts[children.start : children.stop].sum(axis=1)
                parts = zip(children, split.divide(rows.values[members, split.feature], weights, sizes), strict=True)
                waiting += [(child, counts, Share(members[at], part)) for child, (at, part) in parts if len(at)]
            else:
                shares[members] += np.outer(weights, counts / counts.sum())
                smoothed[members] += np.outer(weights, (counts + 1) / (counts + 1).sum())
        return Scores(1 - smoothed, shares)

    def rules(self, encoding: Encoding, classes: Sequence[str]) -> list[str]:
        """A rule for each leaf that fitted rows reached, the most used first."""
        leaves = sorted(self._leaves(0, {}, encoding), key=lambda leaf: -self.counts[leaf[0]].sum())
        return [
            f"if {' and '.join(conditions) or 'anything'} then {classes[counts.argmax()]} "
            f"({counted(round(counts.sum()), 'row')}, {counts.sum() - counts.max():,.0f} wrong)"
            for node, conditions in leaves
            if (counts := self.counts[node]).any()
        ]

    def _leaves(self, node: int, conditions: dict[str, str], encoding: Encoding) -> Iterator[tuple[int, list[str]]]:
        """A later bound on a feature is the tighter one, and takes the earlier one's place."""
        if not self.branches[node]:
            yield node, [f"{subject} {value}" for subject, value in conditions.items()]
        feature = encoding.features[self.feature[node]]
        for branch, child in enumerate(self._children(node)):
            if feature.categories:
                condition = {f"{feature.name} =": feature.categories[branch]}
            else:
                bound = np.format_float_positional(np.float32(self.threshold[node]), trim="-")
                condition = {f"{feature.name} {'>' if branch else '<='}": bound}
            yield from self._leaves(child, conditions | condition, encoding)

    def _split(self, node: int) -> Split:
        return Split(int(self.feature[node]), float(self.threshold[node]), int(self.branches[node]))

    def _children(self, node: int) -> range:
        first = max(1 + int(self.branches[:node].sum()), node + 1)
        return range(first, first + int(self.branches[node]))


def fit(examples: Examples, *, confidence: float = 0.25, smallest_leaf: int = 2, prune: bool = True) -> DecisionTree:
    root = Grower(examples, smallest_leaf).tree()
    if prune:
        Pruner(examples, confidence).prune(root, Share(np.arange(len(examples.y)), examples.weights))
    return DecisionTree.of(root)


LEARNER = Learner(fit, {"confidence": (0.05, 0.25, 0.5), "smallest_leaf": (2, 10)}, dense=False)
