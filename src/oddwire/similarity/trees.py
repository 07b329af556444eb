"""Trees, in the form of SciPy's linkage matrices."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from oddwire.similarity.contract import Distances, Rows

Linkage: TypeAlias = NDArray[np.float64]


def upgma(distances: Distances) -> Linkage:
    if len(distances) < 2:
        return np.zeros((0, 4))
    tree: Linkage = hierarchy.linkage(squareform(distances, checks=False), "average")
    return tree


def cut(tree: Linkage, height: float) -> Rows:
    groups: Rows = hierarchy.fcluster(tree, height, "distance").astype(np.intp) if len(tree) else np.zeros(1, np.intp)
    return groups
