"""The runs of bytes or tokens that a cluster's members share. Known credential fields are masked first."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from oddwire.readers.samples.credentials import masked_sides, masked_text
from oddwire.similarity.profiles import grams
from oddwire.similarity.symbols import are_tokens, heads, symbols

MOST_MEMBERS, MOST_SYMBOLS = 24, 1 << 19
MOST_RUNS, MOST_PARTS = 60, 8
QUORUM = 0.75  # of the members; a stray one should not hide what the others share
SHORTEST_BYTES, SHORTEST_TOKENS = 4, 3


class Run(NamedTuple):
    offset: int  # in the representative
    content: bytes | list[str]


def masked(contents: pl.Series) -> pl.Series:
    contents = heads(contents, MOST_SYMBOLS)
    if are_tokens(contents):
        return pl.Series([masked_text(tokens) for tokens in contents], dtype=contents.dtype)
    return masked_sides(contents, pl.repeat(b"", len(contents), eager=True))[0]


def shared_runs(contents: pl.Series) -> list[Run]:
    """Runs of the first sample that most of a spread of the others have too, longest first."""
    contents = contents.unique(maintain_order=True)
    contents = masked(contents.gather_every(-(-len(contents) // MOST_MEMBERS)))
    size, quorum = SHORTEST_TOKENS if are_tokens(contents) else SHORTEST_BYTES, QUORUM * len(contents)
    own = pl.Series(grams(contents[:1], size)[2])
    others = (pl.Series(grams(contents[row : row + 1], size)[2]).implode() for row in range(len(contents)))
    is_shared = np.sum([own.is_in(theirs).to_numpy() for theirs in others], axis=0) >= quorum
    spans = np.flatnonzero(np.diff(is_shared, prepend=False, append=False)).reshape(-1, 2) + np.array([0, size - 1])
    spans = spans[np.argsort(spans[:, 0] - spans[:, 1], kind="stable")[:MOST_RUNS]]
    members, first = [symbols(contents[row : row + 1]) for row in range(len(contents))], contents[0]
    texts, width = [member.tobytes() for member in members], members[0].itemsize
    parts = [part for span in spans.tolist() for part in _whole_parts(texts, width, range(*span), size, quorum)]
    runs, seen = [], b""
    for start, end in sorted(parts, key=lambda part: (part[0] - part[1], part[0]))[:MOST_RUNS]:
        if (text := texts[0][start * width : end * width]) not in seen:
            runs.append(Run(start, first[start:end].to_list() if are_tokens(contents) else first[start:end]))
            seen += text
    return runs


def _whole_parts(
    texts: Sequence[bytes], width: int, span: range, size: int, quorum: float
) -> Iterator[tuple[int, int]]:
    """Members that have each n-gram of a span need not have them in a row, so cut it into parts that they do have."""

    def lacks(start: int, end: int) -> bool:
        return sum(texts[0][start * width : end * width] in text for text in texts) < quorum

    start = span.start
    for _ in range(MOST_PARTS):
        ends = range(start + size, span.stop + 1)
        if not ends:
            return
        if count := bisect_left(ends, True, key=partial(lacks, start)) if lacks(start, span.stop) else len(ends):
            yield start, ends[count - 1]
        start += count + size - 1 if count else 1
