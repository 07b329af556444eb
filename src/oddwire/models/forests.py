"""The random forest and the isolation forest, fitted by scikit-learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddwire.conformal.arrays import Floats
from oddwire.features.encoding import Inputs
from oddwire.models.contract import Examples, Learner, Scores
from oddwire.models.trees import Tree, Trees


@dataclass(frozen=True)
class Forest:
    """A leaf holds each class's share of it or, in an isolation forest, how many cuts it takes to get there."""

    trees: Trees

    def score(self, rows: Inputs) -> Scores:
        return Scores.of_strangeness(-self.trees.sums(rows.filled) / len(self.trees.roots))


def fit_random(examples: Examples, *, trees: int = 100, smallest_leaf: int = 1) -> Forest:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(trees, min_samples_leaf=smallest_leaf, n_jobs=-1, random_state=examples.seed)
    forest.fit(examples.rows.filled, examples.y, examples.weights)
    return Forest(Trees.of([flattened(each.tree_, each.tree_.value[:, 0]) for each in forest.estimators_]))


def fit_isolation(examples: Examples, *, trees: int = 100, rows_per_tree: int = 256) -> Forest:
    from sklearn.ensemble import IsolationForest

    forest = IsolationForest(
        n_estimators=trees, max_samples=min(rows_per_tree, len(examples.y)), random_state=examples.seed
    ).fit(examples.rows.filled)
    grown = [each.tree_ for each in forest.estimators_]
    depths = [tree.compute_node_depths() - 1 + _cuts_to_isolate(tree.n_node_samples) for tree in grown]
    return Forest(Trees.of([flattened(tree, depth[:, None]) for tree, depth in zip(grown, depths, strict=True)]))


def _cuts_to_isolate(rows: Floats) -> Floats:
    """The mean depth of the subtree that was not grown for a leaf's rows."""
    many = 2 * (np.log(np.maximum(rows - 1, 1)) + np.euler_gamma) - 2 * (rows - 1) / rows
    return np.where(rows > 2, many, rows - 1)


def flattened(tree: Any, values: Floats) -> Tree:
    return Tree(tree.feature, tree.threshold, tree.children_right, values)


RANDOM = Learner(fit_random, {"trees": (50, 150), "smallest_leaf": (1, 5)}, dense=False)
ISOLATION = Learner(fit_isolation, {"rows_per_tree": (128, 256, 2048)}, dense=False, one_class=True)
