"""Chooses the cases that are most worth a label, be they a site's incidents or a table's rows."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oddwire.conformal.arrays import Flags, Floats, Integers
from oddwire.conformal.classes import confidence
from oddwire.errors import OddwireError

RANDOM_SHARE = 0.1
MOST_AT_ONCE, MOST_CLUSTERED = 2000, 6000
NARROWEST_GAP = 0.3  # a narrower one counts for little more, so that no few cases take all the labels
SHARPNESS = 1.5
CLUSTERING_ROUNDS = 8


class Choice(NamedTuple):
    doubtful: Integers
    """Positions, the most doubtful first."""
    random: Integers


def require_count(count: int) -> None:
    if not 1 <= count <= MOST_AT_ONCE:
        raise OddwireError(f"ask for 1 to {MOST_AT_ONCE:,} labels at a time, not {count:,}")


def gaps(p: Floats, rate: float) -> Floats:
    """The gap between each case's two top p-values: the normal class's, which comes first, and the best attack's.

    An unknown attack always fits as well as the rate, so with no attack class this is the distance from the threshold.
    Roots are compared, as they vary alike for large and small p-values.
    """
    rivals = np.column_stack([p[:, 0], p[:, 1:].max(axis=1, initial=rate)])
    return confidence(np.sqrt(rivals / rate))


def choose(gap: Floats, places_of: Callable[[Integers], Floats], lots: Floats, count: int) -> Choice:
    """Take the lowest `lots` for the random share. Cluster the rest, weighed by doubt, and take one of each cluster.

    The lots come first and must not depend on the cases, so that nothing in the traffic steers them.
    """
    random, rest = np.split(np.argsort(lots, kind="stable"), [math.ceil(RANDOM_SHARE * count) if count > 1 else 0])
    if len(rest) > (wanted := count - len(random)):
        kept, doubts = _thinned((gap[rest] + NARROWEST_GAP) ** -SHARPNESS)
        rest = rest[kept][_one_of_each_cluster(places_of(rest[kept]), doubts, wanted)]
    return Choice(rest[np.argsort(gap[rest], kind="stable")], random)


def _thinned(doubts: Floats) -> tuple[Flags, Floats]:
    """Of too many, keep each in proportion to its doubt. One that is kept takes on the doubt of those passed over."""
    chances = np.minimum(MOST_CLUSTERED * doubts / doubts.sum(), 1) if len(doubts) > MOST_CLUSTERED else doubts**0
    kept = np.diff(np.floor(np.cumsum(chances)), prepend=0) > 0
    return kept, (doubts / chances)[kept]


def _one_of_each_cluster(places: Floats, doubts: Floats, count: int) -> Integers:
    """The member that is both doubtful and typical. If there are too few clusters, the most doubtful others join."""
    from sklearn.cluster import KMeans

    clusters = min(count, len(np.unique(places, axis=0)))
    means = KMeans(clusters, n_init=1, max_iter=CLUSTERING_ROUNDS, random_state=0).fit(places, sample_weight=doubts)
    members = means.labels_
    spreads = np.square(places - means.cluster_centers_[members]).sum(axis=1)
    usual = np.bincount(members, spreads)[members] / np.bincount(members)[members]
    order = np.argsort((spreads + usual + 1e-9) / doubts, kind="stable")
    hearts = order[np.unique(members[order], return_index=True)[1]]
    return np.lexsort((-doubts, ~np.isin(np.arange(len(places)), hearts)))[:count]
