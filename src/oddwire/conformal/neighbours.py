"""Strangeness from the distances to nearest neighbours."""

from collections.abc import Sequence

import numpy as np

from oddwire.conformal.arrays import Floats, Integers

DISTANCES_AT_ONCE = 1 << 19  # about what a core's cache holds


def nearest(rows: Floats, reference: Floats, k: int) -> Integers:
    """The positions of each row's k nearest reference rows, in no order."""
    k, step = min(k, len(reference)), max(16, DISTANCES_AT_ONCE // len(reference))
    # One product gives |r|² - 2 x·r, which orders neighbours as their distances do.
    weights = np.vstack([-2 * reference.T, np.square(reference).sum(axis=1)])
    extended = np.column_stack([rows, np.ones(len(rows), rows.dtype)])
    found = np.empty((len(rows), k), np.intp)
    for start in range(0, len(rows), step):
        order = extended[start : start + step] @ weights
        for rank in range(k):  # for a small k, far quicker than a partition
            found[start : start + step, rank] = best = order.argmin(axis=1)
            order[np.arange(len(order)), best] = np.inf
    return found


def nearest_distances(rows: Floats, reference: Floats, k: int) -> Floats:
    """Each row's k smallest distances, in order. With fewer reference rows, the farthest counts again."""
    # Measured anew, since the product's rounding depends on the batch and would break ties.
    gaps = (rows - reference[positions] for positions in nearest(rows, reference, k).T)
    distances = np.sort(np.column_stack([np.sqrt(np.einsum("ij,ij->i", gap, gap)) for gap in gaps]), axis=1)
    return np.pad(distances, [(0, 0), (0, k - distances.shape[1])], mode="edge")


def distance_ratio(same: Floats, other: Floats) -> Floats:
    """A row that coincides with rows of both sides is as near to one as to the other."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(same == other, 1.0, same / other)


def neighbour_strangeness(rows: Floats, references: Sequence[Floats], k: int) -> Floats:
    """For each class, the summed distances to its k nearest over those to the other classes'.

    With one class there is nothing to divide by.
    """
    distances = [nearest_distances(rows, reference, k) for reference in references]
    if len(distances) == 1:
        return np.asarray(distances[0].sum(axis=1, keepdims=True))
    columns = []
    for number, same in enumerate(distances):
        other = np.sort(np.hstack(distances[:number] + distances[number + 1 :]), axis=1)[:, :k]
        columns.append(distance_ratio(same.sum(axis=1), other.sum(axis=1)))
    return np.column_stack(columns)
