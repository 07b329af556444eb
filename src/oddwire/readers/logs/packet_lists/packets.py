"""Turns the rows of a packet list into one-packet records, for pairing."""

import polars as pl

from oddwire.readers.logs import ETHERNET_HEADER
from oddwire.readers.logs.packet_lists import summaries
from oddwire.readers.pairing.records import ALL_FLAGS, IS_ICMP, PROTO
from oddwire.readers.text.rows import Rows
from oddwire.readers.text.times import Clock
from oddwire.records.protocols import ICMP, ICMPV6, RST, SYN, TCP, UDP
from oddwire.records.tables import SIDES

# tshark's fields and Wireshark's titles, in plain names. Of those that a row has, the first counts.
COLUMNS = {
    "time": ("frametimeepoch", "frametimeutc", "frametime", "wscoltime", "wscolclstime", "time", "frametimerelative"),
    "src_ip": ("ipsrc", "ipv6src", "wscolsource", "wscoldefsrc", "source"),
    "dst_ip": ("ipdst", "ipv6dst", "wscoldestination", "wscoldefdst", "destination"),
    "src_port": ("tcpsrcport", "udpsrcport", "sourceport", "srcport"),
    "dst_port": ("tcpdstport", "udpdstport", "destinationport", "dstport", "destport"),
    "proto": ("ipproto",),
    "next_header": ("ipv6nxt",),
    "tcp_port": ("tcpsrcport",),
    "udp_port": ("udpsrcport",),
    "icmp_type": ("icmptype", "icmpv6type"),
    "icmp_code": ("icmpcode", "icmpv6code"),
    "flags": ("tcpflags",),
    "ip_length": ("iplen",),
    "frame_length": ("framelen", "wscollength", "wscolpacketlength", "length"),
    "protocol": ("wscolprotocol", "protocol"),
    "info": ("wscolinfo", "info"),
}
# tshark joins with commas the values of nested headers, such as those that an ICMP error quotes.
REPEATABLE = pl.exclude("^_.*$", "time", "frame_length", "protocol", "info")
SOURCE, TARGET = pl.col("src_ip"), pl.col("dst_ip")


def records(rows: Rows, clock: Clock) -> pl.DataFrame:
    rows.add(REPEATABLE.str.replace(",.*", ""))
    rows.times(clock, "time")
    rows.add(is_arp=summaries.PROTOCOL.eq_missing("arp"), **summaries.arp_ends())
    _find_addresses(rows)
    _find_transport(rows)
    rows.counts("ip_length", "frame_length")
    size = pl.coalesce("ip_length", (pl.col("frame_length") - ETHERNET_HEADER).clip(0))
    answers = (pl.col("is_arp") & pl.col("answers")).cast(pl.Int64)
    return rows.frame.select(
        *(SOURCE, TARGET, PROTO),
        start="time",
        end="time",
        src_port=pl.when(IS_ICMP).then(pl.coalesce("icmp_type", summaries.icmp_type())).otherwise("src_port"),
        dst_port=pl.when(IS_ICMP).then("icmp_code").otherwise("dst_port"),
        src_packets=1 - answers,
        dst_packets=answers,
        src_bytes=size * (1 - answers),
        dst_bytes=size * answers,
        src_flags=pl.col("flags") & ALL_FLAGS,
        # Wireshark shows no flags on a packet with data, and such a packet is hardly ever a SYN or a reset.
        reported_flags=pl.when(pl.col("flags").is_null()).then(SYN | RST).otherwise(ALL_FLAGS),
    )


def _find_addresses(rows: Rows) -> None:
    is_arp = pl.col("is_arp")
    rows.add(
        src_ip=pl.when(is_arp).then("asker").otherwise(SOURCE), dst_ip=pl.when(is_arp).then("wanted").otherwise(TARGET)
    )
    rows.hosts("src_ip", "dst_ip")
    unknown = SOURCE.is_null() | TARGET.is_null()
    rows.reject(unknown & (summaries.proto().is_not_null() | PROTO.is_not_null()), "bad_address_or_resolved_name")
    rows.ignore(unknown, "not_ip")


def _find_transport(rows: Rows) -> None:
    is_ipv6 = SOURCE.str.contains(":", literal=True)
    by_fields = (
        pl.when(pl.col("icmp_type").is_not_null())
        .then(pl.when(is_ipv6).then(ICMPV6).otherwise(ICMP))
        .when(pl.col("next_header") == str(ICMPV6))
        .then(ICMPV6)
        .when(pl.col("tcp_port").is_not_null())
        .then(TCP)
        .when(pl.col("udp_port").is_not_null())
        .then(UDP)
    )
    rows.add(
        proto=pl.coalesce(PROTO, by_fields.cast(pl.String), "next_header", summaries.proto().cast(pl.String)),
        src_port=pl.coalesce("src_port", summaries.port(1)),
        dst_port=pl.coalesce("dst_port", summaries.port(2)),
    )
    rows.protocols("proto")
    rows.ports("src_port", "dst_port", "icmp_type", "icmp_code", "flags")
    rows.add(flags=pl.coalesce("flags", summaries.flags()))
    _borrow_ports(rows)
    rows.ignore(PROTO.is_null() & ~pl.col("is_arp"), "transport_not_shown")


def _borrow_ports(rows: Rows) -> None:
    """Give a packet with no ports those of the segments around it between the same hosts, unless these differ."""
    forwards, is_ip = SOURCE < TARGET, ~pl.col("is_arp")
    hosts = (pl.min_horizontal(SOURCE, TARGET).alias("low"), pl.max_horizontal(SOURCE, TARGET).alias("high"))
    source, target = (pl.col(f"{side}_port").cast(pl.Int64) for side in SIDES)
    ports = pl.when(forwards).then(source * 65536 + target).otherwise(target * 65536 + source)
    rows.add(ports=pl.when(PROTO == TCP).then(ports))
    rows.add(before=pl.col("ports").forward_fill().over(hosts), after=pl.col("ports").backward_fill().over(hosts))
    before, after = pl.col("before"), pl.col("after")
    may_borrow = is_ip & source.is_null() & (PROTO == TCP).fill_null(True) & (before == after).fill_null(True)
    rows.add(ports=pl.when(may_borrow).then(pl.coalesce(before, after)))
    low, high = pl.col("ports") // 65536, pl.col("ports") % 65536
    rows.add(
        src_port=pl.coalesce(source, pl.when(forwards).then(low).otherwise(high)),
        dst_port=pl.coalesce(target, pl.when(forwards).then(high).otherwise(low)),
        proto=pl.coalesce(PROTO, pl.when(low.is_not_null()).then(TCP)),
    )
