"""Notes on each alert what only the whole traffic can tell: what is rare about it, and which of its hosts are hubs."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from oddwire.detectors import messages
from oddwire.detectors.columns import PORT
from oddwire.detectors.contract import Reduction, Scene
from oddwire.detectors.outcomes import OUTCOME, SERVED
from oddwire.detectors.scans.attempts import ATTEMPTS
from oddwire.detectors.spreading import DELIVERIES
from oddwire.detectors.tallies import busiest
from oddwire.detectors.urls.requests import REQUESTS
from oddwire.incidents.campaigns.ties import CALLS, RESOLVER_PORTS
from oddwire.records.activity import activity_of
from oddwire.records.campaigns import Role, Tie
from oddwire.records.incidents import Finding

MOST_MARKS = 16  # of a finding. The least are kept, so that two large sets still meet
MOST_BYSTANDERS = 2  # pairs of hosts that show a rare mark outside any alert, as when malware tests its connection
FEWEST_TLS_PAIRS = 30  # among fewer, a browser may look rare
FEWEST_CLIENTS = 3
PROXY_PORTS = (1080, 3128)
# More in one hour than one person's machine shows.
GATEWAY_FINGERPRINTS, GATEWAY_SERVERS, RESOLVER_SERVERS = 30, 1_000, 20

PAIR = ["source", "target"]
CALL = [*PAIR, "port", "window"]
SOURCE, TARGET = pl.col("source"), pl.col("target")

HANDSHAKES = Reduction(
    name="fingerprints",
    table="tls",
    rows=lambda tls: tls.drop_nulls(["time", "src_ip", "ja4"]).select(*messages.ACTIVITY, "ja4"),
    keys=(*CALL, "ja4"),
    measures=messages.MEASURES,
    cap=1_000_000,
    keep=busiest,
)


def marked(findings: Sequence[Finding], scene: Scene) -> list[Finding]:
    places = [place for place, finding in enumerate(findings) if finding.severity.is_alert]
    if not (alerts := [findings[place] for place in places]):
        return [*findings]
    rows = activity_of(alerts).select("finding", "window", pl.col(PAIR).cast(pl.String), PORT.cast(pl.Int32))
    marks, hubs, result = _marks(rows, scene), _hubs(alerts, rows, scene), [*findings]
    for number in marks.keys() | hubs.keys():
        result[places[number]] = replace(alerts[number], marks=marks.get(number, ()), hubs=hubs.get(number, ()))
    return result


def _marks(rows: pl.DataFrame, scene: Scene) -> dict[int, tuple[Tie, ...]]:
    shown = [(Role.PAYLOAD, scene[REQUESTS].drop_nulls("payload"), "payload")]
    if DELIVERIES in scene:
        shown.append((Role.PAYLOAD, scene[DELIVERIES], "sketch"))
    if scene[HANDSHAKES].n_unique(PAIR) >= FEWEST_TLS_PAIRS:
        shown.append((Role.FINGERPRINT, scene[HANDSHAKES], "ja4"))
    marks: dict[int, tuple[Tie, ...]] = {}
    for role, summary, column in shown:
        for number, values in _rare(summary.select(*CALL, value=column), rows).iter_rows() if len(summary) else ():
            marks[number] = (*marks.get(number, ()), *(Tie(role, str(value)) for value in values))
    return marks


def _rare(seen: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Give each finding's values that next to nobody shows outside the alerts."""
    bystanders = seen.join(rows, on=PAIR, how="anti", nulls_equal=True).select(*PAIR, "value").unique()
    common = bystanders.group_by("value").len().filter(pl.col("len") > MOST_BYSTANDERS)
    own = seen.join(common, on="value", how="anti").join(rows, on=CALL, nulls_equal=True)
    return own.group_by("finding").agg(pl.col("value").unique().sort().head(MOST_MARKS))


def _hubs(alerts: Sequence[Finding], rows: pl.DataFrame, scene: Scene) -> dict[int, tuple[str, ...]]:
    """A gateway or a proxy stands for many in what it sends out, and a resolver in what it asks."""
    served = scene.merged(ATTEMPTS).filter(OUTCOME == SERVED)
    rows = rows.with_columns(to_home=scene.home.hold("target").fill_null(True))
    sources, asks = rows["source"].unique().implode(), PORT.is_in(RESOLVER_PORTS)
    own, incoming = served.filter(SOURCE.is_in(sources)), served.filter(TARGET.is_in(sources))
    gateways = [
        *_with_many(scene[HANDSHAKES].filter(SOURCE.is_in(sources)), "ja4", GATEWAY_FINGERPRINTS),
        *_with_many(own.filter(PORT.is_in([80, 443])), "target", GATEWAY_SERVERS),
        *_popular(incoming.filter(PORT.is_in(PROXY_PORTS))),
    ]
    resolvers = [*_popular(incoming.filter(asks)), *_with_many(own.filter(asks), "target", RESOLVER_SERVERS)]
    relayed = rows.filter((SOURCE.is_in(gateways) & ~pl.col("to_home")) | (SOURCE.is_in(resolvers) & asks))
    calls = rows.filter(pl.col("finding").is_in([number for number, one in enumerate(alerts) if one.kind in CALLS]))
    others = served.filter(TARGET.is_in(calls["target"].unique().implode())).join(rows, on=PAIR, how="anti")
    shared = calls.filter(pl.col("to_home") | TARGET.is_in(_popular(others)))
    hubs = pl.concat([relayed.select("finding", hub=SOURCE), shared.select("finding", hub=TARGET)]).drop_nulls()
    return {number: tuple(own) for number, own in hubs.group_by("finding").agg(pl.col("hub").unique().sort()).rows()}


def _with_many(rows: pl.DataFrame, of: str, fewest: int) -> list[str]:
    hours = rows.group_by("source", "window").agg(many=pl.n_unique(of) >= fewest)
    return hours.filter("many")["source"].to_list()


def _popular(rows: pl.DataFrame) -> list[str]:
    return rows.group_by("target").agg(many=SOURCE.n_unique() >= FEWEST_CLIENTS).filter("many")["target"].to_list()
