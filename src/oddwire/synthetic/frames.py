"""Headers as bytes. Transport checksums stay zero, as a host with offloading captures them."""

import struct
from ipaddress import ip_address

from oddwire.records.protocols import ICMP, ICMPV6, TCP, UDP

BROADCAST = b"\xff" * 6


def mac_of(address: str) -> bytes:
    return b"\x02\x00" + ip_address(address).packed[-4:]


def ethernet(payload: bytes, ether_type: int, src: bytes = bytes(6), dst: bytes = bytes(6)) -> bytes:
    return dst + src + ether_type.to_bytes(2) + payload


def framed(packet: bytes) -> bytes:
    """Put an IP packet in an Ethernet frame."""
    if packet[0] >> 4 == 4:
        return ethernet(packet, 0x0800, b"\x02\x00" + packet[12:16], b"\x02\x00" + packet[16:20])
    return ethernet(packet, 0x86DD, b"\x02\x00" + packet[20:24], b"\x02\x00" + packet[36:40])


def ip(src: str, dst: str, proto: int, payload: bytes, *, identity: int = 0, fragment: int = 0) -> bytes:
    """IPv4 or IPv6, by the addresses. `identity` and `fragment` are IPv4's fields."""
    addresses = ip_address(src).packed + ip_address(dst).packed
    if ":" in src:
        return struct.pack("!IHBB", 6 << 28, len(payload), proto, 64) + addresses + payload
    start = struct.pack("!BBHHHBB", 0x45, 0, 20 + len(payload), identity, fragment, 64, proto)
    return start + (-int.from_bytes(start + addresses) % 0xFFFF).to_bytes(2) + addresses + payload


def tcp(src: str, sport: int, dst: str, dport: int, flags: int, seq: int = 0, ack: int = 0, data: bytes = b"") -> bytes:
    header = struct.pack("!HHIIBBHI", sport, dport, seq % 2**32, ack % 2**32, 5 << 4, flags, 64240, 0)
    return ip(src, dst, TCP, header + data)


def udp(src: str, sport: int, dst: str, dport: int, data: bytes = b"") -> bytes:
    return ip(src, dst, UDP, struct.pack("!HHHH", sport, dport, 8 + len(data), 0) + data)


def icmp(src: str, dst: str, kind: int, code: int = 0, data: bytes = b"") -> bytes:
    return ip(src, dst, ICMPV6 if ":" in src else ICMP, struct.pack("!BB6x", kind, code) + data)


def arp(src: str, dst: str, *, reply: bool = False, mac: bytes | None = None) -> bytes:
    """A whole Ethernet frame, from the `mac` that claims `src`."""
    mac = mac or mac_of(src)
    sender = mac + ip_address(src).packed
    target = (mac_of(dst) if reply else bytes(6)) + ip_address(dst).packed
    message = struct.pack("!HHBBH", 1, 0x0800, 6, 4, 1 + reply) + sender + target
    return ethernet(message, 0x0806, mac, mac_of(dst) if reply else BROADCAST)
