"""The mergeable stage: folds batches into summaries, then scores them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Protocol

import polars as pl

from oddwire.detectors import DETECTORS
from oddwire.detectors.contract import Detector, Reduction, Scene, reductions_of
from oddwire.engine.fold import Fold
from oddwire.engine.home import PairSample
from oddwire.incidents.grouping import group
from oddwire.records.incidents import Finding, Scan
from oddwire.records.inspection import Inspection
from oddwire.records.networks import Networks
from oddwire.records.tables import Batch
from oddwire.records.wording import listed

MOST_FINDINGS = 5_000  # of one detector
ROWS_AT_ONCE = 100_000  # below it, planning a query costs as much as running it
FEWEST_CONNECTIONS, ONE_SIDED_SHARE = 10, 0.5

# Data flowed, so the other side must have spoken too.
CARRIES_DATA = pl.col("final") & (pl.col("src_psh") + pl.col("dst_psh") > 0)
ONE_SIDED = CARRIES_DATA & (pl.min_horizontal("src_packets", "dst_packets") == 0)


class Reviewer(Protocol):
    """Has the last word on the detectors' findings, as a baseline does."""

    reductions: tuple[Reduction, ...]

    def review(self, findings: Sequence[Finding], scene: Scene) -> Iterable[Finding]: ...


class Analysis:
    """With no detectors, it only describes the input."""

    def __init__(
        self, detectors: Sequence[Detector], home: Networks | None = None, reviewer: Reviewer | None = None
    ) -> None:
        self._detectors, self._home, self._reviewer = detectors, home, reviewer
        reductions = [*reductions_of(detectors), *(reviewer.reductions if reviewer else ())]
        self._folds = {reduction: Fold(reduction) for reduction in reductions}
        self._pairs = PairSample()
        self._waiting: defaultdict[str, list[pl.DataFrame]] = defaultdict(list)
        self._rows: Counter[str] = Counter()
        self._connections: Counter[str] = Counter()

    def add(self, batch: Batch) -> None:
        for name, table in batch.items():
            self._rows[name] += len(table)
            self._waiting[name].append(table)
            if sum(map(len, self._waiting[name])) >= ROWS_AT_ONCE:
                self._summarise(name)

    def _summarise(self, name: str) -> None:
        if not len(table := pl.concat(self._waiting.pop(name), rechunk=True)):
            return
        if name == "flows":
            self._connections.update(table.select(all=CARRIES_DATA.sum(), one_sided=ONE_SIDED.sum()).row(0, named=True))
        if not self._home:
            self._pairs.add(table)
        for reduction, fold in self._folds.items():
            if reduction.table == name:
                fold.add(table)

    def conclude(self, read: Inspection) -> Scan:
        for name in [*self._waiting]:
            self._summarise(name)
        home, shown = (self._home, self._home) if self._home else self._pairs.infer()
        findings, evicted = self._findings(home)
        inspection = replace(
            read,
            home_networks=tuple(map(str, shown.members)),
            blind_spots=(*self._blind_spots(), *read.blind_spots),
            evicted={**read.evicted, **evicted},
        )
        return Scan(group(findings), inspection)

    def _findings(self, home: Networks) -> tuple[list[Finding], Counter[str]]:
        folds = {reduction: fold for reduction, fold in self._folds.items() if self._rows[reduction.table]}
        scene = Scene(home, {reduction: fold.summary() for reduction, fold in folds.items()})
        evicted = Counter({reduction.name: fold.evicted for reduction, fold in folds.items()})
        findings: list[Finding] = []
        for detector in self._detectors:
            if any(reduction in scene for reduction in detector.needs):
                findings += _first(detector.score(scene), MOST_FINDINGS, evicted)
        if self._reviewer:
            findings = _first(self._reviewer.review(findings, scene), len(findings) + MOST_FINDINGS, evicted)
        return findings, +evicted

    def _blind_spots(self) -> list[str]:
        unseen = defaultdict(list)
        for detector in DETECTORS:
            tables = dict.fromkeys(reduction.table for reduction in detector.needs)
            if detector.sees and not any(self._rows[table] for table in tables):
                unseen[" or ".join(tables)].append(detector.sees)
        spots = [f"{listed(sees, len(sees), len(sees))}, for lack of {tables}" for tables, sees in unseen.items()]
        connections, one_sided = (self._connections["all"], self._connections["one_sided"])
        if connections >= FEWEST_CONNECTIONS and one_sided >= ONE_SIDED_SHARE * connections:
            spots.append(f"one direction of {one_sided / connections:.0%} of the TCP connections")
        return spots


def _first(findings: Iterable[Finding], most: int, evicted: Counter[str]) -> list[Finding]:
    kept = [*islice(rest := iter(findings), most)]
    evicted["findings"] += sum(1 for _ in rest)
    return kept
