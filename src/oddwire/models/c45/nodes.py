"""A tree as linked nodes, and how rows pass down it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oddwire.conformal.arrays import Floats, Integers


class Share(NamedTuple):
    """Some rows, each with the part of its weight that came this way."""

    rows: Integers
    weights: Floats


class Split(NamedTuple):
    feature: int
    threshold: float
    """NaN for a category, which has a branch for each value."""
    branches: int

    def branch_of(self, values: Floats) -> Integers:
        """Each value's branch. A missing or unseen one gets the number after the last."""
        branch = values if np.isnan(self.threshold) else values > self.threshold
        return np.where(np.isnan(values), self.branches, branch).astype(np.intp)

    def divide(self, values: Floats, weights: Floats, sizes: Floats | None = None) -> Iterator[Share]:
        """Yield each branch's positions. A row with no branch takes them all, in proportion to their sizes."""
        branch = self.branch_of(values)
        unknown = np.flatnonzero(branch == self.branches)
        if sizes is None:
            sizes = np.bincount(branch, weights, self.branches + 1)[:-1].astype(float)
        sizes = sizes if sizes.any() else np.ones(self.branches)
        for number, part in enumerate(sizes / sizes.sum()):
            own = np.flatnonzero(branch == number)
            if len(unknown) and part:
                yield Share(np.concatenate([own, unknown]), np.concatenate([weights[own], part * weights[unknown]]))
            else:
                yield Share(own, weights[own])


@dataclass
class Node:
    counts: Floats
    """The weight of each class among the fitted rows that came here."""
    split: Split | None = None
    children: list["Node"] = field(default_factory=list)

    @property
    def errors(self) -> float:
        return float(self.counts.sum() - self.counts.max())
