"""Bytes and tokens alike, as numbers."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddwire.similarity.contract import Rows

BATCH = 1 << 18  # symbols, which stay in the processor's cache


def are_tokens(contents: pl.Series) -> bool:
    return contents.dtype != pl.Binary


def lengths(contents: pl.Series) -> Rows:
    return (contents.list.len() if are_tokens(contents) else contents.bin.size()).to_numpy().astype(np.intp)


def heads(contents: pl.Series, most: int) -> pl.Series:
    return contents.list.head(most) if are_tokens(contents) else contents.bin.head(most)


def symbols(contents: pl.Series) -> NDArray[Any]:
    """All samples end to end. A token's number is the same in every run."""
    if not are_tokens(contents):
        return np.frombuffer(b"".join(contents.to_list()), np.uint8)
    tokens = contents.filter(contents.list.len() > 0).explode().cast(pl.String).fill_null("")
    distinct = tokens.unique()
    numbers = pl.Series([crc32(token.encode()) for token in distinct], dtype=pl.UInt32)
    return tokens.replace_strict(distinct, numbers, return_dtype=pl.UInt32).to_numpy().astype(np.uint32)


def batches(contents: pl.Series) -> Iterator[pl.Series]:
    """Whole samples, about `BATCH` symbols at a time."""
    starts = np.flatnonzero(np.diff(np.cumsum(lengths(contents) + 1) // BATCH)) + 1
    return (contents[start:end] for start, end in pairwise([0, *starts.tolist(), len(contents)]))


def pieces(contents: pl.Series, overlap: int) -> Iterator[pl.Series]:
    """The same samples, `BATCH` symbols of each at a time."""
    cut = contents.list.slice if are_tokens(contents) else contents.bin.slice
    return (cut(start, BATCH + overlap) for start in range(0, lengths(contents).max(initial=1), BATCH))


def as_bytes(contents: pl.Series) -> list[bytes]:
    """Two bytes stand for a token."""
    if not are_tokens(contents):
        return contents.to_list()
    numbers = symbols(contents).astype("<u2")
    return [part.tobytes() for part in np.split(numbers, np.cumsum(lengths(contents)))[:-1]]


def as_points(objects: Iterable[object]) -> NDArray[np.object_]:
    return np.fromiter(objects, object)
