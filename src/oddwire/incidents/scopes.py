"""The narrowest entries of an allow-list that hide an incident."""

from collections.abc import Iterator, Mapping
from typing import Any

from oddwire.errors import OddwireError
from oddwire.incidents.allowing import sids_of
from oddwire.incidents.grouping import incident_of
from oddwire.records.allowances import DOMAIN
from oddwire.records.incidents import Incident

MOST_DOMAINS = 10


def scopes_of(incident: Incident, given: Mapping[str, Any]) -> list[dict[str, Any]]:
    """What the user has `given` takes the place of the incident's own."""
    kinds = dict.fromkeys(finding.kind for finding in incident.findings)
    if (only := given.get("kind", "signature" if "sid" in given else None)) and only not in kinds:
        raise OddwireError(f"incident {incident.id} has no finding of the kind {only}")
    scopes = (scope | dict(given) for kind in ([only] if only else kinds) for scope in _of_kind(incident, kind))
    return [*{tuple(scope.items()): scope for scope in scopes}.values()]


def _of_kind(incident: Incident, kind: str) -> Iterator[dict[str, Any]]:
    part = incident_of(incident.id, [finding for finding in incident.findings if finding.kind == kind])
    scope = {"kind": kind, "source": part.source, "target": part.target, "port": part.port}
    sids = {sid for finding in part.findings for sid in sids_of(finding)}
    domains = {name for finding in part.findings for name in finding.domains or [""]}
    if None not in sids:
        yield from (scope | {"sid": sid} for sid in sorted(sids - {None}, key=str))
    elif len(domains) <= MOST_DOMAINS and all(map(DOMAIN.fullmatch, domains)):
        yield from (scope | {"domain": name, "target": None} for name in sorted(domains))  # it outlasts its address
    else:
        yield scope
