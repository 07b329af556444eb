"""Two ways to cover the samples with balls whose radius is the threshold.

Samples arrive in batches. Each joins the nearest centre so far, and new centres are chosen among the rest.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from oddwire.similarity.contract import Distances, Rows
from oddwire.similarity.space import Grouping, Method, Space

BATCH = 1000


def _references(distances: Distances, threshold: float) -> Rows:
    """Threshold nearest neighbour: the free sample with most in its radius takes all that are free there."""
    is_near, centres = distances <= threshold, np.full(len(distances), -1)
    for row in np.argsort(-is_near.sum(axis=1), kind="stable"):
        if centres[row] < 0:
            centres[is_near[row] & (centres < 0)] = row
    return centres


def _farthest_first(distances: Distances, threshold: float) -> Rows:
    """The sample farthest from every prototype becomes the next (Gonzalez, 1985)."""
    first = distances.sum(axis=1).argmin()
    centres, reach = np.full(len(distances), first), distances[first].copy()
    while reach[row := reach.argmax()] > threshold:
        centres[distances[row] < reach] = row
        np.minimum(reach, distances[row], out=reach)
    return centres


def _cover(choose: Callable[[Distances, float], Rows], space: Space, threshold: float) -> Grouping:
    groups, centres = np.arange(len(space)), np.zeros(0, np.intp)
    sociable = np.flatnonzero(space.neighbours.distances[:, 0] <= threshold)
    for start in range(0, len(sociable), BATCH):
        rows = sociable[start : start + BATCH]
        if len(centres):
            distances = space.between(rows, centres)
            is_covered = distances.min(axis=1) <= threshold
            groups[rows[is_covered]] = centres[distances.argmin(axis=1)[is_covered]]
            rows = rows[~is_covered]
        if len(rows):
            groups[rows] = rows[choose(space.part(rows).matrix, threshold)]
            centres = np.union1d(centres, groups[rows])
    return Grouping(groups)


TNN = Method(partial(_cover, _references))
PROTOTYPES = Method(partial(_cover, _farthest_first))
