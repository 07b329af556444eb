"""Levenshtein, Hamming and Jaro distance, each as a share of the length."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import numpy as np
import polars as pl
from rapidfuzz.distance import Hamming, Jaro, Levenshtein
from rapidfuzz.process import cdist

from oddwire.similarity.contract import Metric, Points
from oddwire.similarity.symbols import are_tokens, as_points, heads, lengths, symbols

MOST_SYMBOLS = 4096  # the work grows with the square


def _strings(contents: pl.Series) -> Points:
    contents = heads(contents, MOST_SYMBOLS)
    if not are_tokens(contents):
        return as_points(contents)
    return as_points(part.tolist() for part in np.split(symbols(contents), np.cumsum(lengths(contents)))[:-1])


def _metric(scorer: Callable[..., Any], unrelated: float, longest_noise: float = inf) -> Metric:
    compare = partial(cdist, scorer=scorer, dtype=np.float32, workers=-1)
    return Metric(_strings, compare, unrelated, longest_noise=longest_noise, is_slow=True)


LEVENSHTEIN = _metric(Levenshtein.normalized_distance, unrelated=0.7)
HAMMING = _metric(Hamming.normalized_distance, unrelated=0.8)
JARO = _metric(Jaro.normalized_distance, unrelated=0.3, longest_noise=0)
