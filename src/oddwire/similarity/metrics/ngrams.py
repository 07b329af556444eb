"""Jaccard and cosine distance over 3-grams, wherever in a sample they stand."""

import numpy as np
import polars as pl
from scipy import sparse

from oddwire.similarity.contract import Distances, Metric
from oddwire.similarity.profiles import cosine_distances, products, profiles, unit_rows


def _sets(contents: pl.Series) -> sparse.csr_array:
    matrix = profiles(contents)
    matrix.data[:] = 1
    return matrix


def _jaccard(left: sparse.csr_array, right: sparse.csr_array) -> Distances:
    shared = products(left, right)
    either = np.add.outer(np.diff(left.indptr), np.diff(right.indptr), dtype=np.float32) - shared
    distances: Distances = 1 - shared / np.maximum(either, 1)
    return distances


def _damped_counts(contents: pl.Series) -> sparse.csr_array:
    """Logarithms keep padding, or one loop in a trace, from outweighing all else."""
    matrix = profiles(contents)
    matrix.data = 1 + np.log(matrix.data)
    return unit_rows(matrix)


JACCARD = Metric(_sets, _jaccard)
COSINE = Metric(_damped_counts, cosine_distances)
