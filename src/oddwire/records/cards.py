"""Findings and incidents without their evidence and activity: enough to list, hide and weigh them."""

from dataclasses import dataclass, fields
from typing import Any

from oddwire.records.campaigns import Tie
from oddwire.records.incidents import Extent, Ruling
from oddwire.records.severity import Severity

EXTENT = tuple(field.name for field in fields(Extent))


@dataclass(frozen=True, kw_only=True)
class Sketch(Extent):
    """Of a finding."""

    kind: str
    severity: Severity
    summary: str
    strength: float
    unmistakable: bool
    p_value: float | None
    precedent: str | None
    lead: str | None
    """What is most unusual in an anomaly."""
    likenesses: tuple[str, ...]
    shadows: tuple[str, ...]
    sizes: tuple[float, ...]
    traits: tuple[str, ...]
    hosts: str = ""
    """Every address in it, with spaces between."""
    subjects: tuple[tuple[str, int | None], ...] = ()
    """The domains and rules that an allow-list must cover."""
    witnesses: tuple[tuple[str | None, str | None, int | None], ...] = ()
    """Some of its sources, targets and ports. Empty if its extent names the only ones."""
    ties: tuple[Tie, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Card(Extent):
    """Of an incident."""

    id: str
    kind: str
    severity: Severity
    summary: str
    p_value: float | None
    findings: tuple[Sketch, ...]
    verdict: Ruling | None = None


def extent_fields(item: Extent) -> dict[str, Any]:
    return {name: getattr(item, name) for name in EXTENT}
