"""Who opened a joined connection, and how it stands: the rules of `packets.connection`, for OR-ed flags."""

import polars as pl

from oddwire.readers.pairing.records import COUNTS, IS_ICMP_ANSWER, IS_STATEFUL, IS_TCP, PROTO, UNNAMED, swap_sides
from oddwire.records import protocols
from oddwire.records.protocols import (
    ACK,
    COMMON_SERVER_PORTS,
    FIN,
    FIRST_EPHEMERAL_PORT,
    FIRST_USER_PORT,
    RST,
    SYN,
    UDP,
)
from oddwire.records.tables import SIDES, STATE, TCP_FLAGS

EPHEMERAL, REGISTERED, WELL_KNOWN = range(3)
MANY_HOSTS = r"^(22[4-9]\.|2[3-5]\d\.|ff[0-9a-f]{2}:)"
NEVER = 1 << 62

SRC_FLAGS, DST_FLAGS = pl.col("src_flags"), pl.col("dst_flags")


def as_flows(rows: pl.DataFrame, *, oriented: bool = False) -> pl.DataFrame:
    """Unless the rows are `oriented` already, `src` becomes the side that opened the connection."""
    # Some routers leave the flags at zero, whatever the packets had.
    has_flags = (SRC_FLAGS.fill_null(0) | DST_FLAGS.fill_null(0)) != 0
    rows = rows.with_columns(
        *(pl.when(has_flags).then(pl.col(f"{side}_flags").fill_null(0)).alias(f"{side}_flags") for side in SIDES),
        *(_rank(pl.col(f"{side}_port")).alias(f"{side}_rank") for side in SIDES),
    )
    if not oriented:
        rows = swap_sides(rows, _source_is_responder())
    return rows.select(
        "start",
        "end",
        "src_ip",
        "src_port",
        "dst_ip",
        "dst_port",
        pl.when(PROTO != UNNAMED).then(PROTO),
        *COUNTS,
        "label",
        *(_flag_count(side, name) for side in SIDES for name in TCP_FLAGS),
        state=_state(),
        service=pl.when(PROTO.is_null()).then(pl.lit("arp")),
    )


def _has(side: str, flags: int) -> pl.Expr:
    return pl.col(f"{side}_flags") & flags != 0


def _sent(side: str) -> pl.Expr:
    return pl.col(f"{side}_sent")


def _rank(port: pl.Expr) -> pl.Expr:
    well_known = port.is_between(1, FIRST_USER_PORT - 1) | port.is_in(COMMON_SERVER_PORTS)
    return pl.when(well_known).then(WELL_KNOWN).when(port < FIRST_EPHEMERAL_PORT).then(REGISTERED).otherwise(EPHEMERAL)


def _signs_of_responder(side: str) -> list[pl.Expr]:
    """The side that is higher in the first of these to differ is the responder."""
    flags, rank, first = pl.col(f"{side}_flags"), pl.col(f"{side}_rank"), pl.col(f"{side}_first").fill_null(NEVER)
    opens_or_probes = ~_has(side, ACK) & (_has(side, SYN) | ((flags != 0) & ~_has(side, RST)))
    return [
        pl.col(f"{side}_ip").str.contains(MANY_HOSTS) & pl.col(f"{side}_first").is_null(),
        ~opens_or_probes,
        pl.when(_has("src", SYN) & _has("dst", SYN)).then(first),
        pl.when(IS_STATEFUL | (PROTO == UNNAMED))
        .then(rank)
        .when(PROTO == UDP)
        .then((rank == WELL_KNOWN).cast(pl.Int32)),
        (flags == SYN | ACK) | (flags | ACK == RST | ACK),
        first,
        pl.when(PROTO == UDP).then(rank),
        -pl.col(f"{side}_port"),
    ]


def _source_is_responder() -> pl.Expr:
    signs = zip(_signs_of_responder("src"), _signs_of_responder("dst"), strict=True)
    by_signs = pl.coalesce(pl.when(source != target).then(source > target) for source, target in signs)
    is_typed_icmp = PROTO.is_in([protocols.ICMP, protocols.ICMPV6]) & pl.col("src_port").is_not_null()
    return (
        pl.when(pl.col("one_way") | PROTO.is_null())
        .then(False)
        .when(is_typed_icmp)
        .then(IS_ICMP_ANSWER)
        .otherwise(by_signs)
    )


def _flag_count(side: str, name: str) -> pl.Expr:
    """OR-ed flags give a count only where the flag was never set, or the side sent one packet."""
    flag = getattr(protocols, name.upper())
    is_set = _has(side, flag)
    known = IS_TCP & (pl.col("reported_flags") & flag != 0) & (~is_set | (pl.col(f"{side}_packets") == 1))
    return pl.when(known).then(is_set.cast(pl.UInt32)).alias(f"{side}_{name}")


def _state() -> pl.Expr:
    asked, accepted, answered = _has("src", SYN), _has("dst", SYN), _sent("dst")
    finished, reset = ({side: _has(side, flag) for side in SIDES} for flag in (FIN, RST))
    is_udp = PROTO == UDP
    rules = [
        ((PROTO == UNNAMED) | (is_udp & answered.is_null()), None),
        (is_udp & ~answered, "S0"),
        (is_udp & _sent("src").fill_null(True), "SF"),
        (is_udp, "SHR"),
        (~IS_STATEFUL, "OTH"),
        (SRC_FLAGS.is_null() & pl.col("denied") & ~answered, "S0"),
        (SRC_FLAGS.is_null(), None),
        (finished["src"] & finished["dst"], "SF"),
        (reset["dst"] & ~asked, "RSTRH"),
        (reset["dst"] & (accepted | _has("dst", protocols.PSH)), "RSTR"),
        (reset["dst"], "REJ"),
        (reset["src"] & (accepted | finished["dst"]), "RSTO"),
        (reset["src"] & asked, "RSTOS0"),
        (reset["src"], "OTH"),
        (finished["src"] & accepted, "S2"),
        (finished["src"], "SH"),
        (finished["dst"] & asked, "S3"),
        (finished["dst"], "SHR"),
        (asked & ~answered, "S0"),
        (asked & accepted, "S1"),
    ]
    state = pl.lit("OTH", STATE)
    for condition, name in reversed(rules):
        state = pl.when(condition).then(pl.lit(name, STATE)).otherwise(state)
    return state
