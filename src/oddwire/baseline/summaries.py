"""What a baseline needs of the tables: who talked to whom in each hour, under which names and fingerprints."""

import polars as pl

from oddwire.detectors.columns import ASKED_PORT, PORT, PROTO
from oddwire.detectors.contract import Reduction
from oddwire.detectors.outcomes import TOUCHED, outcome
from oddwire.detectors.tallies import FIRST_AND_LAST, by_time, ends
from oddwire.records.domains import has_public_suffix, registered_domain
from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW
from oddwire.records.protocols import TCP

MOST_CONVERSATIONS, MOST_NAMES = 8_000_000, 4_000_000


def _conversations(flows: pl.LazyFrame) -> pl.LazyFrame:
    flows = flows.filter("final", pl.col("service").ne_missing("arp")).drop_nulls(["src_ip", "dst_ip", "start"])
    flows = flows.with_columns(port=ASKED_PORT)
    # Nothing is known to be served if nothing came back, or if nobody saw which side opened the connection.
    doubtful = (pl.col("dst_packets") == 0) | ((PROTO == TCP) & pl.col("state").is_in(["OTH", "SHR", "RSTRH"]))
    rows = flows.select(
        **ends() | {"port": PORT},
        sent=pl.col("src_bytes").fill_null(0),
        received=pl.col("dst_bytes").fill_null(0),
        outcome=pl.min_horizontal(outcome(), pl.when(doubtful).then(pl.lit(TOUCHED, pl.UInt8))),
        last_start="start",
    )
    return by_time(rows, window=WINDOW)


def _heaviest(summary: pl.DataFrame, room: int) -> pl.DataFrame:
    return summary.top_k(room, by=["outcome", pl.col("sent") + pl.col("received"), *ACTIVITY_KEYS])


def _naming(table: str, column: str, *, domains: bool) -> Reduction:
    def rows(facts: pl.LazyFrame) -> pl.LazyFrame:
        value = registered_domain(pl.col(column)) if domains else pl.col(column)
        named = facts.select(host="src_ip", window=pl.col("time").dt.truncate(WINDOW), value=value).drop_nulls()
        return named.filter(has_public_suffix(pl.col("value"))) if domains else named

    keys = ("host", "window", "value")
    return Reduction(f"{table} {column} values", table, rows, keys, (), MOST_NAMES, _latest)


def _latest(summary: pl.DataFrame, room: int) -> pl.DataFrame:
    return summary.top_k(room, by=["window", "host", "value"])


CONVERSATIONS = Reduction(
    name="conversations",
    table="flows",
    rows=_conversations,
    keys=ACTIVITY_KEYS,
    measures=(pl.sum("flows", "sent", "received"), pl.max("outcome", "last_start"), *FIRST_AND_LAST),
    cap=MOST_CONVERSATIONS,
    keep=_heaviest,
)
NAMINGS = {
    _naming("dns", "query", domains=True): "domains",
    _naming("tls", "server_name", domains=True): "domains",
    _naming("tls", "ja4", domains=False): "fingerprints",
}
REDUCTIONS: tuple[Reduction, ...] = (CONVERSATIONS, *NAMINGS)
