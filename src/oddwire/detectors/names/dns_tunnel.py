"""A host keeps sending new encoded names to one domain, or fetching encoded answers from it."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from oddwire.detectors import messages
from oddwire.detectors.contract import Detector, Reduction, Scene
from oddwire.detectors.episodes import commonest, finding, time_taken, with_episodes
from oddwire.detectors.names.dns_cargo import CARGO, DOMAIN, LONG_NAME, RECEIVED, SENT
from oddwire.detectors.tallies import hourly
from oddwire.records.incidents import Finding
from oddwire.records.protocols import TCP
from oddwire.records.severity import Severity
from oddwire.records.wording import counted

FEWEST_MESSAGES = 15
ENOUGH_SENT, ENOUGH_RECEIVED = 1000, 4000  # encoded characters: some thirty hashes, or sixteen full TXT strings
UNMISTAKABLE = 50  # times as much
LONGEST_IDENTIFIER = 48  # a hash or a UUID with a short tag, as CDNs and trackers put in host names
SHARE_THAT_EXPLAINS = 0.25
MANY_CLIENTS = 5
BLOCK_LIST_VERDICT = r"^127\.\d+\.\d+\.(?:[02-9]|\d\d+)$"  # RFC 5782 keeps 127.0.0.1 out of use

# Security products do send data in names, to zones whose servers nobody else can read.
REPUTATION_SERVICES = [
    *("sophosxl.net", "sophosxl.com", "mcafee.com", "trellix.com", "e5.sk", "eset.com", "trendmicro.com"),
    *("cymru.com", "spamhaus.org", "spamhaus.net", "senderbase.org", "barracudabrts.com", "sonicwall.com"),
    *("webcfs00.com", "webcfs03.com", "mailshell.net", "surbl.org", "uribl.com", "msbl.org", "abusix.zone"),
]
ADDRESS = pl.col("address")


def _servers(flows: pl.LazyFrame) -> pl.LazyFrame:
    port = pl.col("dst_port")
    return flows.filter(((pl.col("proto") == TCP) & (port != 53)) | (port == 443)).select(
        address=pl.col("dst_ip").hash(), last_start="start"
    )


SERVERS = Reduction(
    name="contacted addresses",
    table="flows",
    rows=_servers,
    keys=("address",),
    measures=(pl.max("last_start"),),
    cap=messages.MOST_ROWS,
    keep=lambda summary, room: summary.bottom_k(room, by=ADDRESS),
)


def _channels(rows: pl.DataFrame, servers: pl.Series) -> pl.DataFrame:
    """Weigh each episode of one host and one domain, and keep those that no ordinary use of names explains."""
    distinct = rows.group_by("episode", "message").agg(
        pl.first("source", "domain"),
        pl.max("sent", "received"),
        ADDRESS.min(),
        visited=ADDRESS.drop_nulls().hash().is_in(servers.implode()).any(),
    )
    channels = distinct.group_by("episode").agg(
        pl.first("source", "domain"),
        pl.sum("sent", "received"),
        pl.mean("visited"),
        messages=pl.len(),
        size=SENT.mean(),
        addresses=ADDRESS.drop_nulls().n_unique(),
        resolves=ADDRESS.is_not_null().mean() >= SHARE_THAT_EXPLAINS,
        has_verdicts=ADDRESS.str.contains(BLOCK_LIST_VERDICT).any(),
    )
    size, strength = pl.col("size"), pl.max_horizontal(SENT / ENOUGH_SENT, RECEIVED / ENOUGH_RECEIVED)
    channels = channels.with_columns(strength=strength)
    channels = channels.with_columns(
        clients=pl.col("source").filter(pl.col("messages") >= FEWEST_MESSAGES).n_unique().over(DOMAIN)
    )
    names_hosts = pl.col("resolves") & (size <= LONGEST_IDENTIFIER) & ((pl.col("addresses") > 1) | servers.is_empty())
    is_service = (
        (pl.col("visited") >= SHARE_THAT_EXPLAINS) | pl.col("has_verdicts") | (pl.col("clients") >= MANY_CLIENTS)
    )
    explained = (names_hosts | is_service) & (size < LONG_NAME) & (RECEIVED < UNMISTAKABLE * ENOUGH_RECEIVED)
    return channels.filter(pl.col("messages") >= FEWEST_MESSAGES, strength >= 1, ~explained)


def _explain(rows: pl.DataFrame, channel: dict[str, Any]) -> Finding:
    source, domain, others = channel["source"], channel["domain"], channel["clients"] - 1
    # The summary holds a sample of a busy channel's messages, so its counts are lower bounds.
    sent, received = channel["sent"], channel["received"]
    cargo = [f"{size:,} in the {place}" for place, size in (("names", sent), ("answers", received)) if size]
    return finding(
        hourly(rows),
        kind="dns_tunnel",
        severity=Severity.HIGH if channel["strength"] >= UNMISTAKABLE else Severity.MEDIUM,
        family="DNS tunnel",
        anchor=source,
        summary=f"{source} made {counted(int(rows['flows'].sum()), 'look-up')} under {domain} in {time_taken(rows)}, "
        f"with encoded characters: at least {' and '.join(cargo)}.",
        usual=f"{counted(others, 'other host') if others else 'no other host'} used this domain in that way",
        could_be="a security product's reputation look-ups, or telemetry sent through DNS",
        technique="T1071.004",
        domains=(domain,),
        strength=channel["strength"],
        unmistakable=channel["strength"] >= UNMISTAKABLE,
        picture=messages.running_total(rows, (SENT + RECEIVED).sum(), "Encoded characters so far"),
        evidence={
            "domain": domain,
            "distinct_messages": channel["messages"],
            "characters_sent": sent,
            "characters_received": received,
            "types": commonest(rows["qtype"].drop_nulls()),
        },
    )


def score(scene: Scene) -> Iterator[Finding]:
    rows = scene[CARGO].filter(~DOMAIN.is_in(REPUTATION_SERVICES), pl.len().over("source", DOMAIN) >= FEWEST_MESSAGES)
    if rows.is_empty():
        return
    rows = messages.outgoing(rows, scene.home, "domain")
    rows = with_episodes(rows, ["source", "domain"], DOMAIN.is_not_null())
    channels = _channels(rows, scene[SERVERS]["address"]).sort("strength", descending=True)
    episodes = rows.join(channels, on="episode", how="semi").partition_by("episode", as_dict=True)
    for channel in channels.iter_rows(named=True):
        yield _explain(episodes[channel["episode"],], channel)


DETECTOR = Detector("DNS tunnels", (CARGO,), score, context=(SERVERS,))
