"""Chooses the cases that are most worth a label, be they a site's incidents or a table's rows."""

import math
from typing import NamedTuple

import numpy as np

from oddwire.conformal.arrays import Floats, Integers
from oddwire.conformal.classes import confidence
from oddwire.conformal.neighbours import nearest
from oddwire.errors import OddwireError

RANDOM_SHARE = 0.1
MOST_AT_ONCE = 2000
CANDIDATES_EACH, FEWEST_CANDIDATES = 40, 2  # for each label that is asked for
MOST_CANDIDATES, CANDIDATE_SHARE = 20_000, 0.25
CLUSTERING_ROUNDS = 8


class Choice(NamedTuple):
    doubtful: Integers
    """Positions, the most doubtful first."""
    stands_for: Integers
    """The size of each one's cluster."""
    random: Integers


def require_count(count: int) -> None:
    if not 1 <= count <= MOST_AT_ONCE:
        raise OddwireError(f"ask for 1 to {MOST_AT_ONCE:,} labels at a time, not {count:,}")


def clarity(p: Floats, rates: Floats | float) -> Floats:
    """The gap between the two top p-values. With the normal class alone, how far from its threshold a case is."""
    return confidence(p) if p.shape[1] > 1 else np.asarray(np.abs(np.log(p[:, 0] / rates)))


def choose(clarities: Floats, places: Floats, lots: Floats, count: int) -> Choice:
    """Take the lowest `lots` for the random share, and then one case from each cluster of the least clear.

    The lots are drawn first and must not depend on the cases, so that nothing in the traffic steers them.
    """
    random = np.argsort(lots, kind="stable")[: math.ceil(RANDOM_SHARE * count) if count > 1 else 0]
    order = np.lexsort((lots, clarities))
    order, wanted = order[~np.isin(order, random)], count - len(random)
    size = np.clip(CANDIDATE_SHARE * len(order), FEWEST_CANDIDATES * wanted, CANDIDATES_EACH * wanted)
    candidates = order[: min(int(size), MOST_CANDIDATES)]
    if len(candidates) <= wanted:
        return Choice(candidates, np.ones(len(candidates), int), random)
    typical = _typical(places[candidates], wanted)
    sizes = np.bincount(nearest(places[candidates], places[candidates[typical]], 1)[:, 0], minlength=wanted)
    return Choice(candidates[typical], np.maximum(sizes, 1), random)


def _typical(places: Floats, count: int) -> Integers:
    """Cluster by k-means, and return the position of the case at the heart of each cluster."""
    from sklearn.cluster import KMeans

    first = np.sort(np.unique(places, axis=0, return_index=True)[1])
    if len(first) > count:
        means = KMeans(count, n_init=1, max_iter=CLUSTERING_ROUNDS, random_state=0).fit(places).cluster_centers_
        first = np.unique(nearest(means, places, 1))
    others = np.setdiff1d(np.arange(len(places)), first)
    return np.sort(np.concatenate([first, others])[:count])
