"""Incidents as alerts in the Elastic Common Schema. What it has no field for is under `oddwire`."""

from collections.abc import Sequence
from datetime import timedelta
from importlib.metadata import version
from typing import Any

import polars as pl

from oddwire.outputs.json_lines import as_lines, without_gaps
from oddwire.records.incidents import Incident
from oddwire.records.protocols import ICMPV6, PROTOCOL_NAMES
from oddwire.records.severity import Severity
from oddwire.records.techniques import TECHNIQUES, page_of

ECS_VERSION, OWN_VERSION = "8.11.0", version("oddwire")
MOST_RELATED = 100
SEVERITIES = {Severity.INFO: 1, Severity.LOW: 21, Severity.MEDIUM: 47, Severity.HIGH: 73}  # Elastic Security's steps
TRANSPORTS = PROTOCOL_NAMES | {ICMPV6: "ipv6-icmp"}


def _technique(technique: str) -> dict[str, Any]:
    name = [TECHNIQUES[technique]] if technique in TECHNIQUES else []
    return {"id": [technique], "name": name, "reference": [page_of(technique)]}


def _threat(technique: str) -> dict[str, Any]:
    parent = technique.partition(".")[0]
    below = _technique(technique) if parent != technique else None
    return {"framework": "MITRE ATT&CK", "technique": {**_technique(parent), "subtechnique": below}}


def _related(incident: Incident) -> dict[str, list[str]]:
    ends = pl.concat(finding.activity[end] for finding in incident.findings for end in ("source", "target"))
    addresses = ends.drop_nulls().unique().sort().head(MOST_RELATED)
    return {
        "ip": sorted({*addresses, *filter(None, (incident.source, incident.target))}),
        "hosts": sorted({domain for finding in incident.findings for domain in finding.domains})[:MOST_RELATED],
    }


def _event(incident: Incident) -> dict[str, Any]:
    proto, own = incident.proto, ("severity", "source_count", "target_count", "flow_count", "p_value")
    return {
        "@timestamp": incident.first_seen,
        "ecs": {"version": ECS_VERSION},
        "message": incident.summary,
        "event": {
            "id": incident.id,
            "kind": "alert",
            "category": ["intrusion_detection", "network"],
            "type": ["info"],
            "module": "oddwire",
            "dataset": "oddwire.incident",
            "severity": SEVERITIES[incident.severity],
            "start": incident.first_seen,
            "end": incident.last_seen,
            "duration": (incident.last_seen - incident.first_seen) // timedelta(microseconds=1) * 1000,
        },
        "observer": {"product": "Oddwire", "type": "ids", "version": OWN_VERSION},
        "rule": {"name": incident.kind},
        "source": {"ip": incident.source},
        "destination": {"ip": incident.target, "port": incident.port},
        "network": None if proto is None else {"iana_number": str(proto), "transport": TRANSPORTS.get(proto)},
        "related": _related(incident),
        "threat": incident.technique and _threat(incident.technique),
        "oddwire": {**{name: getattr(incident, name) for name in own}, "could_be": incident.findings[0].could_be},
    }


def render(incidents: Sequence[Incident]) -> str:
    return as_lines(without_gaps(_event(incident)) for incident in incidents)
