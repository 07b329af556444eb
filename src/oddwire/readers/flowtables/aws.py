"""AWS VPC flow logs: one-way records, each of one interface and one aggregation interval."""

import re
from collections.abc import Iterator

import polars as pl

from oddwire.readers.flowtables.fields import fill_missing, parse_ports, parse_protocol, tcp_flags
from oddwire.readers.flowtables.tables import Dialect, Records, Source
from oddwire.readers.text.delimited import SPACES, Layout
from oddwire.readers.text.times import Clock
from oddwire.records.protocols import ACK, FIN, RST, SYN

DEFAULT_FIELDS = (
    *("version", "accountid", "interfaceid", "srcaddr", "dstaddr", "srcport", "dstport"),
    *("protocol", "packets", "bytes", "start", "end", "action", "logstatus"),
)
DEFAULT_LINE = re.compile(r"(?P<exported>\S+Z )?2 \S+ eni-\S+( \S+){10} (OK|NODATA|SKIPDATA)\s*$")
OWN_FIELDS = {"accountid", "interfaceid", "instanceid", "vpcid", "subnetid", "logstatus", "pktsrcaddr", "action"}

ALIASES = {
    "start": "start",
    "end": "end",
    "src_ip": "srcaddr pktsrcaddr",
    "dst_ip": "dstaddr pktdstaddr",
    "original_src_ip": "pktsrcaddr",
    "original_dst_ip": "pktdstaddr",
    "src_port": "srcport",
    "dst_port": "dstport",
    "proto": "protocol",
    "src_packets": "packets",
    "src_bytes": "bytes",
    "src_flags": "tcpflags",
    "action": "action",
    "status": "logstatus",
}


def default_layout(lines: list[str]) -> Layout | None:
    """Of a log without a header. An export from CloudWatch puts a time before each line."""
    if match := next(filter(None, map(DEFAULT_LINE.match, lines)), None):
        return Layout(SPACES, ("exported", *DEFAULT_FIELDS) if match["exported"] else DEFAULT_FIELDS, quoted=False)
    return None


def _convert(source: Source) -> Iterator[Records]:
    clock = Clock(source.input, source.reading.log_settings)
    for rows in source.rows():
        fill_missing(rows, pl.String, "action", "status", "original_src_ip", "original_dst_ip", "src_flags")
        fill_missing(rows, pl.Int64, "src_packets", "src_bytes")
        status = pl.col("status").cast(pl.String)
        if rows.frame.select((status == "SKIPDATA").any()).item():
            source.reading.ledger.blind_spots.append("the flows that AWS left out of its log (SKIPDATA)")
        rows.ignore(status == "SKIPDATA", "aws_skipdata")
        is_blank = pl.all_horizontal(pl.col("src_ip", "dst_ip", "^proto$").is_null())
        rows.ignore((status == "NODATA") | is_blank, "aws_nodata")
        # Behind a gateway or a secondary address, srcaddr and dstaddr are only the interface's own.
        rows.add(**{name: pl.coalesce(f"original_{name}", name) for name in ("src_ip", "dst_ip")})
        rows.addresses("src_ip", "dst_ip")
        rows.times(clock, "start", "end")
        parse_protocol(rows)
        parse_ports(rows, zero_is_echo_reply=False)
        rows.counts("src_packets", "src_bytes")
        rows.parse(tcp_flags, "bad_tcp_flags", "src_flags")
        flags = pl.col("src_flags")
        rows.add(
            # AWS reports ACK only as part of a SYN-ACK.
            src_flags=pl.when(flags & SYN == 0).then(flags | ACK).otherwise(flags),
            reported_flags=pl.lit(SYN | FIN | RST),
            denied=pl.col("action").cast(pl.String).eq_missing("REJECT"),
            dst_packets=pl.lit(0),
            dst_bytes=pl.lit(0),
        )
        yield Records(rows.frame)


AWS = Dialect(
    "AWS VPC flow log",
    lambda names: (
        bool(names & {"srcaddr", "pktsrcaddr"}) and bool(names & OWN_FIELDS or {"start", "protocol"} <= names)
    ),
    ALIASES,
    _convert,
)
