"""What every detector is: summarise a batch, merge summaries in any order, score the result."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

import polars as pl

from oddwire.records.incidents import Finding
from oddwire.records.networks import Networks
from oddwire.records.tables import FLOW_REVISIONS, TABLES

CROWDING = 8  # a host that fills an eighth of a full summary's room is cut down apart from the others
MOST_FINDINGS = 5_000  # of one detector

Subject = TypeVar("Subject")


def _unchanged(summary: pl.DataFrame, home: Networks) -> pl.DataFrame:
    return summary


@dataclass(frozen=True, eq=False)
class Reduction:
    """How one table shrinks to a summary. Detectors that share a reduction share its work."""

    name: str
    table: str
    rows: Callable[[pl.LazyFrame], pl.LazyFrame]
    """Gives the keys and measures of each row that matters. A flow's later revision may only raise them."""
    keys: tuple[str, ...]
    measures: tuple[pl.Expr, ...]
    """Sums, minima and maxima, so that the order of merging cannot matter."""
    cap: int
    keep: Callable[[pl.DataFrame, int], pl.DataFrame]
    """Picks about so many rows of a summary that has outgrown its cap."""
    prepare: Callable[[pl.DataFrame, Networks], pl.DataFrame] = _unchanged
    """Adds what can be known only once everything is merged."""
    hosts: tuple[str, ...] = ("source", "host", "target")
    """Those of these that are keys say whose a row is. None are named where `keep` itself sees to floods."""

    def summarise(self, table: pl.DataFrame) -> pl.DataFrame:
        return self._reduce(self.rows(table.lazy()))

    @cached_property
    def of_nothing(self) -> pl.DataFrame:
        return self.summarise((FLOW_REVISIONS if self.table == "flows" else TABLES[self.table]).to_frame())

    def merge(self, summaries: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """Group only the rows whose key may repeat. Most do not, and grouping takes three times their memory."""
        rows = pl.concat(summaries)
        hashes = rows.select(self.keys).hash_rows()
        ordered = hashes.sort()
        repeats = hashes.is_in(ordered.filter(ordered == ordered.shift()).implode())
        return pl.concat([rows.filter(~repeats), self._reduce(rows.filter(repeats).lazy())])

    def trim(self, summary: pl.DataFrame) -> pl.DataFrame:
        """Cut it to half the cap. A flood from one host, or at one from forged addresses, pushes out its own rows."""
        room, rest, crowds = self.cap // 2, summary, []
        for host in (name for name in self.hosts if name in self.keys):
            crowded = rest.select(pl.len().over(pl.col(host).hash()) > room // CROWDING).to_series()
            crowds += rest.filter(crowded).partition_by(host)
            rest = rest.filter(~crowded)
        kept = [self._within(rest, max(room // 2, room - sum(map(len, crowds))))]
        for turn, crowd in enumerate(sorted(crowds, key=len)):
            kept.append(self._within(crowd, (room - sum(map(len, kept))) // (len(crowds) - turn)))
        return self.merge(kept)

    def _within(self, rows: pl.DataFrame, room: int) -> pl.DataFrame:
        return rows if len(rows) <= room else self.keep(rows, room)

    def _reduce(self, rows: pl.LazyFrame) -> pl.DataFrame:
        return rows.group_by(self.keys).agg(self.measures).collect()


class Scene:
    """What detectors score: the home networks, and each reduction's summary, prepared on first use."""

    def __init__(self, home: Networks, summaries: Mapping[Reduction, pl.DataFrame]) -> None:
        """`summaries` holds the reductions whose tables had rows."""
        self.home, self._summaries = home, summaries
        self._prepared: dict[Reduction, pl.DataFrame] = {}
        self.unexplained = 0
        """The findings that were past the cap, and so were only counted."""

    def __contains__(self, reduction: Reduction) -> bool:
        """Say whether the input had the table at all. What it could not show is no evidence."""
        return reduction in self._summaries

    def __getitem__(self, reduction: Reduction) -> pl.DataFrame:
        if reduction not in self._prepared:
            self._prepared[reduction] = reduction.prepare(self.merged(reduction), self.home)
        return self._prepared[reduction]

    def merged(self, reduction: Reduction) -> pl.DataFrame:
        """Give a summary as it is before it is prepared."""
        return self._summaries[reduction] if reduction in self else reduction.of_nothing

    def explained(self, explain: Callable[[Subject], Finding], subjects: Iterable[Subject]) -> Iterator[Finding]:
        """Make a finding of each subject, given the strongest first, for as long as there is room."""
        yield from map(explain, islice(rest := iter(subjects), MOST_FINDINGS))
        self.unexplained += sum(1 for _ in rest)


@dataclass(frozen=True)
class Detector:
    sees: str | None
    """Its behaviour, in the words of a blind spot. None if an empty table is no gap in what can be seen."""
    needs: tuple[Reduction, ...]
    """It is scored if the input has the table of any of these."""
    score: Callable[[Scene], Iterable[Finding]]
    """Yields the strongest findings first."""
    context: tuple[Reduction, ...] = ()
    """What it also weighs, where the input has it."""
    revise: Callable[[Scene, list[Finding]], list[Finding]] | None = None
    """Is given every detector's findings, and returns those that stand."""
    days_needed: int = 0
    """Other days to compare with, learnt or in the input."""


def reductions_of(detectors: Iterable[Detector]) -> list[Reduction]:
    return [*dict.fromkeys(reduction for detector in detectors for reduction in (*detector.needs, *detector.context))]
