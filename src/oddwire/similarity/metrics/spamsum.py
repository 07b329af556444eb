"""One minus ssdeep's score, and the variant that also tries both samples reversed."""

import re
from collections import defaultdict

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from sklearn.feature_extraction.text import CountVectorizer

from oddwire.similarity.contract import Distances, Metric, Points, either
from oddwire.similarity.piecewise import LEAST_BLOCK, LETTERS, WINDOW, Digest, digest
from oddwire.similarity.symbols import as_bytes, as_points

LONG_RUN = re.compile(r"(.)\1{3,}")
SHORTEST = 100  # ssdeep caps the score of a short digest, and 100 bytes give about 33 letters


def comparable(content: bytes) -> Digest:
    block, *parts = digest(content)
    return Digest(block, *(LONG_RUN.sub(r"\1\1\1", part) for part in parts))


def _by_block(digests: Points) -> dict[int, dict[int, str]]:
    parts: dict[int, dict[int, str]] = defaultdict(dict)
    for row, (block, fine, coarse) in enumerate(digests):
        for size, part in ((block, fine), (2 * block, coarse)):
            if len(part) >= WINDOW:
                parts[size][row] = part
    return parts


def scores(left: Points, right: Points) -> NDArray[np.int32]:
    """From 0 to 100. Parts count only if they have one block size and share seven letters in a row."""
    result = np.zeros((len(left), len(right)), np.int32)
    ours, theirs = _by_block(left), _by_block(right)
    for block in ours.keys() & theirs.keys():
        parts = np.array([*ours[block].values(), *theirs[block].values()], object)
        rows, split = np.array([*ours[block], *theirs[block]]), len(ours[block])
        runs = CountVectorizer(analyzer="char", ngram_range=(WINDOW, WINDOW), lowercase=False).fit_transform(parts)
        one, other = (runs[:split] @ runs[split:].T).nonzero()
        other, sizes = other + split, np.array([len(part) for part in parts])
        edits = cpdist(parts[one], parts[other], scorer=Indel.distance, dtype=np.int32)
        score = 100 - edits * LETTERS // (sizes[one] + sizes[other]) * 100 // LETTERS
        score = np.minimum(score, block // LEAST_BLOCK * np.minimum(sizes[one], sizes[other]))
        np.maximum.at(result, (rows[one], rows[other]), score)
    kinds = {found: kind for kind, found in enumerate(left)}
    result[np.equal.outer([kinds[found] for found in left], [kinds.get(found, -1) for found in right])] = 100
    return result


def _distances(left: Points, right: Points) -> Distances:
    return (1 - scores(left, right) / 100).astype(np.float32)


def _reading(step: int) -> Metric:
    def digests(contents: pl.Series) -> Points:
        return as_points(comparable(content[::step]) for content in as_bytes(contents))

    return Metric(digests, _distances, unrelated=0.9, shortest=SHORTEST, is_slow=True)


SPAMSUM = _reading(1)
REVERSED = either(SPAMSUM, _reading(-1))
