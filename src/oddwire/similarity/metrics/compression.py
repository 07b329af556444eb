"""Normalised compression distance (Cilibrasi and Vitányi, 2005).

With the simpler sample x first, (C(xy) - C(x)) / C(y) is the share of y's cost that knowing x does not save.
So a compressor that can be primed reads x once for all its pairs.
"""

import bz2
import lzma
import zlib
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
import zstandard

from oddwire.similarity.contract import Distances, Metric, Points
from oddwire.similarity.symbols import as_bytes, as_points

Sizes = Callable[[bytes, Sequence[bytes]], list[int]]  # the size of each sample, compressed after a known one
ZSTD_LEVEL = 3


def _zstd(known: bytes, samples: Sequence[bytes]) -> list[int]:
    primer = zstandard.ZstdCompressionDict(known, zstandard.DICT_TYPE_RAWCONTENT)
    compress = zstandard.ZstdCompressor(ZSTD_LEVEL, primer, write_content_size=False).compress
    return [len(compress(sample)) for sample in samples]


def _joined(compress: Callable[[bytes], bytes]) -> Sizes:
    return lambda known, samples: [len(compress(known + sample)) for sample in samples]


def _bzip2(content: bytes) -> bytes:
    return bz2.compress(content, compresslevel=2)


def _lzma(content: bytes) -> bytes:
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": max(len(content), 4096)}]
    return lzma.compress(content, lzma.FORMAT_RAW, filters=filters)


def _costs(sizes: Sizes, known: bytes, samples: Sequence[bytes]) -> Distances:
    empty, *full = sizes(known, [b"", *samples])
    return np.maximum(np.array(full, np.float32) - empty, 0)


def _from_simpler(sizes: Sizes, left: Points, right: Points) -> Distances:
    """Fill in the pairs whose left sample is the simpler. Equal samples stay at 0."""
    distances = np.zeros((len(left), len(right)), np.float32)
    order = np.argsort(right)
    ranked = right[order].tolist()
    alone, samples = np.array([cost for cost, _ in ranked]), [sample for _, sample in ranked]
    for row, point in enumerate(left):
        if (start := bisect_right(ranked, point)) < len(ranked):
            distances[row, order[start:]] = _costs(sizes, point[1], samples[start:]) / np.maximum(alone[start:], 1)
    return distances


def _metric(sizes: Sizes, most_bytes: int, budget: float) -> Metric:
    """`most_bytes` of each sample are read: what the compressor can still see from the next."""

    def prepare(contents: pl.Series) -> Points:
        samples = [content[:most_bytes] for content in as_bytes(contents)]
        return as_points(zip(_costs(sizes, b"", samples).tolist(), samples, strict=True))

    def compare(left: Points, right: Points) -> Distances:
        half = _from_simpler(sizes, left, right)
        return half + (half if left is right else _from_simpler(sizes, right, left)).T

    return Metric(prepare, compare, unrelated=0.85, shortest=32, is_slow=True, reads=most_bytes, budget=budget)


NCD = _metric(_zstd, 1 << 18, 3e10)
NCD_ZLIB = _metric(_joined(zlib.compress), 30_000, 3e9)
# Any two samples share bzip2's large code tables.
NCD_BZIP2 = replace(_metric(_joined(_bzip2), 95_000, 1e9), unrelated=0.7, longest_noise=0)
NCD_LZMA = _metric(_joined(_lzma), 1 << 18, 1e9)
