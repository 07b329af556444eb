"""What in a finding may tie it to another. Sites keep ties in their index, so a change here must empty that."""

from collections.abc import Collection, Iterator

from oddwire.records.campaigns import Role, Tie
from oddwire.records.incidents import Finding

CALLS = ("beacon", "remote_control", "exfiltration", "indicator", "peer_warning")
EXPLOITS = ("web_attack", "signature", "protocol_violation")
RESOLVER_PORTS = (53, 853)
REFLECTION = "T1498.002"
MOST_PARTIES, MOST_INFECTED = 12, 256  # more are a crowd, in which no one address matters


def ties_of(finding: Finding) -> tuple[Tie, ...]:
    # The source of a reflection or of a false ARP claim is an innocent's address.
    if finding.family == "background" or finding.kind == "arp_spoofing" or finding.technique == REFLECTION:
        return ()
    if finding.forgeable:
        return (Tie(Role.UNPROVEN, finding.source),) if finding.source and finding.source not in finding.hubs else ()
    return (
        *(Tie(Role.ACTOR, address) for address in _actors(finding) if address not in finding.hubs),
        *(Tie(Role.SERVER, place) for place in _servers(finding)),
        *_victims(finding),
        *finding.marks,
    )


def _actors(finding: Finding) -> Collection[str]:
    if finding.family == "anomaly":  # its sources may be the host's clients
        return [finding.anchor]
    return finding.evidence.get("got_in") or _hosts(finding, "source")


def _servers(finding: Finding) -> Collection[str]:
    """A name tells more than its addresses, which other sites may share."""
    if finding.kind == "dns_tunnel":
        return finding.domains
    if finding.kind not in CALLS:
        return ()
    targets = _hosts(finding, "target")
    if finding.port in RESOLVER_PORTS:
        return finding.domains
    return () if {*targets} & {*finding.hubs} else finding.domains or targets


def _victims(finding: Finding) -> Iterator[Tie]:
    """Whoever was only scanned, flooded or guessed at in vain has not been taken over."""
    evidence = finding.evidence
    if evidence.get("got_in"):
        yield from (Tie(Role.BREACHED, host) for host in evidence.get("got_in_at") or filter(None, [finding.target]))
    is_exploit = finding.kind in EXPLOITS and evidence.get("not_refused", True) and finding.port not in RESOLVER_PORTS
    if is_exploit or evidence.get("most_unusual") in ("logins", "login_targets"):
        yield from (Tie(Role.ATTACKED, host) for host in _hosts(finding, "target"))


def _hosts(finding: Finding, end: str) -> list[str]:
    if only := getattr(finding, end):
        return [only]
    is_crowd = getattr(finding, f"{end}_count") > (MOST_INFECTED if finding.kind == "worm" else MOST_PARTIES)
    return [] if is_crowd else finding.activity[end].drop_nulls().unique().sort().to_list()
