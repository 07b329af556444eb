"""Argus, as its client `ra` prints it. A binetflow file is the same, with labels."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import polars as pl

from oddwire.readers.flowtables import argus_states
from oddwire.readers.flowtables.fields import fill_missing, label, parse_protocol
from oddwire.readers.flowtables.tables import Dialect, Records, Source
from oddwire.readers.pairing.records import COUNTS, DST_PORT, IS_ICMP, SRC_PORT
from oddwire.readers.text import values
from oddwire.readers.text.rows import Rows
from oddwire.readers.text.times import Clock
from oddwire.records.protocols import ICMP, SCTP, TCP, UDP

ALIASES = {
    "start": "starttime stime",
    "end": "lasttime ltime",
    "duration": "dur",
    "proto": "proto",
    "src_ip": "srcaddr saddr",
    "src_port": "sport",
    "direction": "dir",
    "dst_ip": "dstaddr daddr",
    "dst_port": "dport",
    "total_packets": "totpkts pkts",
    "total_bytes": "totbytes bytes",
    "src_packets": "srcpkts spkts",
    "dst_packets": "dstpkts dpkts",
    "src_bytes": "srcbytes sbytes",
    "dst_bytes": "dstbytes dbytes",
    "state": "state",
    "label": "label category",
}
TOTALS = ("total_packets", "total_bytes")
SPELLINGS = {"rtp": "udp", "rtcp": "udp", "udt": "udp", "2054": "arp"}  # ra -nn gives ARP's Ethernet type
LINK_ADDRESS = r"^(?:[0-9a-f]{1,2}:){5}[0-9a-f]{1,2}$|^[0-9a-f:]+\*$"
TIME_OF_DAY = r"^\d\d:\d\d:\d\d(\.\d+)?$"


def _convert(source: Source) -> Iterator[Records]:
    clock, days = Clock(source.input, source.reading.log_settings, day_first=False), Days(source)
    for rows in source.rows():
        _parse_ends(rows)
        days.supply(rows)
        rows.times(clock, "start", "end")
        rows.seconds("duration")
        if "duration" in rows.frame and "start" in rows.frame:
            rows.add(end=pl.col("start") + pl.col("duration"))
        _parse_counts(rows)
        rows.add(notation=argus_states.notation())
        rows.add(label(rows, source.reading.labels), **argus_states.flags())
        if rows.frame["src_packets"].has_nulls():
            source.reading.ledger.blind_spots.append("each side's share of the packets, where Argus gives only totals")
        yield Records(rows.frame)


def _parse_ends(rows: Rows) -> None:
    fill_missing(rows, pl.String, "state", "direction", "src_port", "dst_port")
    rows.add(pl.col("state", "direction", "src_port", "dst_port", "proto", "src_ip").cast(pl.String))
    proto = pl.col("proto").str.to_lowercase()
    rows.ignore((proto == "man") | (proto == "0") & ~pl.col("src_ip").str.contains("[.:]"), "argus_management_record")
    is_named = proto.is_in([*values.PROTOCOLS, "arp"]) | proto.str.starts_with("ipv6")
    rows.ignore(~is_named & pl.col("src_ip").str.contains(LINK_ADDRESS), "not_ip")
    rows.add(proto=proto.replace(SPELLINGS))
    rows.addresses("src_ip", "dst_ip")
    parse_protocol(rows)
    rows.add(pl.when(IS_ICMP | pl.col("proto").is_in([TCP, UDP, SCTP])).then(pl.col("src_port", "dst_port")))
    rows.parse(_ports, "bad_port_or_unknown_name", "src_port", "dst_port")
    # For ICMP, Sport holds the type and mostly the code too, in the sensor's byte order. Dport may be an identifier.
    low, high = SRC_PORT % 256, SRC_PORT // 256
    kind = pl.when(low == 0).then(high).otherwise(low)
    in_dport = (DST_PORT < 256) & ((pl.col("proto") != ICMP) | pl.col("state").ne_missing("URN"))
    code = pl.when((low > 0) & (high > 0)).then(high).when(in_dport).then(DST_PORT).otherwise(0)
    rows.add(
        src_port=pl.when(IS_ICMP).then(kind).otherwise(SRC_PORT),
        dst_port=pl.when(IS_ICMP).then(code).otherwise(DST_PORT),
    )


def _ports(column: pl.Series) -> pl.Series:
    """Without -n, `ra` names ports as the services file does."""
    ports = values.ports(column)
    named = {}
    for name in column.filter(ports.is_null()).drop_nulls().unique().head(1024):
        with suppress(OSError, ValueError):
            named[name] = socket.getservbyname(name)
    return ports.fill_null(column.replace_strict(named, default=None, return_dtype=pl.Int32)) if named else ports


def _parse_counts(rows: Rows) -> None:
    """Work out each side's counts from the totals, where they leave no doubt."""
    rows.counts(*COUNTS, *TOTALS)
    fill_missing(rows, pl.Int64, *COUNTS, *TOTALS)
    sides = (("src", "dst"), ("dst", "src"))
    for unit in ("packets", "bytes"):
        total = pl.col(f"total_{unit}")
        rows.reject(pl.max_horizontal(f"src_{unit}", f"dst_{unit}") > total, "bad_number")
        rows.add(
            **{
                f"{side}_{unit}": pl.coalesce(f"{side}_{unit}", total - pl.col(f"{other}_{unit}"))
                for side, other in sides
            }
        )
    rows.add(src_sent=argus_states.sent("src"), dst_sent=argus_states.sent("dst"))
    one_each = pl.when("src_sent", "dst_sent", pl.col("total_packets") == 2).then(1)
    rows.add(pl.col("src_packets", "dst_packets").fill_null(one_each))
    for side, other in sides:
        for unit in ("packets", "bytes"):
            alone = pl.when(~pl.col(f"{side}_sent")).then(0).when(~pl.col(f"{other}_sent")).then(f"total_{unit}")
            rows.add(pl.col(f"{side}_{unit}").fill_null(alone))


