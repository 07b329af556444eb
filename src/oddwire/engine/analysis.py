"""The mergeable stage: folds batches into summaries, then scores them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Protocol

from oddwire.detectors import DETECTORS
from oddwire.detectors.contract import MOST_FINDINGS, Detector, Reduction, Scene, reductions_of
from oddwire.engine.summaries import CARRYING, ONE_SIDED, Summaries
from oddwire.incidents.campaigns.marking import HANDSHAKES, marked
from oddwire.incidents.grouping import group
from oddwire.records.incidents import Finding, Scan
from oddwire.records.inspection import Inspection
from oddwire.records.networks import Networks
from oddwire.records.tables import Batch
from oddwire.records.wording import listed

FEWEST_CONNECTIONS, ONE_SIDED_SHARE = 10, 0.5


class Reviewer(Protocol):
    """Has the last word on the detectors' findings, as a baseline does."""

    reductions: tuple[Reduction, ...]

    @property
    def learnt_days(self) -> int | None:
        """None with no baseline."""

    def review(self, findings: Sequence[Finding], scene: Scene) -> Iterable[Finding]: ...


class Analysis:
    """With no detectors, it only describes the input."""

    def __init__(
        self, detectors: Sequence[Detector], home: Networks | None = None, reviewer: Reviewer | None = None
    ) -> None:
        self._detectors, self._reviewer = detectors, reviewer
        own = [*reductions_of(detectors), HANDSHAKES] if detectors else []
        self.new_summaries = partial(Summaries, [*own, *(reviewer.reductions if reviewer else ())], home)
        self.summaries = self.new_summaries()

    def add(self, batch: Batch) -> None:
        self.summaries.add(batch)

    def conclude(self, read: Inspection) -> Scan:
        """More may be added afterwards."""
        scene, shown = self.summaries.scene()
        evicted = self.summaries.evicted()
        findings = self.detect(scene, evicted)
        if self._reviewer:
            findings = _first(self._reviewer.review(findings, scene), len(findings) + MOST_FINDINGS, evicted)
        still_open = Counter({name: len(rows) for name, rows in self.summaries.tentative.items()})
        spots = (*_blind_spots(self.summaries.counts + still_open), *self._short_of_days(read), *read.blind_spots)
        inspection = replace(
            read,
            home_networks=tuple(map(str, shown.members)),
            blind_spots=spots,
            evicted={**read.evicted, **+evicted},
        )
        return Scan(group(marked(findings, scene)), inspection)

    def detect(self, scene: Scene, evicted: Counter[str]) -> list[Finding]:
        able = [detector for detector in self._detectors if any(reduction in scene for reduction in detector.needs)]
        found = [finding for detector in able for finding in _first(detector.score(scene), MOST_FINDINGS, evicted)]
        evicted["findings"] += scene.unexplained
        for detector in able:
            found = detector.revise(scene, found) if detector.revise else found
        return found

    def _short_of_days(self, read: Inspection) -> list[str]:
        days = self._reviewer.learnt_days if self._reviewer else None
        if days is None:
            days = (read.last_seen.date() - read.first_seen.date()).days if read.first_seen and read.last_seen else 0
        short = (one for one in self._detectors if days < one.days_needed)
        return [f"{one.sees}, for lack of {one.days_needed} other days to compare with" for one in short]


def _blind_spots(counts: Counter[str]) -> list[str]:
    unseen = defaultdict(list)
    for detector in DETECTORS:
        tables = dict.fromkeys(reduction.table for reduction in detector.needs)
        if detector.sees and not any(counts[table] for table in tables):
            unseen[" or ".join(tables)].append(detector.sees)
    spots = [f"{listed(sees, len(sees), len(sees))}, for lack of {tables}" for tables, sees in unseen.items()]
    connections, one_sided = counts[CARRYING], counts[ONE_SIDED]
    if connections >= FEWEST_CONNECTIONS and one_sided >= ONE_SIDED_SHARE * connections:
        spots.append(f"one direction of {one_sided / connections:.0%} of the TCP connections")
    return spots


def _first(findings: Iterable[Finding], most: int, evicted: Counter[str]) -> list[Finding]:
    kept = [*islice(rest := iter(findings), most)]
    evicted["findings"] += sum(1 for _ in rest)
    return kept
