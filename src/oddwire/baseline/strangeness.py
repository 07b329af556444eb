"""How far an hour's features exceed those of its nearest neighbours among like hours."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from oddwire.conformal.arrays import Floats, Integers

CANDIDATES, NEIGHBOURS = 32, 3
PARTS = 3  # each partition of the features has so many subspaces
LEAST_SPREAD = 0.35  # of a logarithm: even the steadiest host may vary by about 40%
HOUR_APART, OTHER_KIND_OF_DAY = 0.15, 1.0  # as distances
CLOCK_HOURS = 48  # of a working day and of a day off
ROWS_AT_ONCE = 1024
NEVER = np.float32(1e9)


class Points(NamedTuple):
    features: Floats
    """A row for each feature and a column for each hour."""
    pool: Integers
    """Hours are compared only within a pool: a host, or a group."""
    clock: Integers
    """The local hour of the day, plus 24 at a weekend."""
    block: Integers
    """Hours of one block are never each other's neighbours."""


class Strangeness(NamedTuple):
    excess: Floats
    """For each feature and hour, in spreads above the neighbours. NaN where there are too few of them."""
    usual: Floats
    """The neighbours' mean."""

    @property
    def score(self) -> Floats:
        return np.asarray(np.linalg.norm(self.excess, axis=0))


def subspaces(features: int, partitions: int, seed: int) -> list[Integers]:
    """Deal the features out anew for each partition, so that each of them counts equally under every seed."""
    rng = np.random.default_rng(seed)
    return [part for _ in range(partitions) for part in np.array_split(rng.permutation(features), PARTS)]


def strangeness(hours: Points, reference: Points, spaces: Sequence[Integers]) -> Strangeness:
    result = Strangeness(*np.full((2, *hours.features.shape), np.nan, np.float32))
    order = np.argsort(reference.pool * CLOCK_HOURS + reference.clock, kind="stable")
    reference = Points._make(np.take(column, order, axis=-1) for column in reference)
    places = reference.pool * CLOCK_HOURS + reference.clock
    first, end = (np.searchsorted(reference.pool, hours.pool, side) for side in ("left", "right"))
    before, after = (
        np.searchsorted(places, hours.pool * CLOCK_HOURS + hours.clock, side) for side in ("left", "right")
    )
    around = (before + after) // 2
    comparable = np.flatnonzero(end - first >= NEIGHBOURS)

    def compare(start: int) -> None:
        rows = comparable[start : start + ROWS_AT_ONCE]
        steps, size = np.arange(CANDIDATES)[:, None], (end - first)[rows]
        candidates = first[rows] + (around[rows] - first[rows] - CANDIDATES // 2 + steps) % size
        apart = _time_apart(hours.clock[rows], reference.clock[candidates])
        apart[(steps >= size) | (reference.block[candidates] == hours.block[rows])] = NEVER
        gaps = hours.features[:, None, rows] - np.take(reference.features, candidates, axis=1)
        result.excess[:, rows], above = _excess(gaps, apart, spaces)
        result.usual[:, rows] = hours.features[:, rows] - above

    with ThreadPoolExecutor() as pool:
        list(pool.map(compare, range(0, len(comparable), ROWS_AT_ONCE)))
    return result


def _time_apart(one: Integers, other: Integers) -> Floats:
    hours = np.abs(one - other) % 24
    apart = HOUR_APART * np.minimum(hours, 24 - hours) + OTHER_KIND_OF_DAY * (one // 24 != other // 24)
    return np.asarray(apart, np.float32)


def _excess(gaps: Floats, apart: Floats, spaces: Sequence[Integers]) -> tuple[Floats, Floats]:
    """`gaps` has the shape (features, candidates, hours). Less than usual is no attack, so only a rise counts."""
    sizes, columns = np.abs(gaps), np.arange(gaps.shape[2])
    excess, above = np.zeros((2, len(gaps), len(columns)), np.float32)
    for space in spaces:
        distances = apart + sizes[space].sum(axis=0)
        nearest = np.empty((NEIGHBOURS, len(columns)), np.intp)
        for rank in range(NEIGHBOURS):
            nearest[rank] = distances.argmin(axis=0)
            distances[nearest[rank], columns] = np.inf
        near = gaps[space[:, None, None], nearest, columns]
        above[space] += (mean := near.mean(axis=1))
        excess[space] += mean.clip(0) / (LEAST_SPREAD + near.std(axis=1))
    excess[:, (apart < NEVER).sum(axis=0) < NEIGHBOURS] = np.nan
    times_dealt = sum(map(len, spaces)) / len(gaps)
    return excess / times_dealt, above / times_dealt
