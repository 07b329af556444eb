"""Incidents as a STIX 2.1 bundle: each one with its technique, and an indicator for whatever it blames."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from uuid import NAMESPACE_URL, UUID, uuid5

from oddwire.outputs.json_lines import without_gaps
from oddwire.outputs.parties import LOOK_UPS, UNPROVEN, offenders
from oddwire.outputs.phrases import parties
from oddwire.records.incidents import Incident, Scan
from oddwire.records.tables import EPOCH
from oddwire.records.techniques import TECHNIQUES, page_of
from oddwire.records.wording import rfc3339

StixObject = dict[str, Any]

NAMESPACE = uuid5(NAMESPACE_URL, "oddwire")
KINDS_THAT_BLAME_A_DOMAIN = (*LOOK_UPS, "indicator")
DOMAIN = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+[a-z0-9-]{2,63}")  # nothing else enters a pattern
IPV4 = re.compile(r"[0-9]+(?:\.[0-9]+){3}")


def stix_id(kind: str, identity: str) -> str:
    """The same on every run. It has the form of a version 4 UUID, which is what consumers accept of any object."""
    return f"{kind}--{UUID(bytes=uuid5(NAMESPACE, f'{kind} {identity}').bytes, version=4)}"


def stix_object(kind: str, identity: str, created: datetime, modified: datetime, **properties: Any) -> StixObject:
    """Times are the traffic's own, so an incident that has grown is a later version of the same object."""
    head = {"type": kind, "spec_version": "2.1", "id": stix_id(kind, identity)}
    return without_gaps({**head, "created": rfc3339(created), "modified": rfc3339(modified), **properties})


def _technique(technique: str) -> StixObject:
    reference = {"source_name": "mitre-attack", "external_id": technique, "url": page_of(technique)}
    name = TECHNIQUES.get(technique, technique)
    return stix_object("attack-pattern", technique, EPOCH, EPOCH, name=name, external_references=[reference])


def blamed_domains(incident: Incident) -> Iterator[str]:
    for finding in incident.findings:
        if finding.severity.is_alert and finding.kind in KINDS_THAT_BLAME_A_DOMAIN:
            yield from (name for name in filter(DOMAIN.fullmatch, finding.domains) if name not in finding.spared)


def indicator_of(value: str, owner: str, since: datetime, modified: datetime, **properties: Any) -> StixObject:
    """`value` is an address or a domain."""
    kind = "ipv6-addr" if ":" in value else "ipv4-addr" if IPV4.fullmatch(value) else "domain-name"
    return stix_object(
        "indicator",
        f"{owner} {value}",
        since,
        modified,
        name=value,
        **properties,
        indicator_types=["malicious-activity"],
        pattern=f"[{kind}:value = '{value}']",
        pattern_type="stix",
        valid_from=rfc3339(since),
    )


def _objects(incident: Incident, addresses: list[str]) -> list[StixObject]:
    times = incident.first_seen, incident.last_seen
    subject = stix_object(
        "incident",
        incident.id,
        *times,
        name=f"{incident.kind}: {parties(incident)}",
        description=incident.summary,
        labels=[incident.kind, incident.severity],
        external_references=[{"source_name": "oddwire", "external_id": incident.id}],
    )
    related = [_technique(finding.technique) for finding in incident.findings if finding.technique]
    blamed = (*addresses, *blamed_domains(incident))
    related += [indicator_of(value, incident.id, *times, description=incident.summary) for value in blamed]
    ends = [{"source_ref": other["id"], "target_ref": subject["id"]} for other in related]
    links = [
        stix_object("relationship", " ".join(end.values()), *times, relationship_type="related-to", **end)
        for end in ends
    ]
    return [subject, *related, *links]


def render(scan: Scan) -> str:
    blamed = offenders(scan)
    addresses = dict(blamed.filter(blamed["group"] != UNPROVEN).group_by("incident").agg("address").iter_rows())
    objects = {
        item["id"]: item for place, incident in enumerate(scan) for item in _objects(incident, addresses.get(place, []))
    }
    bundle = {"type": "bundle", "id": stix_id("bundle", " ".join(objects)), "objects": [*objects.values()]}
    return json.dumps(without_gaps(bundle)) + "\n"
