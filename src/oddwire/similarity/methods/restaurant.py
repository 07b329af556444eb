"""The distance-dependent Chinese restaurant process (Blei and Frazier, 2011), by Gibbs sampling.

Each sample links to itself or to another within the threshold, the nearer the likelier, and linked samples share a
table. A table is a round Gaussian in the samples' MDS coordinates, with an unknown centre.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddwire.similarity.contract import Rows
from oddwire.similarity.embedding import coordinates
from oddwire.similarity.space import Grouping, Method, Space
from oddwire.similarity.thinning import thinned

DIMENSIONS, SWEEPS = 32, 8
DECAY = 4  # a link at the threshold is e^-4 as likely as one between equals, and as likely as none


def _evidence(sizes: NDArray[Any], sums: NDArray[Any], spread: float) -> NDArray[Any]:
    """A table's log likelihood, less what is the same for every seating. Its members have unit variance."""
    shrunk = 1 + sizes * spread
    evidence: NDArray[Any] = (spread * (sums**2).sum(axis=-1) / shrunk - DIMENSIONS * np.log(shrunk)) / 2
    return evidence


def _followers(row: int, linking: list[set[int]]) -> list[int]:
    found = [row]
    for member in found:
        found.extend(linking[member])
    return found


def _tables(space: Space, threshold: float) -> Rows:
    size, random, scale = len(space), np.random.default_rng(0), max(threshold, 1e-3)
    # Two members of a table are then about the threshold apart.
    points = coordinates(space.matrix, DIMENSIONS) * np.sqrt(2 * DIMENSIONS) / scale
    spread = max(float(points.var()), 1)
    links, tables, sizes, sums = np.arange(size), np.arange(size), np.ones(size), points.copy()
    linking: list[set[int]] = [set() for _ in range(size)]
    for sweep in reversed(range(SWEEPS)):
        for row in range(size):
            linking[links[row]].discard(row)
            party, old = _followers(row, linking), tables[row]
            count, total = np.float64(len(party)), points[party].sum(axis=0)
            sizes[old], sums[old] = sizes[old] - count, sums[old] - total
            tables[party] = sizes.argmin()  # an empty table
            near = np.flatnonzero(space.matrix[row] <= threshold)
            others, places = np.unique(tables[near], return_inverse=True)
            gains = _evidence(sizes[others] + count, sums[others] + total, spread)
            gains -= _evidence(sizes[others], sums[others], spread) + _evidence(np.array(count), total, spread)
            odds = gains[places] - DECAY * np.where(near == row, 1, space.matrix[row, near] / scale)
            links[row] = link = near[(odds + bool(sweep) * random.gumbel(size=len(near))).argmax()]  # at last, the mode
            if link != row:
                linking[link].add(row)
            own = tables[party] = tables[link]
            sizes[own], sums[own] = sizes[own] + count, sums[own] + total
    return tables


def _group(space: Space, threshold: float) -> Grouping:
    return Grouping(thinned(space, threshold, lambda few: _tables(few, threshold)))


DDCRP = Method(_group, is_slow=True)
