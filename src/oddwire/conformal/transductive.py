"""TCM-KNN, the transductive confidence machine on nearest neighbours, and its two lighter forms."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from oddwire.conformal.arrays import Floats, Integers
from oddwire.conformal.neighbours import distance_ratio, neighbour_strangeness
from oddwire.conformal.ranks import p_values
from oddwire.errors import OddwireError

DISTANCES_AT_ONCE = 1 << 22


class TransductiveKnn:
    """Tries each class for a new row, and ranks its strangeness among all rows' with the new row in place.

    No rows are set aside for calibration, and each new row costs a pass over all the others.
    Without `classes` it is the one-class form, whose strangeness is the summed distance to the k nearest.
    """

    def __init__(self, rows: Floats, classes: Integers | None = None, k: int = 5) -> None:
        self.classes, self._numbers = _numbered(np.zeros(len(rows), int) if classes is None else classes, k + 1)
        self._rows, self._k = rows, k
        same, other = [], []
        for start, distances in self._distances_to(rows):
            own = np.arange(start, start + len(distances))
            distances[own - start, own] = np.inf
            alike = self._numbers[own, None] == self._numbers
            same.append(self._nearest(np.where(alike, distances, np.inf)))
            other.append(self._nearest(np.where(alike, np.inf, distances)))
        self._same, self._other = np.concatenate(same), np.concatenate(other)

    def p_values(self, rows: Floats) -> Floats:
        """One column for each of `classes`."""
        each_row = (row for _, distances in self._distances_to(rows) for row in distances)
        p = [[self._p_value(distances, number) for number in range(len(self.classes))] for distances in each_row]
        return np.reshape(p, (len(rows), len(self.classes)))

    def _p_value(self, distances: Floats, number: int) -> float:
        alike = self._numbers == number
        others = self._strangeness(
            _with_newcomer(self._same, np.where(alike, distances, np.inf)),
            _with_newcomer(self._other, np.where(alike, np.inf, distances)),
        )
        own = self._strangeness(
            self._nearest(np.where(alike, distances, np.inf)[None]),
            self._nearest(np.where(alike, np.inf, distances)[None]),
        )
        return (1 + int((others >= own).sum())) / (len(others) + 1)

    def _strangeness(self, same: Floats, other: Floats) -> Floats:
        summed: Floats = same.sum(axis=1)
        return summed if len(self.classes) == 1 else distance_ratio(summed, other.sum(axis=1))

    def _nearest(self, distances: Floats) -> Floats:
        return np.sort(np.partition(distances, self._k - 1, axis=1)[:, : self._k], axis=1)

    def _distances_to(self, rows: Floats) -> Iterator[tuple[int, Floats]]:
        step = max(1, DISTANCES_AT_ONCE // len(self._rows))
        return ((start, cdist(rows[start : start + step], self._rows)) for start in range(0, len(rows), step))


class PrototypeKnn:
    """The same strangeness, measured against a few k-means prototypes of each class.

    A prototype is more typical than any row, so the ranks come from a half of the rows that k-means has not seen.
    """

    def __init__(
        self, rows: Floats, classes: Integers | None = None, k: int = 5, prototypes: int = 100, seed: int = 0
    ) -> None:
        from sklearn.cluster import KMeans

        self.classes, numbers = _numbered(np.zeros(len(rows), int) if classes is None else classes, 2 * k)
        self._k, self._prototypes = k, []
        random, ranked = np.random.default_rng(seed), np.ones(len(rows), bool)
        for number in range(len(self.classes)):
            members = random.permutation(np.flatnonzero(numbers == number))
            ranked[members := members[: len(members) // 2]] = False
            distinct = np.unique(rows[members], axis=0)
            means = KMeans(min(prototypes, len(distinct)), random_state=seed).fit(distinct)
            self._prototypes.append(means.cluster_centers_)
        self._calibration = self._strangeness(rows[ranked])[np.arange(ranked.sum()), numbers[ranked]]

    def p_values(self, rows: Floats) -> Floats:
        return p_values(self._calibration, self._strangeness(rows))

    def _strangeness(self, rows: Floats) -> Floats:
        return neighbour_strangeness(rows, self._prototypes, self._k)


def _numbered(classes: Integers, fewest_rows: int) -> tuple[Integers, Integers]:
    names, numbers, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    if not len(sizes) or sizes.min() < fewest_rows:
        raise OddwireError(f"with this k, each class needs {fewest_rows} rows or more")
    return names, numbers


def _with_newcomer(nearest: Floats, distance: Floats) -> Floats:
    """The newcomer displaces each row's farthest neighbour, if it is nearer. Sorted, so that equal sums tie."""
    return np.sort(np.column_stack([nearest[:, :-1], np.minimum(nearest[:, -1], distance)]), axis=1)
