"""What every metric offers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

Distances: TypeAlias = NDArray[np.float32]
Rows: TypeAlias = NDArray[np.intp]
Points: TypeAlias = Any  # an array or sparse matrix with a row for each sample, so `shape[0]` and `[rows]` work


@dataclass(frozen=True)
class Metric:
    """A sample's point depends on that sample alone, so points that were prepared apart can be compared."""

    prepare: Callable[[pl.Series], Points]
    compare: Callable[[Points, Points], NDArray[Any]]
    unrelated: float  # samples that have nothing to do with each other are seldom nearer
    shortest: int = 8  # bytes or tokens; on fewer, the distance says nothing
    longest_noise: float = inf  # encrypted samples that are longer than this all look alike
    takes_tokens: bool = True
    is_broad: bool = False  # meant to tell protocols apart, and not the families within one
    is_slow: bool = False  # microseconds for a pair, and not nanoseconds
    reads: float = inf  # of each sample
    budget: float = inf  # pairs times the bytes read of a sample: about five minutes' work

    def between(self, left: Points, right: Points) -> Distances:
        """From 0 for the same to 1 for nothing in common. Passing one object twice can halve the work."""
        if not (left.shape[0] and right.shape[0]):
            return np.zeros((left.shape[0], right.shape[0]), np.float32)
        distances = self.compare(left, right).astype(np.float32, copy=False)
        distances[distances < 1e-4] = 0  # rounding error
        return np.minimum(distances, 1, out=distances)


def either(one: Metric, other: Metric) -> Metric:
    """The lesser of two distances whose points are Python objects. The first is the costlier."""

    def prepare(contents: pl.Series) -> Points:
        return np.fromiter(zip(one.prepare(contents), other.prepare(contents), strict=True), object)

    def compare(left: Points, right: Points) -> Distances:
        def by(metric: Metric, side: int) -> Distances:
            ours, theirs = (np.fromiter((pair[side] for pair in pairs), object) for pairs in (left, right))
            return metric.between(ours, ours if left is right else theirs)

        return np.minimum(by(one, 0), by(other, 1))

    unrelated, shortest = min(one.unrelated, other.unrelated), min(one.shortest, other.shortest)
    return replace(one, prepare=prepare, compare=compare, unrelated=unrelated, shortest=shortest)
