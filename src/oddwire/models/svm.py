"""Support vector machines with a Gaussian kernel, fitted by scikit-learn on a sample: their cost is quadratic."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddwire.conformal.arrays import Floats
from oddwire.features.encoding import Inputs
from oddwire.models.contract import Examples, Learner, Scores
from oddwire.models.networks import one_against_rest


@dataclass(frozen=True)
class KernelMachine:
    vectors: Floats
    weights: Floats
    """A row for each vector, and a column for each class."""
    biases: Floats
    gamma: float

    def score(self, rows: Inputs) -> Scores:
        points, vectors = rows.dense.astype(np.float64), self.vectors.astype(np.float64)
        squares = np.square(points).sum(axis=1)[:, None] - 2 * points @ vectors.T + np.square(vectors).sum(axis=1)
        return Scores.of_strangeness(-(np.exp(-self.gamma * squares) @ self.weights + self.biases))


def _gamma(rows: Floats, sharpness: float) -> float:
    return sharpness / (float(rows.var(axis=0, dtype=np.float64).sum()) or 1.0)


def _weights(machines: Sequence[Any], rows: Floats) -> tuple[Floats, Floats]:
    used = np.unique(np.concatenate([machine.support_ for machine in machines]))
    weights = np.zeros((len(rows), len(machines)))
    for column, machine in zip(weights.T, machines, strict=True):
        column[machine.support_] = machine.dual_coef_[0]
    return rows[used], weights[used]


def fit_classes(
    examples: Examples, *, c: float = 10.0, sharpness: float = 1.0, rows_per_class: int = 5000
) -> KernelMachine:
    from sklearn.svm import SVC

    examples = examples.capped(rows_per_class)
    gamma = _gamma(rows := examples.rows.dense, sharpness)
    machines = one_against_rest(SVC(C=c, gamma=gamma), examples)
    (vectors, weights), biases = _weights(machines, rows), np.hstack([machine.intercept_ for machine in machines])
    if len(machines) == 1:
        weights, biases = np.hstack([-weights, weights]), np.hstack([-biases, biases])
    return KernelMachine(vectors, weights, biases, gamma)


def fit_normal(examples: Examples, *, nu: float = 0.05, sharpness: float = 1.0, rows: int = 10_000) -> KernelMachine:
    from sklearn.svm import OneClassSVM

    points = examples.capped(rows).rows.dense
    machine = OneClassSVM(nu=nu, gamma=_gamma(points, sharpness)).fit(points)
    # With no bias, far rows stay apart instead of all rounding to it.
    return KernelMachine(*_weights([machine], points), np.zeros(1), machine.gamma)


CLASSES = Learner(fit_classes, {"c": (1.0, 10.0, 100.0), "sharpness": (0.5, 2.0)})
NORMAL = Learner(fit_normal, {"nu": (0.01, 0.1), "sharpness": (0.5, 2.0)}, one_class=True)
