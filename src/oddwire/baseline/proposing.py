"""Picks the incidents that are most worth an analyst's verdict, and says why."""

import hmac
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from oddwire.baseline.likeness import sketch_of
from oddwire.conformal.arrays import Floats
from oddwire.conformal.choosing import choose, gaps
from oddwire.conformal.ranks import DEFAULT_RATE
from oddwire.conformal.transductive import TransductiveKnn
from oddwire.records.cards import Card, Sketch
from oddwire.records.incidents import Incident
from oddwire.records.policy import Policy
from oddwire.records.wording import counted

FEWEST_OF_EACH = 2  # verdicts, so that each has a neighbour of its own side
FAR = 1000  # times the threshold: where we place what no threshold decides
KINDS_APART = 2  # as far as a hundredfold difference in size


class Proposal(NamedTuple):
    incident: Incident
    reason: str


def proposed(incidents: Iterable[Card], policy: Policy, rate: float | None, count: int) -> list[tuple[Card, str]]:
    """`rate` is the p-value that an alert needs. Of incidents that one verdict would settle, the strongest stands."""
    families = defaultdict(list)
    for incident in incidents:
        if any(finding.precedent is None for finding in incident.findings) and not _is_confirmed(incident):
            families[_open_part(incident).likenesses[-1]].append(incident)
    if not families:
        return []
    cases = [max(family, key=lambda incident: _open_part(incident).strength) for family in families.values()]
    parts = [*map(_open_part, cases)]
    judged = [sketch_of(verdict.findings[0]) for verdict in policy.verdicts]
    places, known = np.split(_places([*parts, *judged]), [len(parts)])
    p = np.array([[_times_the_threshold(part, rate)] for part in parts])
    gap = gaps(p, 1)
    sides = np.array([verdict.attack for verdict in policy.verdicts], int)
    if two_sided := np.bincount(sides, minlength=2).min() >= FEWEST_OF_EACH:
        p = TransductiveKnn(known, sides, k=1).p_values(places)
        gap = gaps(p, DEFAULT_RATE) + 1e-6 * gap  # few verdicts give many ties
    secret = str(policy.seed).encode()
    lots = np.array([int.from_bytes(hmac.digest(secret, key.encode(), "sha256")[:6]) for key in families])
    choice, sizes = choose(gap, places.__getitem__, lots, count), [*map(len, families.values())]

    def doubt(at: int) -> str:
        if two_sided:
            return f"it fits the benign verdicts with p = {p[at, 0]:.2g}, and the attacks with {p[at, 1]:.2g}"
        return _nearness(parts[at], rate)

    def proposal(at: int, reason: str) -> tuple[Card, str]:
        return cases[at], f"{reason}; like {counted(sizes[at] - 1, 'other')}" if sizes[at] > 1 else reason

    return [
        *(proposal(at, doubt(at)) for at in choice.doubtful),
        *(proposal(at, "drawn at random, so that no attacker can steer what is looked at") for at in choice.random),
    ]


def _is_confirmed(incident: Card) -> bool:
    return incident.verdict is not None and incident.verdict.attack


def _open_part(incident: Card) -> Sketch:
    return next(finding for finding in incident.findings if finding.precedent is None)


def _times_the_threshold(finding: Sketch, rate: float | None) -> float:
    if finding.unmistakable:
        return 1 / FAR
    if rate and finding.p_value:
        return finding.p_value / rate
    return 1 / max(finding.strength, 1 / FAR) if finding.severity.is_alert or finding.strength < 1 else FAR


def _nearness(finding: Sketch, rate: float | None) -> str:
    if finding.unmistakable:
        return "it is unmistakable, but no one has confirmed it"
    if rate and finding.p_value:
        return f"its p-value is {finding.p_value:.2g}, and an alert takes about {rate:.2g}"
    if _times_the_threshold(finding, rate) == FAR:
        return "it is context, and no one has looked at its like"
    return f"its evidence is {finding.strength:.2g} times what an alert takes"


def _places(findings: Sequence[Sketch]) -> Floats:
    """Findings are close if they are of one kind and of like size."""
    _, kinds = np.unique([f"{one.kind} {one.lead}" for one in findings], return_inverse=True)
    sizes = [
        (one.strength, one.flow_count, one.source_count, one.target_count, math.sqrt(one.port or 0)) for one in findings
    ]
    return np.hstack([KINDS_APART * np.eye(kinds.max() + 1)[kinds], np.log10(1 + np.array(sizes))])
