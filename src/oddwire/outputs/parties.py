"""Who took part in incidents, and which of them are to blame. The side that opens a connection is often the victim."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from ipaddress import ip_address, ip_network, summarize_address_range

import polars as pl

from oddwire.records.activity import activity_of
from oddwire.records.incidents import Scan
from oddwire.records.networks import NO_SINGLE_HOST, Network, Networks
from oddwire.records.tables import TIME

# A look-up blames no address, since it only reaches a resolver. Nor does a kind that is in none of these.
PROBES = ("port_scan", "host_sweep")
ATTACKS = ("password_guessing", "flood", "web_attack", "worm", "decoy")
CALLS_OUT = ("beacon", "remote_control", "exfiltration")
LOOK_UPS = ("dns_tunnel", "generated_domains")
MATCHES = ("signature", "protocol_violation")
REFLECTION = "T1498.002"
RESOLVER_PORTS = (53, 853)

OUTSIDE, INSIDE, UNPROVEN = "offenders", "insiders", "unproven"
KIND, AT_HOME, TO_HOME = pl.col("kind"), pl.col("source_at_home"), pl.col("target_at_home")
_ACTIVITY = pl.Schema(
    {"source": pl.String(), "target": pl.String(), "last_seen": TIME}
    | dict.fromkeys(("proto", "port", "finding"), pl.Int64())
)
_FINDING = pl.Schema(
    {"incident": pl.Int64(), "kind": pl.String(), "technique": pl.String()}
    | dict.fromkeys(("is_alert", "forgeable"), pl.Boolean())
)


def contacts(scan: Scan) -> pl.DataFrame:
    """Give every finding's activity in one frame. `incident` is the place in the scan."""
    findings = [(place, finding) for place, incident in enumerate(scan) for finding in incident.findings]
    facts = [
        (place, finding.kind, finding.technique, finding.severity.is_alert, finding.forgeable)
        for place, finding in findings
    ]
    rows = activity_of([finding for _, finding in findings]) if findings else _ACTIVITY.to_frame()
    rows = rows.select(_ACTIVITY.names()).cast(_ACTIVITY)
    rows = rows.hstack(pl.DataFrame(facts, _FINDING, orient="row")[rows["finding"]])
    home = Networks.parse(scan.inspection.home_networks)
    return rows.with_columns(**{f"{end}_at_home": home.hold(end).fill_null(False) for end in ("source", "target")})


def offenders(scan: Scan) -> pl.DataFrame:
    """Give each `address` that an alert blames, with its `incident` and its `group`.

    An address that is also a victim, as a bot is of its server, is left out.
    """
    rows = contacts(scan).filter("is_alert")
    innocent_senders = (KIND == "flood") & (pl.col("forgeable") | pl.col("technique").eq_missing(REFLECTION))
    attacks = (KIND.is_in([*PROBES, *ATTACKS]) & ~innocent_senders) | (KIND.is_in(MATCHES) & ~AT_HOME & TO_HOME)
    relays = pl.col("port").is_in(RESOLVER_PORTS).fill_null(False)
    serves = KIND.is_in(CALLS_OUT) & ~TO_HOME & ~relays
    group = pl.when("forgeable").then(pl.lit(UNPROVEN)).when(AT_HOME).then(pl.lit(INSIDE)).otherwise(pl.lit(OUTSIDE))
    blamed = pl.concat(
        [
            rows.filter(attacks).select("incident", address="source", group=group),
            rows.filter(serves).select("incident", address="target", group=pl.lit(OUTSIDE)),
            *_listed(scan, rows.filter(kind="indicator")),
        ]
    ).unique()
    spared = [
        rows.filter(KIND.is_in(ATTACKS))["target"],
        rows.filter(KIND.is_in([*CALLS_OUT, *LOOK_UPS]), AT_HOME)["source"],
        rows.filter(KIND.is_in(LOOK_UPS))["target"],
        pl.Series([name for incident in scan for part in incident.findings for name in part.spared], dtype=pl.String),
    ]
    blamed = blamed.filter(~pl.col("address").is_in(pl.concat(spared).implode())).drop_nulls()
    is_unproven = pl.col("group") == UNPROVEN
    blamed = blamed.filter(~is_unproven | is_unproven.all().over("address"))
    return blamed.filter(~NO_SINGLE_HOST.hold("address")).sort(pl.all())


def _listed(scan: Scan, hits: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Only an address that a list names is to blame. A listed domain or JA4 says nothing against the other end."""
    networks: set[Network] = set()
    for finding in (finding for incident in scan for finding in incident.findings if finding.kind == "indicator"):
        for entry in finding.evidence["indicators"]:
            with suppress(ValueError):
                networks.update(_networks_of(entry["indicator"]))
    for end in ("source", "target"):
        named = hits.filter(Networks(tuple(networks)).hold(end), ~pl.col(f"{end}_at_home"))
        yield named.select("incident", address=end, group=pl.lit(OUTSIDE))


def _networks_of(entry: str) -> Iterable[Network]:
    first, dash, last = entry.partition("-")
    return summarize_address_range(ip_address(first), ip_address(last)) if dash else [ip_network(entry, strict=False)]
