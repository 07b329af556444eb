"""How unlike the names that people choose a label is, by a model of each character given the two before it."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Derived by benchmarks/spelling.py from OpenDNS's public-domain lists of top and random domains.
COUNTS = Path(__file__).with_suffix(".npz")
ALPHABET = b".abcdefghijklmnopqrstuvwxyz0123456789-"  # the dot ends a label, and one more code is for all else
SIZE = len(ALPHABET) + 1
SMOOTHING = 10  # how many sightings of a context weigh as much as the shorter context

# What blind generators draw from, and so the choices that they have for each character.
CHOICES = {
    "^[0-9a-f]+$": 16,
    "^[aeiouy]?(?:[^aeiouy0-9-][aeiouy])+[^aeiouy0-9-]?$": (20 * 6) ** 0.5,  # consonants and vowels in turn
    "^[a-z]+$": 26,
    "": 36,
}

_CODES = np.full(256, SIZE - 1)
_CODES[[*ALPHABET]] = range(len(ALPHABET))


def trigrams(labels: pl.Series) -> NDArray[np.int64]:
    """Number each character and each end of a label, together with the two before it."""
    codes = _CODES[np.frombuffer(f"..{(labels + '.').str.join().item()}".encode(), np.uint8)]
    first = np.where(codes[1:-1], codes[:-2], 0)  # not of the label before
    return np.asarray((first * SIZE + codes[1:-1]) * SIZE + codes[2:])


def surprises(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Turn the counts of trigrams into bits."""
    counts, chances = counts.reshape(SIZE, SIZE, SIZE), np.full(SIZE, 1 / SIZE)
    for seen in (counts.sum((0, 1)), counts.sum(0), counts):
        chances = (seen + SMOOTHING * chances) / (seen.sum(-1, keepdims=True) + SMOOTHING)
    return np.asarray(-np.log2(chances)).ravel()


@cache
def _shipped() -> NDArray[np.float64]:
    with np.load(COUNTS) as file:
        return surprises(file["counts"])


def randomness(labels: pl.Series, model: NDArray[np.float64] | None = None) -> pl.Series:
    """Give the bits by which a blind generator explains each lower-case label better than the model does."""
    if labels.is_empty():
        return pl.Series(dtype=pl.Float64)
    sizes, bits = labels.str.len_bytes().cast(pl.Int64), (_shipped() if model is None else model)[trigrams(labels)]
    surprise = np.add.reduceat(bits, ((sizes + 1).cum_sum() - sizes - 1).to_numpy())
    choices = pl.coalesce(pl.when(labels.str.contains(pattern)).then(size) for pattern, size in CHOICES.items())
    return pl.select(pl.lit(pl.Series(surprise)) - (pl.lit(sizes) + 1) * choices.log(2)).to_series()