class Days:
    """Dates the times of day that `ra` prints by default. They start on the day of the file's last change.

    A slice of a growing log ends at that change instead, so that midnight puts no row in the future.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._changed = datetime.fromtimestamp(source.input.status.st_mtime, UTC)
        self._day = self._changed.date()
        self._hour = 0

    def supply(self, rows: Rows) -> None:
        if rows.frame.schema.get("start") != pl.String or not rows.frame["start"].str.contains(TIME_OF_DAY).any():
            return
        self._source.reading.ledger.warnings.append(
            f"{self._source.input.name} has times without dates, which are taken from the file's last change; "
            "ra -u prints whole times"
        )
        hours = rows.frame["start"].str.slice(0, 2).cast(pl.Int64, strict=False).forward_fill().fill_null(self._hour)
        midnights = (hours < hours.shift(fill_value=self._hour) - 12).cum_sum()
        if self._source.reading.carry:
            zone = self._source.reading.log_settings.timezone
            latest = pl.Series([self._changed]).dt.convert_time_zone(zone).dt.replace_time_zone(None)[0]
            self._day = latest.date() - timedelta(days=midnights[-1] + (hours[-1] > latest.hour))
        day = (pl.lit(self._day) + pl.duration(days=pl.lit(midnights))).dt.to_string("%Y-%m-%d ")
        for name in {"start", "end"} & set(rows.frame.columns):
            rows.add(
                pl.when(pl.col(name).str.contains(TIME_OF_DAY)).then(day + pl.col(name)).otherwise(name).alias(name)
            )
        self._day, self._hour = self._day + timedelta(days=midnights[-1]), hours[-1]


ARGUS = Dialect(
    "Argus",
    lambda names: (
        bool(names & {"srcaddr", "saddr"})
        and bool(names & {"dir", "flgs", "totpkts", "srcpkts"} or {"sport", "state"} <= names)
    ),
    ALIASES,
    _convert,
)
