"""Cosine distance that weighs the opening bytes most, since a protocol shows itself there and its cargo comes later."""

import numpy as np
import polars as pl
from scipy import sparse

from oddwire.similarity.contract import Metric
from oddwire.similarity.profiles import WIDTH, as_matrix, cosine_distances, grams, in_batches, mixed, unit_rows
from oddwire.similarity.symbols import heads

MOST_SYMBOLS, GRAM = 512, 3
HALVING = 16  # the offset at which an n-gram counts half
PLACED, PLACED_WEIGHT, PLACED_HALVING = 32, 8, 4  # the first bytes also count singly, each at its own offset
OFFSET_BITS = 10


def _profile(contents: pl.Series) -> sparse.csr_array:
    rows, offsets, hashes = grams(contents, GRAM)
    placed_rows, places, singles = grams(heads(contents, PLACED), 1)
    rows, hashes = np.concatenate([rows, placed_rows]), np.concatenate([hashes, mixed(singles + places.astype("u4"))])
    weights = np.concatenate(
        [1 / (1 + np.arange(MOST_SYMBOLS) / HALVING), PLACED_WEIGHT / (1 + np.arange(PLACED) / PLACED_HALVING)]
    )
    # One sort finds where each sample first has each feature.
    keys = np.sort((rows * WIDTH + hashes % WIDTH) << OFFSET_BITS | np.concatenate([offsets, MOST_SYMBOLS + places]))
    keys = keys[np.diff(keys >> OFFSET_BITS, prepend=-1) > 0]
    cells, values = keys >> OFFSET_BITS, np.sqrt(weights)[keys & (1 << OFFSET_BITS) - 1]
    return unit_rows(as_matrix(cells // WIDTH, cells & WIDTH - 1, values, len(contents)))


def _profiles(contents: pl.Series) -> sparse.csr_array:
    return in_batches(heads(contents, MOST_SYMBOLS), _profile)


OPENING = Metric(_profiles, cosine_distances, unrelated=0.8, is_broad=True)
