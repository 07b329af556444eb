"""Chooses the threshold, by clustering a sample of the set at many and judging each result."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from oddwire.similarity.contract import Distances, Rows
from oddwire.similarity.methods.upgma import UPGMA
from oddwire.similarity.space import Method, Space, some

PILOT, SLOW_PILOT, STEPS = 1500, 700, 40
LEAST_SHARE = 0.25  # of the metric's `unrelated`; to part samples that are closer still is to split hairs
LEAST_YOUDEN = 0.5  # labels that agree less with any clustering, such as folders by date, are no guide


class Threshold(NamedTuple):
    value: float
    source: str  # given, labels or distances


def _margin(distances: Distances, groups: Rows, unrelated: float) -> float:
    """How much nearer a sample is to its own group than to the next, on average.

    The silhouette divides this by the greater distance, and so prefers a few near copies to the family that holds
    them. Its square root does not. A lone group is set against one halfway to `unrelated`.
    """
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rows = np.arange(len(groups))
    sums = sparse.csr_array((np.ones(len(groups), np.float32), (groups, rows))) @ distances
    own = sums[groups, rows] / np.maximum(sizes[groups] - 1, 1)
    sums[groups, rows] = np.inf
    other = (sums / sizes[:, None]).min(axis=0) if len(sizes) > 1 else (own + unrelated) / 2
    margins = (other - own) / np.sqrt(np.maximum(other, own).clip(min=1e-6))
    return float((margins * (sizes[groups] > 1)).mean())


def _pairs(*keys: Rows) -> int:
    sizes = np.unique(np.column_stack(keys), axis=0, return_counts=True)[1]
    return int((sizes * (sizes - 1)).sum())


def _youden(classes: Rows, groups: Rows) -> float:
    """The height above the ROC's diagonal: the share of like pairs that are joined, less that of unlike pairs."""
    like, unlike = _pairs(classes), len(classes) * (len(classes) - 1) - _pairs(classes)
    joined = _pairs(classes, groups)
    return joined / like - (_pairs(groups) - joined) / unlike if like and unlike else 0


def _best(steps: NDArray[np.float64], judge: Callable[[float], float]) -> tuple[float, float]:
    """Of thresholds that do equally well, the middle one."""
    scores = np.array([judge(step) for step in steps])
    best = steps[scores >= scores.max() - 1e-6]
    return round(float(best[len(best) // 2]), 3), scores.max()


def automatic(space: Space, method: Method, classes: Rows) -> Threshold:
    """`classes` numbers each sample's label, and is negative where it has none."""
    group = (UPGMA if method.is_slow else method).group
    unrelated, most = space.metric.unrelated, SLOW_PILOT if space.metric.is_slow else PILOT
    if len(space) < 2:
        return Threshold(round(LEAST_SHARE * unrelated, 3), "distances")
    if space.is_small:
        _ = space.matrix  # the pilots then take theirs from it
    if len(np.unique(classes[classes >= 0])) > 1:
        rows = some(np.flatnonzero(classes >= 0), most)
        known = space.part(rows)
        steps = np.arange(1, 100, 2) / 100
        value, youden = _best(steps, lambda step: _youden(classes[rows], group(known, step).groups))
        if youden >= LEAST_YOUDEN:
            return Threshold(value, "labels")
    pilot = space.part(some(np.arange(len(space)), most))
    steps = (np.linspace(LEAST_SHARE, 1, STEPS) * unrelated).round(3)
    return Threshold(_best(steps, lambda at: _margin(pilot.matrix, group(pilot, at).groups, unrelated))[0], "distances")
