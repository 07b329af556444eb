"""Applies verdicts to incidents as they are shown. A site keeps them as they were found, so undoing loses nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from oddwire.baseline.likeness import Precedents
from oddwire.incidents.allowing import allowed_apart
from oddwire.incidents.grouping import incident_of, ranked
from oddwire.records.allowances import Allowance
from oddwire.records.cards import Sketch
from oddwire.records.incidents import Finding, Incident, Ruling
from oddwire.records.policy import Verdict
from oddwire.records.severity import Severity

Weighable = TypeVar("Weighable", Finding, Sketch)


def as_shown(
    incidents: Sequence[Incident], allowances: Iterable[Allowance], verdicts: Sequence[Verdict]
) -> tuple[tuple[Incident, ...], tuple[Incident, ...]]:
    """Return the incidents with their verdicts, and apart from them those that the allow-list hides."""
    shown, allowed = allowed_apart(incidents, allowances)
    precedents, own = Precedents(verdicts), {verdict.incident: verdict for verdict in verdicts}
    return ranked(_followed(incident, precedents, own.get(incident.id)) for incident in shown), allowed


def _followed(incident: Incident, precedents: Precedents, own: Verdict | None) -> Incident:
    verdicts = [*map(precedents.verdict_on, incident.findings)]
    if not (ruling := ruling_on(own, verdicts)):
        return incident
    return replace(incident_of(incident.id, map(weighed, incident.findings, verdicts)), verdict=ruling)


def ruling_on(own: Verdict | None, of_findings: Iterable[Verdict | None]) -> Ruling | None:
    lead = max(filter(None, (own, *of_findings)), key=lambda verdict: verdict.attack, default=None)
    return Ruling(lead.incident, lead.attack, lead.who, lead.when) if lead else None


def weighed(finding: Weighable, verdict: Verdict | None) -> Weighable:
    if not verdict:
        return finding
    if not verdict.attack:
        return replace(finding, severity=Severity.INFO, precedent=verdict.word)
    severity = finding.severity if finding.severity.is_alert else Severity.MEDIUM
    return replace(finding, severity=severity, unmistakable=True, precedent=verdict.word)
