"""Builders for the headers and file formats that only the tests need."""

import struct

from oddwire.records.protocols import ACK, PSH, SYN
from oddwire.synthetic import frames
from oddwire.synthetic.traffic import START, pcap

CLIENT, SERVER, CLIENT6, SERVER6 = "10.0.0.1", "10.0.0.2", "fd00::1", "fd00::2"
INNER = frames.tcp(CLIENT, 50000, SERVER, 80, PSH | ACK, data=b"hello")
INNER6 = frames.tcp(CLIENT6, 50000, SERVER6, 80, PSH | ACK, data=b"hello")
FRAME = frames.framed(INNER)
SNAP = b"\xaa\xaa\x03\x00\x00\x00\x08\x00"


def capture(*packets, gap=0.001):
    """IP packets, alone or as (seconds, packet)."""
    timed = [item if isinstance(item, tuple) else (turn * gap, item) for turn, item in enumerate(packets)]
    return pcap((START + time, frames.framed(packet)) for time, packet in timed)


def turns(*messages, port=4321, size=1400, sport=50000):
    """Cut a dialogue into segments, a list for each message. The client's are bytes, the server's in a list."""
    ends, seq = [(CLIENT, sport), (SERVER, port)], [2**32 - 20, 7000]
    result = [
        [frames.tcp(*ends[0], *ends[1], SYN, seq[0] - 1)],
        [frames.tcp(*ends[1], *ends[0], SYN | ACK, 6999, seq[0])],
    ]
    for message in messages:
        side, data = (1, message[0]) if isinstance(message, list) else (0, message)
        pieces = ((seq[side] + at, data[at : at + size]) for at in range(0, len(data), size))
        result.append([frames.tcp(*ends[side], *ends[1 - side], ACK, at, seq[1 - side], piece) for at, piece in pieces])
        seq[side] += len(data)
    return result


def ether(ether_type, payload):
    return frames.ethernet(payload, ether_type)


def outer(proto, payload):
    return frames.framed(frames.ip("192.0.2.1", "192.0.2.2", proto, payload))


def outer_udp(port, payload):
    return frames.framed(frames.udp("192.0.2.1", 40000, "192.0.2.2", port, payload))


def wifi(control, extra=b""):
    return struct.pack("<H", control) + bytes(22) + extra + SNAP + INNER


# Each of these is a link type and a frame that carries INNER.
WRAPPED = {
    "ethernet": (1, FRAME),
    "padded": (1, FRAME + bytes(9)),
    "vlan stack": (1, ether(0x88A8, b"\x00\x01\x81\x00\x00\x02\x81\x00\x00\x03\x08\x00" + INNER)),
    "mpls stack": (1, ether(0x8847, b"\x00\x01\x00\x40\x00\x02\x01\x40" + INNER)),
    "mpls pseudowire": (1, ether(0x8847, b"\x00\x02\x01\x40" + bytes(4) + FRAME)),
    "pppoe": (1, ether(0x8864, b"\x11\x00\x00\x01\x00\x2f\x00\x21" + INNER)),
    "llc": (1, ether(len(INNER) + 8, SNAP + INNER)),
    "cooked": (113, bytes(14) + b"\x08\x00" + INNER),
    "cooked 2": (276, b"\x08\x00" + bytes(18) + INNER),
    "raw": (101, INNER),
    "raw 12": (12, INNER),
    "loopback": (0, b"\x02\x00\x00\x00" + INNER),
    "loopback, big-endian": (108, b"\x00\x00\x00\x02" + INNER),
    "ppp": (9, b"\xff\x03\x00\x21" + INNER),
    "cisco hdlc": (104, b"\x0f\x00\x08\x00" + INNER),
    "nflog": (239, b"\x02\x00\x00\x00" + struct.pack("<HH4xHH", 5, 10, 4 + len(INNER), 9) + INNER),
    "nflog, big-endian": (239, b"\x02\x00\x00\x00" + struct.pack(">HH4xHH", 5, 10, 4 + len(INNER), 9) + INNER),
    "wifi": (105, wifi(0x0108)),
    "wifi qos, four addresses": (105, wifi(0x0388, bytes(8))),
    "radiotap, padded": (127, struct.pack("<HHI8xB", 0, 17, 3, 0x20) + wifi(0x0188, bytes(4))),
    "ip in ip": (1, outer(4, INNER)),
    "ip in ipv6": (1, frames.framed(frames.ip("2001:db8::1", "2001:db8::2", 4, INNER))),
    "gre": (1, outer(47, b"\x00\x00\x08\x00" + INNER)),
    "gre options": (1, outer(47, b"\xb0\x00\x65\x58" + bytes(12) + FRAME)),
    "erspan 1": (1, outer(47, b"\x00\x00\x88\xbe" + FRAME)),
    "erspan 2": (1, outer(47, b"\x10\x00\x88\xbe" + bytes(4) + b"\x10" + bytes(7) + FRAME)),
    "erspan 3": (1, outer(47, b"\x10\x00\x22\xeb" + bytes(4) + b"\x20" + bytes(10) + b"\x01" + bytes(8) + FRAME)),
    "vxlan": (1, outer_udp(4789, b"\x08" + bytes(7) + FRAME)),
    "geneve": (1, outer_udp(6081, b"\x02\x00\x65\x58" + bytes(12) + FRAME)),
    "gtp": (1, outer_udp(2152, b"\x30\xff\x00\x2d" + bytes(4) + INNER)),
    "gtp extension": (1, outer_udp(2152, b"\x34\xff\x00\x35" + bytes(7) + b"\x85\x01\x00\x00\x00" + INNER)),
}


def fragments(packet, size, identity=7):
    """Cut an IP packet into fragments with `size` bytes of payload."""
    is_ipv6 = packet[0] >> 4 == 6
    payload = packet[40 if is_ipv6 else 20 :]
    for at in range(0, len(payload), size):
        piece, more = payload[at : at + size], at + size < len(payload)
        if is_ipv6:
            header = struct.pack("!BBHI", packet[6], 0, at | more, identity)
            yield packet[:4] + struct.pack("!HB", 8 + len(piece), 44) + packet[7:40] + header + piece
        else:
            yield (
                packet[:2] + struct.pack("!HHH", 20 + len(piece), identity, at // 8 | more << 13) + packet[8:20] + piece
            )


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    return struct.pack(f"{order}II", kind, len(body) + 12) + body + struct.pack(f"{order}I", len(body) + 12)


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link_type=1, resolution=6, offset=0, order="<"):
    return block(1, struct.pack(f"{order}HHIHHB3xHHq", link_type, 0, 0, 9, 1, resolution, 14, 8, offset), order)


def packet_block(frame, ticks=0, number=0, order="<"):
    header = struct.pack(f"{order}5I", number, ticks >> 32, ticks & 0xFFFFFFFF, len(frame), len(frame))
    return block(6, header + frame, order)


def everything():
    """A pcapng file with every link type and tunnel, and fragments."""
    cut = [*fragments(INNER, 8), *fragments(INNER6, 16)]
    items = [*WRAPPED.values(), *((101, piece) for piece in cut), (1, frames.arp(CLIENT, SERVER))]
    blocks = (interface(link) + packet_block(frame, START * 10**6 + n, n) for n, (link, frame) in enumerate(items))
    return section() + b"".join(blocks)
