"""Tells encrypted or compressed bytes from others."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddwire.similarity.symbols import are_tokens, batches, heads, lengths, symbols

SHORTEST = 64  # fewer bytes than this seldom repeat, whatever they are
MOST_BYTES = 1 << 20
MOST_COINCIDENCE = 1.5  # times that of random bytes; Base64 has 4, text about 15


def entropy(content: bytes | memoryview) -> float:
    """In bits a byte."""
    counts = np.bincount(np.frombuffer(content, np.uint8))
    shares = counts[counts > 0] / len(content)
    return float(-shares @ np.log2(shares))


def _coincidence(contents: pl.Series) -> NDArray[np.float64]:
    """How often two bytes of a sample are equal. Unlike entropy, it does not depend on the length."""
    sizes = lengths(contents)
    cells = np.repeat(np.arange(len(sizes)) * 256, sizes) + symbols(contents)
    counts = np.bincount(cells, minlength=256 * len(sizes)).reshape(-1, 256)
    rate: NDArray[np.float64] = (counts * (counts - 1)).sum(axis=1) / np.maximum(sizes * (sizes - 1), 1)
    return 256 * rate


def coincidence(contents: pl.Series) -> NDArray[np.float64]:
    return np.concatenate([_coincidence(batch) for batch in batches(heads(contents, MOST_BYTES))])


def look_encrypted(contents: pl.Series) -> NDArray[np.bool_]:
    if are_tokens(contents):
        return np.zeros(len(contents), bool)
    return (lengths(contents) >= SHORTEST) & (coincidence(contents) < MOST_COINCIDENCE)
