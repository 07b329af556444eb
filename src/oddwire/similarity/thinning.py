"""Lets a method that needs every distance take a large set."""

from collections.abc import Callable

import numpy as np

from oddwire.similarity.contract import Rows
from oddwire.similarity.space import Space


def _leaders(space: Space, threshold: float) -> Rows:
    """From the densest places out, each sample that has no leader leads its free neighbours, or joins a taken one."""
    rows, distances = space.neighbours
    is_near = distances <= threshold
    leaders = np.full(len(space), -1)
    for row in np.argsort(distances.clip(max=1).mean(axis=1), kind="stable"):
        if leaders[row] < 0:
            near = rows[row, is_near[row]]
            free = near[leaders[near] < 0]
            leaders[row] = leaders[free] = leaders[near[0]] if len(near) and not len(free) else row
    return leaders


def thinned(space: Space, threshold: float, group: Callable[[Space], Rows]) -> Rows:
    """Let samples stand for their nearest neighbours, round after round, until few enough are left to `group`."""
    stand_ins, left = np.arange(len(space)), np.arange(len(space))
    groups = np.arange(len(space))
    while not space.is_small:
        leaders, passed_to = _leaders(space, threshold), np.arange(len(groups))
        passed_to[left] = left[leaders]
        stand_ins = passed_to[stand_ins]
        leading = np.flatnonzero(np.bincount(leaders) > 1)  # the others are near to nothing
        space, left = space.part(leading), left[leading]
    if len(space) > 1:
        groups[left] = len(groups) + group(space)
    return groups[stand_ins]
