"""Applies verdicts to incidents as they are shown. A site keeps them as they were found, so undoing loses nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from oddwire.baseline.likeness import Precedents
from oddwire.incidents.allowing import allowed_apart
from oddwire.incidents.grouping import incident_of, ranked
from oddwire.records.allowances import Allowance
from oddwire.records.incidents import Finding, Incident, Ruling
from oddwire.records.policy import Verdict
from oddwire.records.severity import Severity


def as_shown(
    incidents: Sequence[Incident], allowances: Iterable[Allowance], verdicts: Sequence[Verdict]
) -> tuple[tuple[Incident, ...], tuple[Incident, ...]]:
    """Return the incidents with their verdicts, and apart from them those that the allow-list hides."""
    shown, allowed = allowed_apart(incidents, allowances)
    precedents, own = Precedents(verdicts), {verdict.incident: verdict for verdict in verdicts}
    return ranked(_followed(incident, precedents, own.get(incident.id)) for incident in shown), allowed


def _followed(incident: Incident, precedents: Precedents, own: Verdict | None) -> Incident:
    verdicts = [*map(precedents.verdict_on, incident.findings)]
    telling = (verdict for verdict in (own, *verdicts) if verdict)
    if not (lead := max(telling, key=lambda verdict: verdict.attack, default=None)):
        return incident
    incident = incident_of(incident.id, map(_weighed, incident.findings, verdicts))
    return replace(incident, verdict=Ruling(lead.incident, lead.attack, lead.who, lead.when))


def _weighed(finding: Finding, verdict: Verdict | None) -> Finding:
    if not verdict:
        return finding
    if not verdict.attack:
        return replace(finding, severity=Severity.INFO, precedent=verdict.word)
    severity = finding.severity if finding.severity.is_alert else Severity.MEDIUM
    return replace(finding, severity=severity, unmistakable=True, precedent=verdict.word)
