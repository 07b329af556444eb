"""Turns a site's records into the API's models, in the report's own words."""

from collections.abc import Iterable
from threading import Lock
from typing import Annotated, Any

from fastapi import Depends, Request

from oddwire.api.arguments import as_typed
from oddwire.api.desk import Desk
from oddwire.console import models
from oddwire.outputs.phrases import next_step, parties
from oddwire.outputs.promises import how_odd
from oddwire.outputs.report import evidence_lines
from oddwire.records.cards import Card
from oddwire.records.incidents import Finding, Incident, Scan
from oddwire.records.inspection import NOTHING_READ
from oddwire.records.techniques import titled

MOST_FINDINGS = 20

drawing = Lock()  # Matplotlib's settings are global


async def _desk(request: Request) -> Any:
    return request.app.state.desk


OpenDesk = Annotated[Desk, Depends(_desk)]


def heading(incident: Card | Incident, state: str) -> models.Heading:
    return models.Heading(**_brief(incident, state))


def story(desk: Desk, name: str) -> models.Story:
    incident, state = desk.shown(name)
    return models.Story(
        **_brief(incident, state),
        technique=titled(incident.technique) if incident.technique else None,
        how_odd=how_odd(incident),
        findings=[*map(_finding, incident.findings[:MOST_FINDINGS])],
        finding_count=len(incident.findings),
        next_step=next_step(incident, Scan((), NOTHING_READ, options=as_typed(site=desk.site.folder), from_site=True)),
    )


def lines(pairs: Iterable[tuple[str, str]]) -> list[models.Line]:
    return [models.Line(label=label, text=text) for label, text in pairs]


def _brief(incident: Card | Incident, state: str) -> dict[str, Any]:
    own = {name: value for name, value in vars(incident).items() if name in models.Heading.model_fields}
    return own | {"state": state, "parties": parties(incident)}


def _finding(finding: Finding) -> models.Finding:
    evidence = finding.evidence
    usual = evidence.get("usual", {}) if finding.kind == "anomaly" else {}
    return models.Finding(
        kind=finding.kind,
        severity=finding.severity,
        summary=finding.summary,
        usual=finding.usual,
        could_be=finding.could_be,
        evidence=lines(evidence_lines(finding)),
        comparisons=[
            models.Comparison(name=name.replace("_", " "), observed=evidence["observed"].get(name, 0), usual=amount)
            for name, amount in usual.items()
        ],
    )
