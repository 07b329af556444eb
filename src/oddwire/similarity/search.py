"""Exact nearest neighbours, a block at a time."""

from typing import NamedTuple

import numpy as np

from oddwire.similarity.contract import Distances, Metric, Points, Rows

BLOCK = 1 << 23  # distances held at once
MOST_QUERIES = 4096


class Neighbours(NamedTuple):
    """A row for each query, nearest first."""

    rows: Rows
    distances: Distances


def least(distances: Distances, count: int) -> Neighbours:
    """The columns of each row's `count` least distances."""
    if count < distances.shape[1]:
        columns = np.sort(np.argpartition(distances, count - 1, axis=1)[:, :count], axis=1)
    else:
        columns = np.broadcast_to(np.arange(distances.shape[1]), distances.shape)
    kept = np.take_along_axis(distances, columns, axis=1)
    order = np.argsort(kept, axis=1, kind="stable")
    return Neighbours(np.take_along_axis(columns, order, axis=1), np.take_along_axis(kept, order, axis=1))


def nearest(metric: Metric, references: Points, count: int, queries: Points | None = None) -> Neighbours:
    """Up to `count` references for each query. With no queries, each reference's nearest others."""
    is_own = queries is None
    asked = references if queries is None else queries
    count = max(min(count, references.shape[0] - is_own), 0)
    step = min(BLOCK // max(references.shape[0], 1) + 1, MOST_QUERIES)
    found = []
    for start in range(0, max(asked.shape[0], 1), step):
        distances = metric.between(asked if step >= asked.shape[0] else asked[start : start + step], references)
        if is_own:
            np.fill_diagonal(distances[:, start:], np.inf)
        found.append(least(distances, count))
    return Neighbours(*map(np.concatenate, zip(*found, strict=True)))
