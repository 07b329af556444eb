"""Picks strings that a cluster's members all have and no benign sample has."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import polars as pl

from oddwire.similarity.shared import shared_runs

LONGEST, SHORTEST, LEAST_VARIETY = 32, 4, 3  # bytes of a string, and distinct ones: padding is everywhere
LEAST_BYTES, MOST_STRINGS, MOST_CANDIDATES = 12, 6, 120
LEAST_COVERAGE = 0.7
# A mask is not in the traffic, a line may end a message, and a date will not come again.
BREAKS = re.compile(rb"\*\*\*|\n|(?:Date|Expires|Modified|Since): [^\n]*|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun), [^\n]*")


class Signature(NamedTuple):
    strings: list[bytes]
    matched: int  # members that have them all


def _candidates(contents: pl.Series) -> Iterator[bytes]:
    for _, run in shared_runs(contents):
        for part in BREAKS.split(bytes(run)):  # type: ignore[arg-type]
            strings = (part[start : start + LONGEST] for start in range(0, len(part), LONGEST))
            useful = [each for each in strings if len(each) >= SHORTEST and len(set(each)) >= LEAST_VARIETY]
            yield from useful[:: len(useful) // MOST_STRINGS + 1]


def signature(members: pl.Series, benign: pl.Series, others: pl.Series, fewest: int) -> Signature | None:
    """Add the string that most benign samples lack, until none is left; then those that shut out `others`."""
    strings: list[bytes] = []
    first, size = members[0], len(members)
    candidates = [*islice(dict.fromkeys(_candidates(members)), MOST_CANDIDATES)]
    while len(strings) < MOST_STRINGS:
        ranks = {
            each: (_count(benign, each), -_count(members, each), _count(others, each), -min(len(each), 2 * LEAST_BYTES))
            for each in candidates
        }
        candidates = [each for each in candidates if -ranks[each][1] >= LEAST_COVERAGE * size]
        if not candidates:
            break
        best = min(candidates, key=lambda each: (ranks[each], first.find(each)))
        is_enough = len(strings) >= fewest and sum(map(len, strings)) >= LEAST_BYTES and benign.is_empty()
        if is_enough and _count(others, best) == len(others):
            break
        strings.append(best)
        members, benign, others = (each.filter(each.bin.contains(best)) for each in (members, benign, others))
        candidates = [each for each in candidates if each not in best]
    return Signature(strings, len(members)) if benign.is_empty() and sum(map(len, strings)) >= LEAST_BYTES else None


def _count(contents: pl.Series, string: bytes) -> int:
    return int(contents.bin.contains(string).sum())
