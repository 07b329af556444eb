"""The outside addresses and domains that a site's attack verdicts blame."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from oddwire.incidents.allowing import allowed_apart
from oddwire.incidents.grouping import incident_of
from oddwire.notices.culprits import culprits
from oddwire.outputs.parties import offenders
from oddwire.outputs.signed_stix import Validity
from oddwire.outputs.stix import blamed_domains
from oddwire.records.allowances import Allowance
from oddwire.records.incidents import Incident, Scan
from oddwire.records.inspection import NOTHING_READ
from oddwire.records.networks import PRIVATE
from oddwire.records.peers import KIND, is_borne_out
from oddwire.records.policy import Verdict
from oddwire.records.severity import Severity

LIFETIME = timedelta(days=30)  # addresses change hands


def confirmed(
    verdicts: Sequence[Verdict], allow: Sequence[Allowance], home: Sequence[str]
) -> Iterator[tuple[str, Validity]]:
    """The oldest come first. Times are whole days, which tell nothing of the traffic or of who judged it."""
    attacks = {verdict.incident: verdict for verdict in verdicts if verdict.attack}
    incidents, _ = allowed_apart([*map(_as_judged, attacks.values())], allow)
    read = replace(NOTHING_READ, home_networks=(*home, *map(str, PRIVATE.members)))
    no_victims = set(offenders(Scan(incidents, read))["address"])  # across all incidents
    for incident in sorted(incidents, key=lambda incident: attacks[incident.id].when):
        addresses = no_victims & culprits(Scan((incident,), read), home_hosts=False).keys()
        warnings = (one for one in incident.findings if one.kind == KIND and not one.forgeable)
        warned = (one.anchor for one in warnings if is_borne_out(one, incident.findings))
        day = attacks[incident.id].when.replace(hour=0, minute=0, second=0, microsecond=0)
        yield from (
            (value, Validity(day, day + LIFETIME)) for value in (*addresses, *blamed_domains(incident), *warned)
        )


def _as_judged(verdict: Verdict) -> Incident:
    """A verdict is about an incident's alerts, and about its context only where it has nothing else."""
    if any(finding.severity.is_alert for finding in verdict.findings):
        return incident_of(verdict.incident, verdict.findings)
    own = (one if one.kind == KIND else replace(one, severity=Severity.MEDIUM) for one in verdict.findings)
    return incident_of(verdict.incident, own)
