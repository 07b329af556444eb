"""Who called which port of which host in which seconds, and how much each side said."""

from datetime import timedelta

import polars as pl

from oddwire.detectors.columns import ASKED_PORT, IS_ECHO, PROTO
from oddwire.detectors.contract import Reduction
from oddwire.detectors.tallies import FIRST_AND_LAST, bit, payload
from oddwire.records.protocols import TCP, UDP
from oddwire.records.tables import SIDES

MOST_CALLS, MOST_NAMES = 1_000_000, 500_000
MINUTES_KEPT_WHEN_FULL = 256
LONG, LARGE = timedelta(seconds=20), 1_000_000  # a flow of less is no session and no upload
USUAL_ECHO = 100  # bytes of IP; ping sends 60, 84 or, over IPv6, 104
FEWEST_ECHOES = 20  # a search for the largest packet that fits takes fewer
FTP_DATA, DNS_OVER_TLS = 20, 853
# Names, addresses and time: periodic on every host. Tunnels in DNS have their own detector.
HOUSEKEEPING_PORTS = [53, 67, 68, 123, 137, 138, 546, 547, DNS_OVER_TLS, 1900, 5353, 5355]

_STATE, _SERVICE = pl.col("state"), pl.col("service")
_ROUTE = ("source", "target", "proto", "port")
_MEASURES = (
    pl.col("seconds").bitwise_or(),
    pl.sum("flows", "sent", "received"),
    pl.min("first_seen", "own_port"),
    pl.max("last_seen", "longest", "most_sent", "most_received", "replies", "service", "opened", "captured", "misfit"),
)


