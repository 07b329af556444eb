"""Columns to count by, and sums that merge in any order."""

from datetime import timedelta

import polars as pl

from oddwire.records.incidents import ACTIVITY_KEYS, WINDOW
from oddwire.records.protocols import TCP

MINUTE = timedelta(minutes=1)
UNNAMED_SERVER = "the server"  # its own log does not give its address
WEB_PORTS = [80, 443, 8000, 8080, 8443]
TCP_HEADERS, DATAGRAM_HEADERS, IPV6_EXTRA = 40, 28, 20  # with the IP header
TIMESTAMPS, HANDSHAKE_OPTIONS = 12, 20
EMPTY_CONNECTION = 400  # bytes from one side; of the rest of a small one, about half is data

FLOWS = pl.col("flows")
FIRST_AND_LAST = (pl.min("first_seen"), pl.max("last_seen"))
SECONDS = (pl.max("last_seen") - pl.min("first_seen")).dt.total_milliseconds().clip(1) / 1000
LASTED = (pl.col("end") - pl.col("start")).dt.total_seconds()
# A later revision may turn an attempt into a conversation, so only a flow's last word can be summed.
CAN_BE_COUNTED = pl.col("final") & pl.all_horizontal(pl.col("start", "src_ip", "dst_ip").is_not_null())
IS_CONNECTION = CAN_BE_COUNTED & (pl.col("proto") == TCP) & (pl.col("src_packets") >= 3).fill_null(True)
IS_ANSWERED = pl.coalesce(pl.col("dst_packets") > 0, pl.col("dst_bytes") > 0, pl.col("state") != "S0")
IS_WEB = pl.col("dst_port").is_in(WEB_PORTS) | (pl.col("service") == "http")
_BITS = pl.Series([1 << place for place in range(64)], dtype=pl.UInt64)
_COLUMNS_USED = pl.exclude(r"^.*_(size|gap)_.*$", "first_sizes", "community_id", "dst_name")


def ends(first: str = "start", last: str = "end") -> dict[str, pl.Expr]:
    """Name a row's ends and times as activity does."""
    start = pl.col(first)
    return {
        "source": pl.col("src_ip"),
        "target": pl.col("dst_ip"),
        "proto": pl.col("proto"),
        "port": pl.col("dst_port"),
        "first_seen": start,
        "last_seen": pl.col(last).fill_null(start),
        "flows": pl.lit(1, pl.Int64),
    }


def only(flows: pl.LazyFrame, *conditions: pl.Expr) -> pl.LazyFrame:
    """Filter at once. Polars would join this filter to later, costlier ones, and try all on every flow."""
    return flows.select(_COLUMNS_USED).filter(conditions).collect().lazy()


def by_time(rows: pl.LazyFrame, **lengths: timedelta) -> pl.LazyFrame:
    return rows.with_columns(**{name: pl.col("first_seen").dt.truncate(length) for name, length in lengths.items()})


def payload(side: str) -> pl.Expr:
    """Give a side's bytes of data, or an estimate where the input counts only whole packets, or not even those."""
    size, packets, is_tcp = pl.col(f"{side}_bytes"), pl.col(f"{side}_packets"), pl.col("proto") == TCP
    size -= IPV6_EXTRA * pl.col("src_ip").str.contains(":", literal=True) * packets.fill_null(0)
    has_timestamps = size >= (TCP_HEADERS + TIMESTAMPS) * packets
    of_segments = size - (TCP_HEADERS + TIMESTAMPS * has_timestamps) * packets - HANDSHAKE_OPTIONS
    of_tcp = pl.coalesce(of_segments, (size - EMPTY_CONNECTION) // 2)
    estimate = pl.when(is_tcp).then(of_tcp).otherwise(size - DATAGRAM_HEADERS * packets.fill_null(0))
    return pl.coalesce(f"{side}_payload_bytes", estimate).clip(0)


def bit(number: pl.Expr) -> pl.Expr:
    """Make a set of one of 64 members, which merges with others by bitwise OR."""
    return pl.lit(_BITS).gather(number % 64)


def sizes(size: pl.Expr) -> dict[str, pl.Expr]:
    """Give the sums behind `SIZE_SPREAD`, as whole numbers so that their order cannot matter."""
    step = pl.when(size > 0).then(size.log(2) * 16).cast(pl.Int64)
    return {"sized": step.is_not_null().cast(pl.Int64), "steps": step, "squares": step * step}


SIZE_SUMS = pl.sum("sized", "steps", "squares")
_VARIANCE = pl.sum("squares") / pl.sum("sized") - (pl.sum("steps") / pl.sum("sized")) ** 2
TYPICAL_SIZE = 2 ** (pl.sum("steps") / pl.sum("sized") / 16)
SIZE_SPREAD = (2 ** (_VARIANCE.clip(0).sqrt() / 16) - 1).fill_nan(0)  # 0.1 if sizes typically differ by a tenth


def busiest(summary: pl.DataFrame, room: int) -> pl.DataFrame:
    return summary.top_k(room, by=["flows", "last_seen"])


def with_neighbours(minutes: pl.DataFrame, by: list[str], count: str) -> pl.DataFrame:
    """Add as `nearby` each minute's count with that of its busier neighbour, since a burst may straddle two."""
    minutes = minutes.sort(*by, "minute")
    group, minute = pl.struct(by).hash(), pl.col("minute")
    neighbours = (
        pl.when(group.shift(step) == group, minute.shift(step) == minute - step * MINUTE).then(
            pl.col(count).shift(step)
        )
        for step in (1, -1)
    )
    return minutes.with_columns(nearby=pl.col(count) + pl.max_horizontal(0, *neighbours))


def hourly(rows: pl.DataFrame) -> pl.DataFrame:
    """Sum finer rows up to activity."""
    rows = rows.with_columns(window=pl.col("first_seen").dt.truncate(WINDOW))
    return rows.group_by(ACTIVITY_KEYS).agg(FLOWS.sum(), *FIRST_AND_LAST)
