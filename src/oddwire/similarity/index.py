"""Near neighbours in a large set, for any metric.

Random pivots part the set into cells. Each sample is compared with the members of its few nearest cells, so the work
grows as n^1.5 and the memory as n.
"""

from math import isqrt

import numpy as np

from oddwire.similarity.contract import Distances, Metric, Points, Rows
from oddwire.similarity.search import MOST_QUERIES, Neighbours, least, nearest

PROBES = 6
CROWDED = 8  # times the mean; such a cell is split, to bound the work


def _members(cells: Rows, count: int) -> list[Rows]:
    return np.split(np.argsort(cells, kind="stable"), np.cumsum(np.bincount(cells, minlength=count))[:-1])


def _improve(best: Neighbours, queries: Rows, rows: Rows, distances: Distances) -> None:
    distances[queries[:, None] == rows] = np.inf
    count = best.rows.shape[1]
    gains = distances.min(axis=1) < best.distances[queries, -1]
    queries, distances = queries[gains], distances[gains]
    columns, best.distances[queries] = least(np.hstack([best.distances[queries], distances]), count)
    kept = np.take_along_axis(best.rows[queries], columns.clip(max=count - 1), axis=1)
    best.rows[queries] = np.where(columns < count, kept, rows[(columns - count).clip(min=0)])


def indexed(metric: Metric, points: Points, count: int) -> Neighbours:
    """Each sample's nearest others. Where fewer are found, the rest are the sample itself, infinitely far."""
    size = points.shape[0]
    pivots = np.random.default_rng(0).choice(size, 2 * isqrt(size), replace=False)
    probed = nearest(metric, points[pivots], PROBES, points).rows
    best = Neighbours(np.arange(size).repeat(count).reshape(size, count), np.full((size, count), np.inf, np.float32))
    for cell, visits in zip(_members(probed[:, 0], len(pivots)), _members(probed.ravel(), len(pivots)), strict=True):
        pieces, visitors = -(-len(cell) * len(pivots) // (CROWDED * size)), visits // PROBES
        for piece in range(pieces):
            rows, asking = cell[cell % pieces == piece], visitors[visitors % pieces == piece]
            for start in range(0, len(asking) if len(rows) else 0, MOST_QUERIES):
                queries = asking[start : start + MOST_QUERIES]
                _improve(best, queries, rows, metric.between(points[queries], points[rows]))
    return best


def reranked(metric: Metric, points: Points, candidates: Rows, count: int) -> Neighbours:
    distances = np.concatenate([metric.between(points[[row]], points[rows]) for row, rows in enumerate(candidates)])
    distances[candidates == np.arange(len(candidates))[:, None]] = np.inf
    columns, distances = least(distances, count)
    return Neighbours(np.take_along_axis(candidates, columns, axis=1), distances)
