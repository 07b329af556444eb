"""How far an hour's features exceed those of its nearest neighbours among like hours."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from oddwire.conformal.arrays import Flags, Floats, Integers

NEIGHBOURS = 5
FEWEST_NEIGHBOURS = 3
PARTS = 3  # each partition of the features has so many subspaces
LEAST_SPREAD = 0.35  # of a logarithm: even the steadiest host may vary by about 40%
# An hour vouches for less the further it lies from the time in question: these come off its logarithms.
FADE_AN_HOUR, FADE_OF_OTHER_DAYS = 1.2, 0.25
PAIRS_AT_ONCE = 32_768
NEVER = np.float32(1e9)


class Points(NamedTuple):
    features: Floats
    """A row for each feature and a column for each hour."""
    pool: Integers
    """Hours are compared only within a pool: a host, or a group."""
    clock: Integers
    """The local hour of the day."""
    weekend: Flags
    block: Integers
    """Hours of one block are never each other's neighbours."""

    def at(self, columns: Integers) -> "Points":
        return Points._make(np.take(part, columns, axis=-1, mode="clip") for part in self)

    def places(self) -> Integers:
        return 24 * self.pool + self.clock


class Strangeness(NamedTuple):
    excess: Floats
    """For each feature and hour, in spreads above the neighbours. NaN where there are too few of them."""
    usual: Floats
    """The neighbours' mean."""


def subspaces(features: int, partitions: int, seed: int) -> list[Integers]:
    """Deal the features out anew for each partition, so that each of them counts equally under every seed."""
    rng = np.random.default_rng(seed)
    return [part for _ in range(partitions) for part in np.array_split(rng.permutation(features), PARTS)]


def strangeness(
    hours: Points, reference: Points, spaces: Sequence[Integers], candidates: int, reach: float
) -> Strangeness:
    """Seek neighbours among the `candidates` that are closest on the clock. `reference` is in order of place.

    Those within `reach` hours are as good as the same hour.
    """
    result = Strangeness(*np.full((2, *hours.features.shape), np.nan, np.float32))
    first, end = (np.searchsorted(reference.pool, hours.pool, side) for side in ("left", "right"))
    around = sum(np.searchsorted(reference.places(), hours.places(), side) for side in ("left", "right")) // 2
    comparable, rows_at_once = np.flatnonzero(end - first >= FEWEST_NEIGHBOURS), PAIRS_AT_ONCE // candidates
    steps = np.arange(candidates)[:, None]

    def compare(start: int) -> None:
        rows = comparable[start : start + rows_at_once]
        own, size = hours.at(rows), (end - first)[rows]
        others = reference.at(first[rows] + ((around - first)[rows] - candidates // 2 + steps) % size)
        barred = (steps >= size) | (others.block == own.block)
        vouched = np.subtract(others.features, _fade(own, others, reach), out=others.features)
        vouched.clip(0, out=vouched)
        result.excess[:, rows], result.usual[:, rows] = _excess(own.features, vouched, barred, spaces)

    with ThreadPoolExecutor() as pool:
        list(pool.map(compare, range(0, len(comparable), rows_at_once)))
    return result


def _fade(one: Points, other: Points, reach: float) -> Floats:
    apart = np.abs(one.clock - other.clock)
    hours = (np.minimum(apart, 24 - apart) - reach).clip(0)
    return np.asarray(FADE_AN_HOUR * hours + FADE_OF_OTHER_DAYS * (one.weekend != other.weekend), np.float32)


def _excess(own: Floats, others: Floats, barred: Flags, spaces: Sequence[Integers]) -> tuple[Floats, Floats]:
    """`others` has the shape (features, candidates, hours). Less than usual is no attack, so only a rise counts."""
    gaps, columns = own[:, None] - others, np.arange(own.shape[1])
    np.abs(gaps, out=gaps)
    usable = (~barred).sum(axis=0)
    excess, usual = np.zeros((2, *own.shape), np.float32)
    for space in spaces:
        distances = NEVER * barred + sum(gaps[feature] for feature in space)
        nearest = np.zeros((NEIGHBOURS, len(columns)), np.intp)
        for rank in range(NEIGHBOURS):
            nearest[rank] = np.where(rank < usable, distances.argmin(axis=0), nearest[rank - FEWEST_NEIGHBOURS])
            distances[nearest[rank], columns] = np.inf
        near = others.reshape(len(own), -1).take(nearest * len(columns) + columns, axis=1)[space]
        usual[space] += (mean := near.mean(axis=1))
        excess[space] += (own[space] - mean).clip(0) / (LEAST_SPREAD + near.std(axis=1))
    excess[:, usable < FEWEST_NEIGHBOURS] = np.nan
    times_dealt = sum(map(len, spaces)) / len(own)
    return excess / times_dealt, usual / times_dealt