def _moment(time: pl.Expr) -> dict[str, pl.Expr]:
    """A minute, and a bit for the second within it."""
    second = time.to_physical() // 1_000_000
    return {"minute": (second // 60).cast(pl.Int32), "seconds": bit(second % 60), "first_seen": time}


_ANSWERED = pl.coalesce("dst_packets", "dst_bytes", 1) > 0
# A capture may lack the replies, but a source that acknowledges them got them.
_CONNECTED = (_ANSWERED | (pl.col("src_ack") > 0)) & ~_STATE.is_in(["REJ", "RSTOS0"]).fill_null(False)
_HOUSEKEEPING = pl.col("dst_port").is_in(HOUSEKEEPING_PORTS) & ((PROTO == UDP) | (pl.col("dst_port") == DNS_OVER_TLS))
IS_CALL = (
    pl.when(PROTO == TCP).then(_CONNECTED).otherwise(_ANSWERED & ((PROTO == UDP) | IS_ECHO))
    & ~_HOUSEKEEPING.fill_null(False)
    & _SERVICE.ne_missing("dns")
    & pl.all_horizontal(pl.col("src_ip", "dst_ip", "start").is_not_null())
)
# RFC 792 has a reply repeat its request, and ping sends one size.
_REQUEST, _REPLY = (pl.col(f"{side}_bytes") / pl.col(f"{side}_packets") for side in SIDES)
_ECHOES_DIFFER = (_REPLY > _REQUEST + 8) | ((_REQUEST.floor() != _REQUEST) & (_REQUEST > 2 * USUAL_ECHO))
ECHOES_CARRY_DATA = (IS_ECHO & _ECHOES_DIFFER & (pl.col("dst_packets") >= FEWEST_ECHOES)).fill_null(False)


def _calls(flows: pl.LazyFrame) -> pl.LazyFrame:
    final, lasted = pl.col("final"), pl.col("end") - pl.col("start")
    opened = (PROTO != TCP) | pl.coalesce(pl.col("src_syn") > 0, ~_STATE.is_in(["OTH", "SH", "SHR", "RSTRH"]), True)
    sent, received = payload("src"), payload("dst")
    return flows.filter(IS_CALL, (final & opened) | (lasted >= LONG)).select(
        PROTO,
        service=_SERVICE.fill_null(pl.when(pl.col("src_port") == FTP_DATA).then(pl.lit("ftp-data"))),
        source="src_ip",
        target="dst_ip",
        port=ASKED_PORT,
        own_port="src_port",
        **_moment(pl.col("start")),
        last_seen=pl.coalesce("end", "start"),
        longest=lasted.dt.total_seconds().clip(0, 2**31 - 1).cast(pl.Int32),
        # Sums wait for a flow's end. Until then, the maxima speak for it.
        flows=final.cast(pl.Int32),
        sent=sent * final,
        received=received * final,
        most_sent=sent,
        most_received=received,
        replies=pl.col("dst_packets").cast(pl.Int32, strict=False),
        opened=opened,
        captured=pl.col("first_sizes").is_not_null(),
        misfit=final & ECHOES_CARRY_DATA,
    )


def _keep_calls(summary: pl.DataFrame, room: int) -> pl.DataFrame:
    """Keep the latest minutes of routes with a long or large flow or many calls, to the least used targets first."""
    rows = summary.select(
        "minute",
        route=pl.struct(_ROUTE).hash(),
        target=pl.col("target").hash(),
        notable=((pl.col("longest") >= 600) | (pl.col("most_sent") >= LARGE)).fill_null(False),
    )
    routes = rows.group_by("route").agg(pl.first("target"), pl.max("notable", "minute"), rows=pl.len())
    routes = routes.with_columns(allowed=pl.col("rows").clip(upper_bound=MINUTES_KEPT_WHEN_FULL))
    order = 4 * pl.len().over("target").log(4).floor().cast(pl.Int64) + 2 * ~pl.col("notable") + (pl.col("rows") < 4)
    routes = routes.sort(order * 2**32 - pl.col("minute"), "route").filter(pl.col("allowed").cum_sum() <= room)
    route, age = pl.col("route"), (pl.col("minute") + pl.col("notable") * 2**30).rank("ordinal", descending=True)
    # Ranking is slow, and few routes have minutes to lose.
    busy = routes.filter(pl.col("rows") > MINUTES_KEPT_WHEN_FULL)["route"].implode()
    old = rows.with_row_index().filter(route.is_in(busy)).filter(age.over(route) > MINUTES_KEPT_WHEN_FULL)["index"]
    return summary.filter(rows["route"].is_in(routes["route"].implode()).scatter(old, False))


def _keep_latest(summary: pl.DataFrame, room: int) -> pl.DataFrame:
    return summary.top_k(room, by=["last_seen", "target", "name"])


def _requests(http: pl.LazyFrame) -> pl.LazyFrame:
    return http.drop_nulls(["src_ip", "dst_ip", "time"]).select(
        source="src_ip",
        target="dst_ip",
        port="dst_port",
        name="host",
        **_moment(pl.col("time")),
        last_seen="time",
        flows=pl.lit(1, pl.Int32),
        sent=pl.col("uri").str.len_bytes() + pl.col("request_bytes").fill_null(0),
        received="response_bytes",
        referred=pl.col("referrer").is_not_null(),
    )


def _hellos(tls: pl.LazyFrame) -> pl.LazyFrame:
    rows = tls.drop_nulls(["src_ip", "dst_ip"])
    return rows.select(source="src_ip", target="dst_ip", name="server_name", last_seen="time", flows=pl.lit(1))


def _answers(dns: pl.LazyFrame) -> pl.LazyFrame:
    rows = dns.select(target="answers", name="query", first_seen="time", last_seen="time")
    return rows.explode("target").drop_nulls(["target", "name"])


CALLS = Reduction("calls", "flows", _calls, (*_ROUTE, "minute"), _MEASURES, MOST_CALLS, _keep_calls)
REQUESTS = Reduction(
    name="timed requests",
    table="http",
    rows=_requests,
    keys=("source", "target", "port", "name", "minute"),
    measures=(*_MEASURES[:2], pl.min("first_seen"), pl.max("last_seen", "referred")),
    cap=MOST_NAMES,
    keep=_keep_latest,
)
HELLOS = Reduction(
    name="server names",
    table="tls",
    rows=_hellos,
    keys=("source", "target", "name"),
    measures=(pl.max("last_seen"), pl.sum("flows")),
    cap=MOST_NAMES,
    keep=_keep_latest,
)
ANSWERS = Reduction(
    name="DNS answers",
    table="dns",
    rows=_answers,
    keys=("target", "name"),
    measures=FIRST_AND_LAST,
    cap=MOST_NAMES,
    keep=_keep_latest,
)
