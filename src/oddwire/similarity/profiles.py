"""The n-grams of each sample, as a row of a sparse matrix."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from oddwire.similarity.contract import Distances, Rows
from oddwire.similarity.symbols import batches, lengths, pieces, symbols

WIDTH = 1 << 20  # columns, into which n-grams are hashed
MOST_GRAMS = 8192  # a sample with more keeps those of least hash, as similar samples then keep the same
COMMON = 16  # a column that one row in so many has is quicker to multiply as dense
MOST_DENSE = 8192  # columns at once
MIXER = np.uint32(0x9E3779B1)
Tally: TypeAlias = tuple[Rows, NDArray[Any]]  # sorted keys, each a row above a hash, and their counts


def mixed(numbers: NDArray[np.uint32]) -> NDArray[np.uint32]:
    numbers = numbers * MIXER
    numbers ^= numbers >> 15
    numbers *= MIXER
    numbers ^= numbers >> 13
    return numbers


def grams(contents: pl.Series, size: int) -> tuple[Rows, Rows, NDArray[np.uint32]]:
    """The row, offset and hash of every n-gram."""
    sizes, numbers = lengths(contents), symbols(contents)
    hashes = np.full(max(len(numbers) - size + 1, 0), size, np.uint32)
    for place in range(size):
        hashes *= MIXER
        hashes += numbers[place : place + len(hashes)]
    counts = np.maximum(sizes - size + 1, 0)
    offsets = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    whole = hashes[offsets + np.repeat(np.cumsum(sizes) - sizes, counts)]
    return np.repeat(np.arange(len(sizes)), counts), offsets, mixed(whole)


def in_batches(contents: pl.Series, profile: Callable[[pl.Series], sparse.csr_array]) -> sparse.csr_array:
    return sparse.vstack([profile(batch) for batch in batches(contents)], format="csr")


def as_matrix(rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any], height: int) -> sparse.csr_array:
    """`rows` must not fall."""
    starts = np.searchsorted(rows, np.arange(height + 1)).astype(np.int32)
    return sparse.csr_array((values.astype(np.float32), columns.astype(np.int32), starts), shape=(height, WIDTH))


def _capped(keys: Rows, counts: NDArray[Any]) -> Tally:
    rows = keys >> 32
    sizes = np.bincount(rows)
    kept = np.arange(len(keys)) - (np.cumsum(sizes) - sizes)[rows] < MOST_GRAMS
    return keys[kept], counts[kept]


def _least_keys(contents: pl.Series, size: int) -> Tally:
    rows, _, hashes = grams(contents, size)
    return _capped(*np.unique(rows << 32 | hashes, return_counts=True))


def _merged(tallies: list[Tally]) -> Tally:
    keys, places = np.unique(np.concatenate([keys for keys, _ in tallies]), return_inverse=True)
    return _capped(keys, np.bincount(places, np.concatenate([counts for _, counts in tallies])))


def profiles(contents: pl.Series, sizes: Sequence[int] = (3,)) -> sparse.csr_array:
    """How often each sample has each n-gram of these sizes."""

    def count(batch: pl.Series) -> sparse.csr_array:
        found = [_least_keys(piece, size) for size in sizes for piece in pieces(batch, overlap=size - 1)]
        keys, counts = found[0] if len(found) == 1 else _merged(found)
        matrix = as_matrix(keys >> 32, keys % WIDTH, counts, len(batch))
        matrix.sum_duplicates()
        return matrix

    return in_batches(contents, count)


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale each row to length one, in place."""
    norms = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data /= np.repeat(norms, np.diff(matrix.indptr))
    return matrix


def products(left: sparse.csr_array, right: sparse.csr_array) -> Distances:
    """Every row of `left` times every row of `right`."""
    columns, counts = np.unique(right.indices, return_counts=True)
    is_common = counts > max(right.shape[0] // COMMON, 1)
    common, rare = columns[is_common], columns[~is_common]
    result: Distances = (left[:, rare] @ right[:, rare].T).toarray()
    for start in range(0, len(common), MOST_DENSE):
        dense = common[start : start + MOST_DENSE]
        result += left[:, dense].toarray() @ right[:, dense].toarray().T
    return result


def cosine_distances(left: sparse.csr_array, right: sparse.csr_array) -> Distances:
    """For rows of length one."""
    return 1 - products(left, right)
