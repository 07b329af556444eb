"""Groups findings into incidents, and ranks them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby

import polars as pl

from oddwire.incidents.overlaps import joined
from oddwire.records.activity import activity_of, extent_of
from oddwire.records.cards import Card, Sketch
from oddwire.records.incidents import ACTIVITY_KEYS, KINDS, QUIET_GAP, WINDOW, Finding, Incident
from oddwire.records.tables import EPOCH

ID_DIGITS = 12


def group(findings: Iterable[Finding]) -> tuple[Incident, ...]:
    """Return the incidents, most urgent first."""
    ordered = sorted(findings, key=lambda finding: (finding.anchor, finding.family, finding.first_seen))
    stories = groupby(ordered, key=lambda finding: (finding.anchor, finding.family))
    episodes = [incident_of(_id(episode[0]), episode) for _, story in stories for episode in _episodes(story)]
    return ranked(
        incident_of(lead.id, [finding for part in (lead, *others) for finding in part.findings]) if others else lead
        for lead, *others in joined(sorted(episodes, key=telling))
    )


def ranked(incidents: Iterable[Incident]) -> tuple[Incident, ...]:
    return tuple(sorted(incidents, key=urgency))


def urgency(incident: Incident | Card) -> tuple[object, ...]:
    return -incident.severity.rank, incident.p_value or 0, -incident.flow_count, incident.first_seen, incident.id


def incident_of(identity: str, findings: Iterable[Finding]) -> Incident:
    lead, *others = findings = sorted(findings, key=telling)
    return Incident(
        id=identity,
        kind=lead.kind,
        severity=lead.severity,
        summary=lead.summary,
        p_value=min((finding.p_value for finding in findings if finding.p_value), default=None),
        technique=next((finding.technique for finding in findings if finding.technique), None),
        findings=tuple(findings),
        **extent_of(_counted_once(findings) if others else lead.activity),
    )


def _counted_once(findings: Sequence[Finding]) -> pl.DataFrame:
    """Findings may share flows, unless they are of one kind and one ended before the other began, as in two scans."""
    accounts: list[Finding] = []  # the latest finding of each
    numbers = []
    for finding in (findings := sorted(findings, key=lambda finding: finding.first_seen)):
        ended = (n for n, it in enumerate(accounts) if it.kind == finding.kind and it.last_seen < finding.first_seen)
        numbers.append(number := next(ended, len(accounts)))
        accounts[number : number + 1] = [finding]
    rows = activity_of(findings).with_columns(account=pl.lit(pl.Series(numbers)).gather("finding"))
    span = pl.min("first_seen"), pl.max("last_seen")
    rows = rows.group_by(*ACTIVITY_KEYS, "account").agg(pl.sum("flows"), *span)
    return rows.group_by(ACTIVITY_KEYS).agg(pl.max("flows"), *span)


def telling(item: Finding | Sketch | Incident) -> tuple[int, ...]:
    return -item.severity.rank, KINDS.index(item.kind), -item.flow_count


def _window(time: datetime) -> int:
    return (time - EPOCH) // WINDOW


def _id(first: Finding) -> str:
    return hashlib.sha256(f"{first.anchor} {first.family} {_window(first.first_seen)}".encode()).hexdigest()[:ID_DIGITS]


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
