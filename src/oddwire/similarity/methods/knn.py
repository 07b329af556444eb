"""Within the threshold, a sample joins its nearest neighbour, and each of its k nearest that names it in turn."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from oddwire.similarity.space import Grouping, Method, Space


def _group(space: Space, threshold: float) -> Grouping:
    rows, distances = space.neighbours
    is_linked = (rows[rows] == np.arange(len(space))[:, None, None]).any(axis=2)
    is_linked[:, 0] = True
    is_linked &= distances <= threshold
    links = (np.ones(is_linked.sum()), (is_linked.nonzero()[0], rows[is_linked]))
    return Grouping(connected_components(sparse.csr_array(links, shape=(len(space),) * 2), directed=False)[1])


KNN = Method(_group)
