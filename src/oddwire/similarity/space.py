"""Distinct samples under one metric, and what a method makes of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from oddwire.similarity.contract import Distances, Metric, Points, Rows
from oddwire.similarity.index import indexed, reranked
from oddwire.similarity.metrics import metric_named
from oddwire.similarity.search import Neighbours, least
from oddwire.similarity.trees import Linkage, upgma

NEIGHBOURS = 10
MOST_IN_MATRIX, MOST_IN_SLOW_MATRIX = 4000, 1500
CANDIDATES = 3 * NEIGHBOURS


@dataclass
class Space:
    metric: Metric
    points: Points
    guide: "Space | None" = None  # the same samples under a quick metric, which proposes a slow one's neighbours

    @classmethod
    def of(cls, contents: pl.Series, metric: Metric) -> "Space":
        space = cls(metric, metric.prepare(contents))
        if metric.is_slow and not space.is_small:
            space.guide = cls.of(contents, metric_named("jaccard"))
        return space

    def __len__(self) -> int:
        return int(self.points.shape[0])

    @property
    def most(self) -> int:
        """The samples between which all distances may be held."""
        return MOST_IN_SLOW_MATRIX if self.metric.is_slow else MOST_IN_MATRIX

    @property
    def is_small(self) -> bool:
        return len(self) <= self.most

    @cached_property
    def matrix(self) -> Distances:
        distances = self.metric.between(self.points, self.points)
        np.fill_diagonal(distances, 0)
        return distances

    @cached_property
    def tree(self) -> Linkage:
        return upgma(self.matrix)

    @cached_property
    def neighbours(self) -> Neighbours:
        if self.is_small:
            others = self.matrix.copy()
            np.fill_diagonal(others, np.inf)
            return least(others, min(NEIGHBOURS, len(self) - 1))
        if self.guide is None:
            return indexed(self.metric, self.points, NEIGHBOURS)
        proposed = indexed(self.guide.metric, self.guide.points, CANDIDATES)
        return reranked(self.metric, self.points, proposed.rows, NEIGHBOURS)

    def part(self, rows: Rows) -> "Space":
        if np.array_equal(rows, np.arange(len(self))):
            return self
        part = Space(self.metric, self.points[rows], self.guide and self.guide.part(rows))
        if "matrix" in vars(self):
            part.matrix = self.between(rows, rows)
        return part

    def between(self, left: Rows, right: Rows) -> Distances:
        if "matrix" in vars(self):
            return self.matrix[np.ix_(left, right)]
        return self.metric.between(self.points[left], self.points[right])


def some(rows: Rows, most: int) -> Rows:
    """A random few, and the same in every run."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


class Grouping(NamedTuple):
    groups: Rows  # any number that a group's members have in common
    tree: Linkage | None = None  # only if it is not the space's own
    benefit: float | None = None


@dataclass(frozen=True)
class Method:
    group: Callable[[Space, float], Grouping]  # of two samples or more, at a threshold
    is_slow: bool = False  # too slow to try at many thresholds, so it takes that of UPGMA
