"""The mergeable stage's memory: all that is kept of the batches."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple, TypeAlias

import polars as pl

from oddwire.detectors.contract import Reduction, Scene
from oddwire.engine.fold import Fold
from oddwire.engine.home import PairSample
from oddwire.records.networks import Networks
from oddwire.records.tables import Batch, own_strings

ROWS_AT_ONCE = 100_000  # below it, planning a query costs as much as running it
PAIRS = "host pairs"
UNUSED = ("community_id", "dst_name")  # by any detector, and costly to copy
CARRYING, ONE_SIDED = "connections with data", "one-sided connections"

# Data flowed, so the other side must have spoken too.
CARRIES_DATA = pl.col("final") & (pl.col("src_psh") + pl.col("dst_psh") > 0)
IS_ONE_SIDED = CARRIES_DATA & (pl.min_horizontal("src_packets", "dst_packets") == 0)

Piece: TypeAlias = tuple[str, pl.DataFrame]
"""Some of a summary, under its reduction's name. Pieces can be stored or sent, and merge in any order."""


class Digest(NamedTuple):
    """All that one `Summaries` has, for another to take in."""

    pieces: list[Piece]
    counts: Counter[str]
    evicted: Counter[str]


class Summaries:
    def __init__(self, reductions: Iterable[Reduction], home: Networks | None = None) -> None:
        self._folds = {reduction.name: Fold(reduction) for reduction in reductions}
        self._home, self._pairs = home, PairSample()
        self._waiting: defaultdict[str, list[pl.DataFrame]] = defaultdict(list)
        self.counts: Counter[str] = Counter()
        """Each table's rows, and the `CARRYING` and `ONE_SIDED` connections."""
        self.tentative: Batch = {}
        """What is still open, as if it had ended. It is in the scene, but is not kept."""
        self.on_piece: Callable[[Piece], object] = lambda piece: None

    def add(self, batch: Batch) -> None:
        if "flows" in batch and "flows" in self.tentative:
            ended = pl.col("flow_id").is_in(batch["flows"].filter("final")["flow_id"].implode())
            self.tentative = {**self.tentative, "flows": self.tentative["flows"].filter(~ended)}
        for name, table in batch.items():
            self.counts[name] += len(table)
            self._waiting[name].append(table.drop(UNUSED, strict=False))
            if sum(map(len, self._waiting[name])) >= ROWS_AT_ONCE:
                self._summarise(name)

    def flush(self) -> None:
        for name in [*self._waiting]:
            self._summarise(name)

    def pieces(self) -> Iterator[Piece]:
        self.flush()
        yield PAIRS, self._pairs.sample
        yield from ((name, fold.summary()) for name, fold in self._folds.items())

    def merge(self, pieces: Iterable[Piece]) -> None:
        for name, rows in pieces:
            (self._pairs if name == PAIRS else self._folds[name]).add(rows)

    def digest(self) -> Digest:
        self.flush()
        pieces = [(name, fold.summary()) for name, fold in self._folds.items() if not fold.is_empty]
        return Digest([(PAIRS, self._pairs.sample), *pieces], self.counts, self.evicted())

    def take(self, digest: Digest) -> None:
        self.merge(digest.pieces)
        self.counts.update(digest.counts)
        for name, count in digest.evicted.items():
            self._folds[name].evicted += count

    def forget(self, before: datetime, only: Collection[Reduction] = ()) -> None:
        self.flush()
        for fold in self._folds.values():
            if not only or fold.reduction in only:
                fold.forget(before)

    def scene(self) -> tuple[Scene, Networks]:
        """Also give those of the home networks that the traffic shows."""
        self.flush()
        home, shown = (self._home, self._home) if self._home else self._pairs.infer()
        summaries = {}
        for fold in self._folds.values():
            reduction = fold.reduction
            if len(rows := self.tentative.get(reduction.table, pl.DataFrame())):
                summaries[reduction] = reduction.merge([fold.summary(), reduction.summarise(rows)])
            elif self.counts[reduction.table]:
                summaries[reduction] = fold.summary()
        return Scene(home, summaries), shown

    def evicted(self) -> Counter[str]:
        return +Counter({name: fold.evicted for name, fold in self._folds.items()})

    def _summarise(self, name: str) -> None:
        if not len(table := pl.concat(self._waiting.pop(name), rechunk=True)):
            return
        if name == "flows":
            sums = table.select(CARRIES_DATA.sum().alias(CARRYING), IS_ONE_SIDED.sum().alias(ONE_SIDED))
            self.counts.update(sums.row(0, named=True))
        if not self._home and self._pairs.add(table):
            self.on_piece((PAIRS, self._pairs.sample))
        for fold in self._folds.values():
            if fold.reduction.table == name and len(rows := own_strings(fold.reduction.summarise(table))):
                fold.add(rows)
                self.on_piece((fold.reduction.name, rows))
