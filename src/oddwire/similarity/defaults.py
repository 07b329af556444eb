"""Chooses the metric, from a glance at the samples."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddwire.similarity.metrics import metric_named
from oddwire.similarity.noise import coincidence
from oddwire.similarity.space import Space, some
from oddwire.similarity.symbols import are_tokens, lengths

GLANCE = 200
LONGEST_PAYLOAD, LONGEST_FOR_TRIGRAMS = 2048, 8192  # of the median sample
WORDY = 6  # a coincidence from which unrelated samples share many 3-grams
ALIKE, UNLIKE = 0.6, 0.85
FEW, MANY, FOREIGN = 0.05, 0.25, 0.95


def _share(are_near: NDArray[np.bool_], are_far: NDArray[np.bool_]) -> float:
    """Of those near a sample by one metric, how many are far by another, on average."""
    return float(((are_near & are_far).sum(axis=1) / are_near.sum(axis=1)).mean())


def _are_protocols(contents: pl.Series) -> bool:
    """Messages of one protocol open alike whatever follows, and those of different protocols do not."""
    openings, wholes = (Space.of(contents, metric_named(name)).matrix for name in ("opening", "shingles"))
    pairs = openings[np.triu_indices(len(contents), 1)]
    if not len(pairs) or np.median(pairs) < ALIKE:
        return False
    enough = FEW if np.quantile(pairs, 0.9) > FOREIGN else MANY  # texts of one language open alike by chance
    return _share(openings < ALIKE, wholes > UNLIKE) > max(_share(wholes < ALIKE, openings > ALIKE), enough)


def default_metric(contents: pl.Series) -> str:
    """Of the n-grams, short ones outlast more changes, and long ones tell texts of one language apart."""
    if are_tokens(contents):
        return "cosine"
    size, glance = np.median(lengths(contents)), contents.gather(some(np.arange(len(contents)), GLANCE))
    if size <= LONGEST_PAYLOAD and _are_protocols(glance):
        return "opening"
    return "jaccard" if size <= LONGEST_FOR_TRIGRAMS and np.median(coincidence(glance)) < WORDY else "shingles"
