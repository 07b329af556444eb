"""Jaccard and cosine distance over n-grams, wherever in a sample they stand."""

from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from oddwire.similarity.contract import Distances, Metric
from oddwire.similarity.profiles import cosine_distances, products, profiles, unit_rows

LONGEST_NOISE = 1 << 20  # random strings of this length share 6% of their 3-grams


def _sets(size: int, contents: pl.Series) -> sparse.csr_array:
    matrix = profiles(contents, [size])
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


JACCARD = Metric(partial(_sets, 3), _jaccard, unrelated=0.9, longest_noise=LONGEST_NOISE)
SHINGLES = Metric(partial(_sets, 6), _jaccard, unrelated=0.92)
COSINE = Metric(_damped_counts, cosine_distances, unrelated=0.8, longest_noise=LONGEST_NOISE)
