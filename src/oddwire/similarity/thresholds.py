"""Chooses the threshold, by clustering a sample of the set at many and judging each result."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from oddwire.similarity.contract import Distances, Metric, Rows
from oddwire.similarity.methods.upgma import UPGMA
from oddwire.similarity.space import Method, Space, some

PILOT, STEPS = 700, 40
LEAST_SHARE = 0.25  # of the metric's `unrelated`; to part samples that are closer still is to split hairs
CHANCE = 0.5  # times d(1 - d): by so much, unrelated texts at distance d are nearer to some than to others
LEAST_YOUDEN = 0.5  # labels that agree less with any clustering, such as folders by date, are no guide


class Threshold(NamedTuple):
    value: float
    source: str  # given, labels or distances


class RocPoint(NamedTuple):
    """A clustering as a classifier of pairs, which should join those of one label."""

    f1: float
    youden: float  # the height above the ROC's diagonal


def _margin(distances: Distances, groups: Rows, metric: Metric) -> float:
    """How much nearer a sample is to its own group than to the next, on average.

    The silhouette divides this by the greater distance, and so prefers a few near copies to the family that holds
    them; its square root does not. For a broad metric nothing divides it, and small groups count less. A lone group
    is set against one halfway to `unrelated`. A group that does no better than chance counts against the whole.
    """
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rows = np.arange(len(groups))
    sums = sparse.csr_array((np.ones(len(groups), np.float32), (groups, rows))) @ distances
    own = sums[groups, rows] / np.maximum(sizes[groups] - 1, 1)
    sums[groups, rows] = np.inf
    other = (sums / sizes[:, None]).min(axis=0) if len(sizes) > 1 else (own + metric.unrelated) / 2
    if metric.is_broad:
        return float(((other - own) * (1 - sizes[groups] ** -0.5)).mean())
    chance = CHANCE * other * (1 - other) / (1 if len(sizes) > 1 else 2)
    is_by_chance = np.bincount(groups, other - own - chance) <= 0
    scale = np.sqrt(np.maximum(other, own).clip(min=1e-6))
    return float(((other - own - chance * is_by_chance[groups]) * (sizes[groups] > 1) / scale).mean())


def _pairs(*keys: Rows) -> int:
    sizes = np.unique(np.column_stack(keys), axis=0, return_counts=True)[1]
    return int((sizes * (sizes - 1)).sum())


def _roc(classes: Rows, groups: Rows) -> RocPoint:
    like, joined, hits = _pairs(classes), _pairs(groups), _pairs(classes, groups)
    unlike = len(classes) * (len(classes) - 1) - like
    return (
        RocPoint(2 * hits / (like + joined), hits / like - (joined - hits) / unlike)
        if hits and unlike
        else RocPoint(0, 0)
    )


def _best(scores: list[float]) -> int:
    """Of thresholds that do equally well, the middle one."""
    best = np.flatnonzero(np.array(scores) >= max(scores) - 1e-6)
    return int(best[len(best) // 2])


def _from_labels(space: Space, method: Method, classes: Rows) -> Threshold | None:
    if len(np.unique(classes[classes >= 0])) < 2:
        return None
    rows, steps = some(np.flatnonzero(classes >= 0), PILOT), [step / 100 for step in range(1, 100, 2)]
    pilot = space.part(rows)
    curve = [_roc(classes[rows], method.group(pilot, step).groups) for step in steps]
    best = _best([point.f1 for point in curve])
    return Threshold(steps[best], "labels") if curve[best].youden >= LEAST_YOUDEN else None


def _from_distances(space: Space, method: Method) -> Threshold:
    pilot = space.part(some(np.arange(len(space)), PILOT))
    steps = (np.linspace(LEAST_SHARE, 1, STEPS) * space.metric.unrelated).round(3).tolist()
    if len(pilot) < 2:
        return Threshold(steps[0], "distances")
    margins = [_margin(pilot.matrix, method.group(pilot, step).groups, space.metric) for step in steps]
    return Threshold(steps[_best(margins)], "distances")


def automatic(space: Space, method: Method, classes: Rows) -> Threshold:
    """`classes` numbers each sample's label, and is negative where it has none."""
    if space.is_small:
        _ = space.matrix  # the pilots then take theirs from it
    tried = UPGMA if method.is_slow else method
    return _from_labels(space, tried, classes) or _from_distances(space, tried)
