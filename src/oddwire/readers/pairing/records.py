"""What an exporter says of one stretch of a connection, and how its two sides are told apart."""

import polars as pl

from oddwire.records.protocols import ICMP, ICMP_ANSWERS, ICMPV6, ICMPV6_ANSWERS, PROTOCOL_NAMES, SCTP, TCP
from oddwire.records.tables import SIDES, TIME

COUNTS = [f"{side}_{name}" for name in ("packets", "bytes") for side in SIDES]
IDENTITY = ["src_ip", "dst_ip", "src_port", "dst_port", "proto", "label"]
ALL_FLAGS = 0x3F
UNNAMED = -1  # the `proto` of a source that has none, since null is ARP

# `src` is the sender. A one-way record has 0 in its `dst` counts; null means unknown.
# For ICMP the ports are the type and the code. ARP has no `proto`.
RECORDS = pl.Schema(
    {
        "start": TIME,
        "end": TIME,
        **{f"{side}_ip": pl.String() for side in SIDES},
        **{f"{side}_port": pl.Int32() for side in SIDES},
        "proto": pl.Int32(),
        **{name: pl.Int64() for name in COUNTS},
        **{f"{side}_flags": pl.UInt8() for side in SIDES},  # of all the side's packets, OR-ed
        **{f"{side}_sent": pl.Boolean() for side in SIDES},  # for a source that says so without counts
        "reported_flags": pl.UInt8(),  # those that the source reports faithfully
        "running": pl.Boolean(),  # the counts include those of earlier records with the same start
        "denied": pl.Boolean(),  # a firewall dropped it
        "label": pl.String(),
    }
)
DEFAULTS = {"reported_flags": ALL_FLAGS, "running": False, "denied": False}

PROTO, SRC_PORT, DST_PORT = pl.col("proto"), pl.col("src_port"), pl.col("dst_port")
IS_TCP = PROTO.eq_missing(TCP)
IS_STATEFUL = IS_TCP | PROTO.eq_missing(SCTP)
IS_ICMP = PROTO.eq_missing(ICMP) | PROTO.eq_missing(ICMPV6)

_ANSWERS = {
    proto << 8 | question: answer
    for proto, answers in ((ICMP, ICMP_ANSWERS), (ICMPV6, ICMPV6_ANSWERS))
    for question, answer in answers.items()
}
_QUESTIONS = {key & 0xFF00 | answer: key & 0xFF for key, answer in _ANSWERS.items()}
_ICMP_KIND = pl.when(IS_ICMP).then(PROTO * 256 + SRC_PORT)
IS_ICMP_ANSWER = _ICMP_KIND.is_in(list(_QUESTIONS)).fill_null(False)


def swap_sides(rows: pl.DataFrame, where: pl.Expr) -> pl.DataFrame:
    swap = rows.select(where.fill_null(False)).to_series()
    names = [name.removeprefix("src_") for name in rows.columns if name.startswith("src_")]
    return rows.with_columns(
        pl.when(swap).then(f"{other}_{name}").otherwise(f"{side}_{name}").alias(f"{side}_{name}")
        for name in names
        for side, other in (SIDES, SIDES[::-1])
    )


def conform(records: pl.DataFrame) -> pl.DataFrame:
    return records.with_columns(
        pl.lit(DEFAULTS.get(name), dtype).alias(name) for name, dtype in RECORDS.items() if name not in records
    ).select(pl.col(name).cast(dtype) for name, dtype in RECORDS.items())


def prepared(records: pl.DataFrame) -> pl.DataFrame:
    """Give the ports that flows have, and note whether and when each side first sent."""
    counterpart = _ICMP_KIND.replace_strict(_ANSWERS | _QUESTIONS, default=None, return_dtype=pl.Int32)
    has_ports = PROTO.is_in([*PROTOCOL_NAMES, UNNAMED])
    start = pl.coalesce("start", "end").dt.epoch("us").fill_null(0)
    sent, answered = (
        pl.coalesce(f"{side}_sent", pl.max_horizontal(f"{side}_packets", f"{side}_bytes") > 0) for side in SIDES
    )
    sent = sent | ~answered
    return records.with_columns(
        pl.when(IS_TCP).then(pl.col("src_flags", "dst_flags") & ALL_FLAGS),
        start=pl.min_horizontal("start", "end"),
        end=pl.max_horizontal("start", "end"),
        src_port=pl.when(has_ports).then(SRC_PORT),
        dst_port=pl.when(has_ports).then(pl.coalesce(counterpart, DST_PORT)),
        src_sent=sent,
        dst_sent=answered,
        src_first=pl.when(sent.fill_null(True)).then(start),
        dst_first=pl.when(answered).then(start + 1),
        one_way=IS_ICMP & SRC_PORT.is_not_null() & counterpart.is_null(),
    )


def keyed(rows: pl.DataFrame) -> pl.DataFrame:
    """Turn both directions of a connection the same way, under one `key`."""
    source, target = pl.col("src_ip"), pl.col("dst_ip")
    backwards = (source > target) | ((source == target) & (SRC_PORT > DST_PORT))
    # Two hosts that ask for each other's link address are two flows.
    rows = swap_sides(rows, backwards & ~pl.col("one_way") & PROTO.is_not_null())
    return rows.with_columns(key=rows.select(IDENTITY).hash_rows())
