"""Incidents as the alert events of Suricata's EVE JSON."""

from collections.abc import Sequence
from typing import Any
from zlib import crc32

from oddwire.outputs.json_lines import as_lines, without_gaps
from oddwire.records.incidents import Incident
from oddwire.records.protocols import ICMPV6, PROTOCOL_NAMES
from oddwire.records.severity import Severity

TIME = "%Y-%m-%dT%H:%M:%S.%f+0000"
FIRST_SID, SIDS = 1_900_000, 100_000  # the top of the range that is kept for local rules
PROTOCOLS = {number: name.upper() for number, name in PROTOCOL_NAMES.items()} | {ICMPV6: "IPv6-ICMP"}


def _event(incident: Incident) -> dict[str, Any]:
    metadata = {
        "incident": incident.id,
        "summary": incident.summary,
        "mitre_technique_id": incident.technique,
        "last_seen": incident.last_seen.strftime(TIME),
        "source_count": incident.source_count,
        "target_count": incident.target_count,
        "flow_count": incident.flow_count,
        "p_value": incident.p_value,
    }
    return {
        "timestamp": incident.first_seen.strftime(TIME),
        "event_type": "alert",
        "src_ip": incident.source,
        "dest_ip": incident.target,
        "dest_port": incident.port,
        "proto": None if incident.proto is None else PROTOCOLS.get(incident.proto, f"{incident.proto:03}"),
        "alert": {
            "action": "allowed",
            "gid": 1,
            "signature_id": FIRST_SID + crc32(incident.kind.encode()) % SIDS,
            "rev": 1,
            "signature": f"ODDWIRE {incident.kind}",
            "category": incident.kind,
            "severity": len(Severity) - incident.severity.rank,
            "metadata": {name: [str(value)] for name, value in metadata.items() if value is not None},
        },
    }


def render(incidents: Sequence[Incident]) -> str:
    return as_lines(without_gaps(_event(incident)) for incident in incidents)
