"""Who touched which decoy in which hour, in any table that can show it."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import polars as pl

from oddwire.detectors.columns import ASKED_PORT, IS_ICMP, IS_SOLICITATION, PORT, PROTO, RESOLVES_ADDRESS
from oddwire.detectors.contract import Reduction
from oddwire.detectors.messages import keep_first, without_forwarders
from oddwire.detectors.outcomes import FAILED, SERVED, outcome
from oddwire.detectors.scans.attempts import MARGIN, is_attempt
from oddwire.detectors.tallies import FIRST_AND_LAST, by_time, ends
from oddwire.records.decoys import Decoys
from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW
from oddwire.records.networks import NO_SINGLE_HOST, NUMBER, PRIVATE, Networks, as_numbers
from oddwire.records.protocols import FIRST_USER_PORT, TCP
from oddwire.records.tables import EPOCH, VISIT_EVENTS

MOST_ROWS = 200_000
UNNAMED_HONEYPOT = "honeypot"
NAME_COLUMNS = {"dns": "query", "http": "host", "tls": "server_name"}
DEEDS = VISIT_EVENTS[1:]
SOURCE, TARGET, DECOY = pl.col("source"), pl.col("target"), pl.col("decoy")
IS_LOOK_UP = pl.col("seen_in") == "dns"


def _reduction(table: str, rows: Callable[[pl.LazyFrame], pl.LazyFrame]) -> Reduction:
    """`proven` says that the source held a TCP conversation, and so has its address."""

    def completed(table_rows: pl.LazyFrame) -> pl.LazyFrame:
        found = rows(table_rows).drop_nulls(["source", "decoy"])
        found = found.with_columns(pl.col("first_seen", "last_seen").fill_null(EPOCH))
        absent = {name: pl.lit(0, pl.Int64) for name in DEEDS if table != "honeypot"}
        return by_time(found, window=WINDOW).with_columns(seen_in=pl.lit(table), **absent)

    measures = (pl.sum("flows", *DEEDS), pl.max("proven", "answered"), *FIRST_AND_LAST)
    keep = keep_first(PRIVATE.hold("source"))
    return Reduction(
        f"decoys in {table}", table, completed, (*ACTIVITY_KEYS, "decoy", "seen_in"), measures, MOST_ROWS, keep
    )


def _visits(events: pl.LazyFrame) -> pl.LazyFrame:
    counts = {name: (pl.col("event") == name).cast(pl.Int64) for name in VISIT_EVENTS}
    columns = ends("time", "time") | {"flows": counts.pop("connection")} | counts
    return events.select(**columns, decoy=pl.col("dst_ip").fill_null(UNNAMED_HONEYPOT), proven=True, answered=True)


def with_decoys(flows: pl.DataFrame, decoys: Decoys) -> pl.DataFrame:
    """Add the `decoy` that each flow went to, by address or port."""
    addresses = flows["dst_ip"].drop_nulls().unique()
    number = pl.col("dst_ip").replace_strict(addresses, as_numbers(addresses), default=None, return_dtype=NUMBER)
    return flows.with_columns(number=number).with_columns(decoy=decoys.at("number", "dst_port"))


def _flows(decoys: Decoys, flows: pl.LazyFrame) -> pl.LazyFrame:
    # With its opening unseen, a server's answer looks like a call to the client's port.
    opens = (PROTO == TCP) & pl.coalesce(pl.col("src_syn") > 0, pl.col("state").is_in(["S0", "REJ", "S1", "SF"]), False)
    is_answer = ~IS_ICMP & ~opens & (pl.col("src_port") < FIRST_USER_PORT) & (PORT >= FIRST_USER_PORT)
    marked = with_decoys(flows.with_columns(port=ASKED_PORT).collect(), decoys)
    solicitations = marked.filter(IS_SOLICITATION, DECOY.is_null())
    solicitations = solicitations.with_columns(decoy=decoys.solicited(pl.lit(as_numbers(solicitations["src_ip"]))))
    rows = pl.concat(part.drop_nulls("decoy") for part in (marked, solicitations)).lazy()
    rows = rows.filter(is_attempt(), ~is_answer.fill_null(False), pl.col("src_ip") != pl.col("dst_ip"))
    columns = ends() | {"port": PORT, "flows": (pl.col("revision") == 0).cast(pl.Int64)}
    proven = PROTO.eq_missing(TCP) & (outcome() == SERVED)
    return rows.select(DECOY, **columns, proven=proven, answered=outcome() != FAILED)


def _logins(decoys: Decoys, logins: pl.LazyFrame) -> pl.LazyFrame:
    """For a log of logins that comes without its flows."""
    rows = with_decoys(logins.collect(), decoys).lazy()
    return rows.select(DECOY, **ends("time", "time"), proven=True, answered=True)


def _names(decoys: Decoys, table: str, rows: pl.LazyFrame) -> pl.LazyFrame:
    proven = PROTO.eq_missing(TCP) & pl.lit(table != "dns")  # a look-up may be a public resolver's
    decoy = decoys.named(pl.col(NAME_COLUMNS[table]))
    return rows.select(**ends("time", "time"), decoy=decoy, proven=proven, answered=True)


VISITS = _reduction("honeypot", _visits)


def reductions_for(decoys: Decoys) -> tuple[Reduction, ...]:
    ways = {"flows": _flows, "logins": _logins} if decoys.addresses or decoys.ports else {}
    places = [_reduction(table, partial(rows, decoys)) for table, rows in ways.items()]
    names = [_reduction(table, partial(_names, decoys, table)) for table in NAME_COLUMNS if decoys.names]
    return VISITS, *places, *names


def own_touches(rows: pl.DataFrame, decoys: Decoys, home: Networks) -> pl.DataFrame:
    """Keep what sources did for themselves, and mark `inside` and `by_name`."""
    by_name = pl.col("seen_in").is_in([*NAME_COLUMNS])
    place = pl.when(IS_SOLICITATION & TARGET.str.starts_with("ff02:")).then(DECOY).otherwise(TARGET)
    rows = rows.with_columns(inside=home.hold("source"), by_name=by_name, place=place)
    rows = rows.with_columns(number=as_numbers(rows["place"]))
    # A sensor's summaries outlast a change of the settings.
    labels = pl.when(by_name).then(decoys.named(DECOY)).when(seen_in="honeypot").then(DECOY)
    rows = rows.filter(labels.otherwise(decoys.at("number", "port")).is_not_null(), ~NO_SINGLE_HOST.hold("source"))
    rows = rows.filter(~DECOY.str.starts_with("*") | home.contain(pl.col("number"))).drop("number")
    names, places = rows.filter("by_name"), rows.filter(~pl.col("by_name"))
    return pl.concat([_without_routers(places), _without_relays(names, home)])


def _without_routers(rows: pl.DataFrame) -> pl.DataFrame:
    """Asking for an address counts only if nobody has it, and not where a router asks for another host's packet.

    A machine that is there gets the packet itself, and its neighbours ask for it whenever it calls them.
    """
    by_arp = RESOLVES_ADDRESS & (pl.col("seen_in") == "flows")
    asks, packets = rows.filter(by_arp, ~pl.col("answered").any().over("place")), rows.filter(~by_arp)
    return pl.concat([packets, _uncaused(asks, packets, "place", "nearest")])


def _without_relays(rows: pl.DataFrame, home: Networks) -> pl.DataFrame:
    """A resolver may forward from another address than it is asked at, but does so just after it is asked."""
    rows, to_home = without_forwarders(rows, "decoy"), home.hold("target").fill_null(True)
    leaving, others = rows.filter(IS_LOOK_UP & ~to_home), rows.filter(~IS_LOOK_UP | to_home)
    return pl.concat([others, _uncaused(leaving, others.filter(IS_LOOK_UP), "decoy", "backward")])


def _uncaused(rows: pl.DataFrame, causes: pl.DataFrame, by: str, when: Literal["nearest", "backward"]) -> pl.DataFrame:
    """Drop the rows that came within moments of another source's."""
    causes = causes.select("first_seen", by, cause=SOURCE).sort(pl.all())
    rows = rows.sort("first_seen").join_asof(
        causes, on="first_seen", by=by, strategy=when, tolerance=MARGIN, check_sortedness=False
    )
    return rows.filter(pl.col("cause").fill_null(SOURCE) == SOURCE).drop("cause")
