"""Classical multidimensional scaling."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from oddwire.similarity.contract import Distances


def coordinates(distances: Distances, dimensions: int) -> NDArray[np.float64]:
    """Points whose distances come closest to the given ones."""
    squares, size = distances.astype(np.float64) ** 2, len(distances)
    centred = squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares.mean() - squares
    values, vectors = eigh(centred / 2)
    points = (vectors * np.sqrt(values.clip(min=0)))[:, ::-1][:, :dimensions]
    return np.pad(points, [(0, 0), (0, max(dimensions - size, 0))])
