"""Groups findings into incidents, and ranks them."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby

import polars as pl

from oddwire.records.activity import extent_of
from oddwire.records.incidents import ACTIVITY_KEYS, QUIET_GAP, WINDOW, Finding, Incident
from oddwire.records.tables import EPOCH

ID_DIGITS = 12


def group(findings: Iterable[Finding]) -> tuple[Incident, ...]:
    """Return the incidents, most urgent first."""
    ordered = sorted(findings, key=lambda finding: (finding.anchor, finding.family, finding.first_seen))
    stories = groupby(ordered, key=lambda finding: (finding.anchor, finding.family))
    incidents = [_incident(episode) for _, story in stories for episode in _episodes(story)]
    return tuple(sorted(incidents, key=lambda incident: (*_urgency(incident), incident.first_seen, incident.id)))


def _urgency(item: Finding | Incident) -> tuple[int, int]:
    return -item.severity.rank, -item.flow_count


def _window(time: datetime) -> int:
    return (time - EPOCH) // WINDOW


def _episodes(findings: Iterable[Finding]) -> Iterator[list[Finding]]:
    episode: list[Finding] = []
    last_window = 0
    for finding in findings:
        if episode and _window(finding.first_seen) - last_window > QUIET_GAP // WINDOW:
            yield episode
            episode = []
        episode.append(finding)
        last_window = max(last_window, _window(finding.last_seen))
    yield episode


def _incident(episode: list[Finding]) -> Incident:
    first, findings = episode[0], sorted(episode, key=_urgency)
    identity = f"{first.anchor} {first.family} {_window(first.first_seen)}"
    return Incident(
        id=hashlib.sha256(identity.encode()).hexdigest()[:ID_DIGITS],
        kind=findings[0].kind,
        severity=findings[0].severity,
        summary=findings[0].summary,
        p_value=None,
        technique=next((finding.technique for finding in findings if finding.technique), None),
        findings=tuple(findings),
        **extent_of(pl.concat(finding.activity for finding in findings).unique(ACTIVITY_KEYS)),
    )
