"""Reads what Wireshark's Protocol and Info columns say of a packet, where a list has no fields that say it."""

import polars as pl

from oddwire.readers.text.values import PROTOCOLS
from oddwire.records import protocols
from oddwire.records.protocols import ICMP, ICMPV6, TCP, UDP
from oddwire.records.tables import TCP_FLAGS

PROTOCOL, INFO = pl.col("protocol").str.to_lowercase(), pl.col("info")

# Protocols that keep to one transport, or nearly. Any other takes the transport of the packets around it.
OVER_TCP = (
    r"^(tls|ssl|http(?:[/2s]|$)|ssh|ftp|smtp|imap|pop|smb|nbss|mqtt|telnet|websocket|ocsp|mysql|pgsql|tds|modbus|rdp$)"
)
OVER_UDP = r"^(m?dns|llmnr|nbns|browser|ntp|dhcp|bootp|ssdp|g?quic|snmp|tftp|stun|dtls|rtc?p|isakmp|wireguard|coap|udp)"

_PORT = r"(?:[\w.-]+\()?([0-9]{1,5})\)?"
PORTS = rf"^(?:\[[^\]]*\] *)*{_PORT} +[^\s\w]\S* +{_PORT} (?:\[([A-Za-z<>, ]+)\] Seq|Len)="
ASKING = r"^Who has ([0-9.]+)\? Tell ([0-9.]+)"
ANSWERING = r"^([0-9.]+) is at"
ICMP_TYPES = {
    ICMP: {
        **{"echo (ping) reply": 0, "destination unreachable": 3, "redirect": 5, "echo (ping) request": 8},
        **{"time-to-live exceeded": 11, "timestamp request": 13, "timestamp reply": 14},
        **{"address mask request": 17, "address mask reply": 18},
    },
    ICMPV6: {
        **{"destination unreachable": 1, "packet too big": 2, "time exceeded": 3, "echo (ping) request": 128},
        **{"echo (ping) reply": 129, "router solicitation": 133, "router advertisement": 134},
        **{"neighbor solicitation": 135, "neighbor advertisement": 136, "multicast listener report message v2": 143},
    },
}


def proto() -> pl.Expr:
    named = PROTOCOL.str.replace(r"^(igmp|pim)v\d$", "${1}").replace_strict(
        {name: number for name, number in PROTOCOLS.items() if name not in ("ipv4", "ipv6", "rdp")}, default=None
    )
    carried = pl.when(PROTOCOL.str.contains(OVER_TCP)).then(TCP).when(PROTOCOL.str.contains(OVER_UDP)).then(UDP)
    return pl.coalesce(named, carried)


def port(group: int) -> pl.Expr:
    return pl.when(PROTOCOL.is_in(["tcp", "udp"])).then(INFO.str.extract(PORTS, group))


def flags() -> pl.Expr:
    names = pl.when(PROTOCOL == "tcp").then(INFO.str.extract(PORTS, 3))
    bits = (names.str.contains(name.upper()).cast(pl.Int64) * getattr(protocols, name.upper()) for name in TCP_FLAGS)
    return pl.sum_horizontal(bits, ignore_nulls=False)


def icmp_type() -> pl.Expr:
    text = INFO.str.to_lowercase()
    return pl.coalesce(
        pl.when(pl.col("proto") == proto, text.str.starts_with(words)).then(number)
        for proto, types in ICMP_TYPES.items()
        for words, number in types.items()
    )


def arp_ends() -> dict[str, pl.Expr]:
    """An answer does not name who asked, so it goes to the last host that asked for that address."""
    answerer = INFO.str.extract(ANSWERING)
    wanted = pl.coalesce(INFO.str.extract(ASKING, 1), answerer)
    asker = INFO.str.extract(ASKING, 2).forward_fill().over(wanted)
    return {"asker": asker, "wanted": wanted, "answers": answerer.is_not_null()}
