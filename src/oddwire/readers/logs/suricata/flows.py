"""EVE's flow events, and the ARP packets that Suricata logs from version 8."""

import polars as pl

from oddwire.readers.logs import ETHERNET_HEADER
from oddwire.readers.logs.services import services
from oddwire.readers.logs.suricata.events import NUMBER, TEXT, Event, texts
from oddwire.readers.pairing.connection import as_flows
from oddwire.readers.pairing.records import conform, prepared
from oddwire.readers.text.rows import Rows
from oddwire.readers.text.times import Clock
from oddwire.records.protocols import ICMP, ICMPV6, UDP
from oddwire.records.tables import SIDES

VLAN_TAG, SMALLEST_IP_PACKET = 4, 28
COUNTS = {
    f"{side}_{ours}": f"{theirs}_{direction}"
    for side, direction in zip(SIDES, ("toserver", "toclient"), strict=True)
    for ours, theirs in (("packets", "pkts"), ("bytes", "bytes"))
}


def _flow(rows: Rows, clock: Clock) -> pl.DataFrame:
    flow, tcp, proto = pl.col("flow").struct, pl.col("tcp").struct, pl.col("proto")
    rows.reject(proto.is_null(), "unknown_protocol")
    rows.add(
        flow["start"],
        flow["end"],
        *(flow[theirs].alias(ours) for ours, theirs in COUNTS.items()),
        src_flags=tcp["tcp_flags_ts"].str.to_integer(base=16, dtype=pl.UInt8, strict=False),
        dst_flags=tcp["tcp_flags_tc"].str.to_integer(base=16, dtype=pl.UInt8, strict=False),
    )
    rows.times(clock, "start", "end", required=False)
    rows.counts(*COUNTS)
    rows.ports("icmp_type", "icmp_code")
    is_icmp = proto.is_in([ICMP, ICMPV6])
    # An ICMP error counts as a packet of the flow that caused it, but does not establish that flow.
    is_silent = (proto == UDP) | ((pl.col("src_flags") != 0) & (pl.col("dst_flags") == 0))
    only_errors = (flow["state"] == "new") & (pl.col("src_packets") > 0) & is_silent
    rows.add(*(_ip_bytes(side) for side in SIDES), start=pl.coalesce("start", "end", "time"))
    rows.add(
        *(pl.when(only_errors).then(0).otherwise(name).alias(name) for name in ("dst_packets", "dst_bytes")),
        src_port=pl.when(is_icmp).then("icmp_type").otherwise("src_port"),
        dst_port=pl.when(is_icmp).then("icmp_code").otherwise("dst_port"),
    )
    # Suricata's source is whoever it saw first, which may be a server in the middle of a connection.
    flows = as_flows(prepared(conform(rows.frame)))
    return flows.with_columns(rows.frame["community_id"], service=services(rows.frame["app_proto"]))


def _ip_bytes(side: str) -> pl.Expr:
    """Suricata counts whole frames, and does not name the link. Take it for Ethernet, unless that cannot be."""
    packets, frames = pl.col(f"{side}_packets"), pl.col(f"{side}_bytes")
    tags = pl.col("vlan").str.count_matches(r"[0-9]+").fill_null(0)
    inside = frames - packets * (ETHERNET_HEADER + VLAN_TAG * tags)
    return pl.when(inside >= packets * SMALLEST_IP_PACKET).then(inside).otherwise(frames).alias(f"{side}_bytes")


def _arp(rows: Rows, clock: Clock) -> pl.DataFrame:
    """Give records for pairing, with the host that asked as the source."""
    arp = pl.col("arp").struct
    asks = arp["opcode"] == "request"
    rows.ignore(~arp["opcode"].is_in(["request", "reply"]).fill_null(False), "arp_event_of_another_kind")
    rows.add(
        src_ip=pl.when(asks).then(arp["src_ip"]).otherwise(arp["dest_ip"]),
        dst_ip=pl.when(asks).then(arp["dest_ip"]).otherwise(arp["src_ip"]),
    )
    rows.addresses("src_ip", "dst_ip")
    return rows.frame.select("src_ip", "dst_ip", start="time", end="time", src_packets=asks, dst_packets=~asks)


FLOW = Event(
    "flows",
    {
        "flow": texts("start", "end", "state", **dict.fromkeys(COUNTS.values(), NUMBER)),
        "tcp": texts("tcp_flags_ts", "tcp_flags_tc"),
        **dict.fromkeys(("app_proto", "community_id", "vlan"), TEXT),
        **dict.fromkeys(("icmp_type", "icmp_code"), NUMBER),
    },
    _flow,
)
ARP = Event("flows", {"arp": texts("opcode", "src_ip", "dest_ip")}, _arp)
