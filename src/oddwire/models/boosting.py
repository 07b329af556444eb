"""Gradient boosting, fitted by LightGBM."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddwire.features.encoding import Inputs
from oddwire.models.contract import Examples, Learner, Scores
from oddwire.models.trees import LEAF, Tree, Trees


@dataclass(frozen=True)
class Boosted:
    trees: Trees
    turns: int
    """The number of classes, or 1 for two."""

    def score(self, rows: Inputs) -> Scores:
        return Scores.of_margins(self.trees.sums(rows.filled, self.turns))


def fit(examples: Examples, *, rounds: int = 40, leaves: int = 24, learning_rate: float = 0.25) -> Boosted:
    # OpenMP's threads otherwise spin while they wait, which on a busy machine makes a fit several times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import lightgbm

    turns = examples.class_count if examples.class_count > 2 else 1
    settings = {
        "objective": "multiclass" if turns > 1 else "binary",
        "num_class": turns,
        "num_leaves": leaves,
        "learning_rate": learning_rate,
        "min_data_in_leaf": int(np.clip(len(examples.y) // 50, 1, 10)),
        "min_data_in_bin": 1,
        # Without these two, a rare class's first steps are huge and the fit diverges.
        "lambda_l2": 1.0,
        "max_delta_step": 4.0,
        "feature_fraction": 0.5,
        "feature_pre_filter": False,
        "use_missing": False,
        "deterministic": True,
        "force_col_wise": True,
        "seed": examples.seed,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(examples.rows.filled, examples.y, weight=examples.weights)
    dump = lightgbm.train(settings, data, rounds).dump_model()
    return Boosted(Trees.of([_flat(tree["tree_structure"]) for tree in dump["tree_info"]]), turns)


def _flat(root: dict[str, Any]) -> Tree:
    nodes: list[list[Any]] = []

    def visit(node: dict[str, Any]) -> None:
        fields = [node.get("split_feature", LEAF), node.get("threshold", 0.0), 0, [node.get("leaf_value", 0.0)]]
        nodes.append(fields)
        if "left_child" in node:
            visit(node["left_child"])
            fields[Tree._fields.index("right")] = len(nodes)
            visit(node["right_child"])

    visit(root)
    return Tree(*map(np.array, zip(*nodes, strict=True)))


LEARNER = Learner(fit, {"rounds": (40, 120), "leaves": (12, 32)}, dense=False)
