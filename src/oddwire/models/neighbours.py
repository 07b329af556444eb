"""Nearest neighbours, with the strangeness of TCM-KNN."""

from dataclasses import dataclass

import numpy as np

from oddwire.conformal.arrays import Floats
from oddwire.conformal.neighbours import nearest_distances, neighbour_strangeness
from oddwire.features.encoding import Inputs
from oddwire.models.contract import Examples, Learner, Scores


@dataclass(frozen=True)
class Neighbours:
    references: tuple[Floats, ...]
    """Some dense rows of each class."""
    k: int

    def score(self, rows: Inputs) -> Scores:
        return Scores.of_strangeness(neighbour_strangeness(rows.dense, self.references, self.k))


@dataclass(frozen=True)
class Distances:
    """How far a row is from each class, whatever the other classes are like."""

    references: tuple[Floats, ...]

    def score(self, rows: Inputs) -> Scores:
        return Scores.of_strangeness(np.hstack([nearest_distances(rows.dense, each, 1) for each in self.references]))


def fit_distances(examples: Examples, normal_rows: int, attack_rows: int) -> Distances:
    sizes = [normal_rows, *[attack_rows] * (examples.class_count - 1)]
    return Distances(tuple(examples.rows[examples.sample(*each)].dense for each in enumerate(sizes)))


def fit(examples: Examples, *, k: int = 3, rows_per_class: int = 5000) -> Neighbours:
    samples = (examples.sample(number, rows_per_class) for number in range(examples.class_count))
    return Neighbours(tuple(examples.rows[sample].dense for sample in samples), k)


CLASSES = Learner(fit, {"k": (1, 3, 10)})
NORMAL = Learner(fit, {"k": (1, 3, 10)}, one_class=True)
