"""Layers of weights: one for logistic regression, more for a neural network. Fitted by scikit-learn."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddwire.conformal.arrays import Floats
from oddwire.features.encoding import Inputs
from oddwire.models.contract import Examples, Learner, Scores


@dataclass(frozen=True)
class Network:
    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def score(self, rows: Inputs) -> Scores:
        signal = rows.dense.astype(np.float64)
        for depth, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            signal = (np.maximum(signal, 0) if depth else signal) @ weights + bias
        return Scores.of_margins(signal)


@contextmanager
def bounded_effort() -> Iterator[None]:
    """A fit that stops at its limit of steps is calibrated like any other."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield


def one_against_rest(estimator: Any, examples: Examples) -> list[Any]:
    from sklearn.base import clone

    rows, numbers = examples.rows.dense, range(examples.class_count) if examples.class_count > 2 else [1]
    with bounded_effort():
        return [clone(estimator).fit(rows, examples.y == number, sample_weight=examples.weights) for number in numbers]


def _linear(estimator: Any, examples: Examples) -> Network:
    fitted = one_against_rest(estimator, examples)
    return Network((np.vstack([each.coef_ for each in fitted]).T,), (np.hstack([each.intercept_ for each in fitted]),))


def fit_logistic(examples: Examples, *, c: float = 1.0, l1_ratio: float = 0.0) -> Network:
    from sklearn.linear_model import LogisticRegression

    solver = {0.0: "lbfgs", 1.0: "liblinear"}.get(l1_ratio, "saga")
    settings = {"C": c, "l1_ratio": l1_ratio, "solver": solver, "max_iter": 200, "random_state": examples.seed}
    return _linear(LogisticRegression(**settings), examples)


def fit_sgd(examples: Examples, *, alpha: float = 1e-4, l1_ratio: float = 0.0) -> Network:
    from sklearn.linear_model import SGDClassifier

    estimator = SGDClassifier("log_loss", penalty="elasticnet", alpha=alpha, l1_ratio=l1_ratio)
    return _linear(estimator.set_params(random_state=examples.seed), examples)


def fit_neural(examples: Examples, *, width: int = 64, layers: int = 1, alpha: float = 1e-4) -> Network:
    from sklearn.neural_network import MLPClassifier

    passes = int(np.clip(2_000_000 // len(examples.y), 10, 500))
    network = MLPClassifier([width] * layers, alpha=alpha, max_iter=passes, random_state=examples.seed)
    with bounded_effort():
        network.set_params(learning_rate_init=0.003).fit(examples.rows.dense, examples.y, examples.weights)
    return Network(tuple(network.coefs_), tuple(network.intercepts_))


LOGISTIC = Learner(fit_logistic, {"c": (0.1, 1.0, 10.0)})
SGD = Learner(fit_sgd, {"alpha": (1e-5, 1e-4, 1e-3)})
NEURAL = Learner(fit_neural, {"width": (32, 128), "alpha": (1e-4, 1e-2)})
