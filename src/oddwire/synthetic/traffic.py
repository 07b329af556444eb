"""Whole exchanges between hosts, gathered into a capture."""

import random
import struct
from collections.abc import Iterable

from oddwire.records.protocols import ACK, FIN, PSH, RST, SYN
from oddwire.synthetic import frames

START = 1_767_603_600  # a Monday, 09:00 UTC
HOP = 0.002
SEGMENT = 1400


def pcap(records: Iterable[tuple[float, bytes]], link_type: int = 1) -> bytes:
    parts = [struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, link_type)]
    for time, frame in records:
        parts += [struct.pack("<IIII", *divmod(round(time * 1e6), 10**6), len(frame), len(frame)), frame]
    return b"".join(parts)


class Traffic:
    """Times are in seconds after `START`."""

    def __init__(self, seed: int = 0) -> None:
        self.random = random.Random(seed)
        self.records: list[tuple[float, bytes]] = []

    def pcap(self) -> bytes:
        return pcap(sorted(self.records, key=lambda record: record[0]))

    def send(self, time: float, *packets: bytes) -> None:
        """Add IP packets, each a moment after the last."""
        self.records += [(START + time + HOP * turn, frames.framed(packet)) for turn, packet in enumerate(packets)]

    def connect(
        self, time: float, client: str, server: str, port: int, request: bytes = b"hello", response: bytes = b"hello"
    ) -> None:
        """Open a TCP connection, exchange data, and close it."""
        turns = [(0, SYN, b""), (1, SYN | ACK, b""), (0, ACK, b"")]
        for side, data in enumerate((request, response)):
            turns += [(side, PSH | ACK, data[at : at + SEGMENT]) for at in range(0, len(data), SEGMENT)]
        self._segments(time, client, server, port, [*turns, (0, FIN | ACK, b""), (1, FIN | ACK, b""), (0, ACK, b"")])

    def converse(self, time: float, client: str, server: str, port: int, turns: list[tuple[int, float, bytes]]) -> None:
        """Hold a TCP connection in which each turn is a side (0 for the client), a pause, and what it then says."""
        segments, pauses = [(0, SYN, b""), (1, SYN | ACK, b""), (0, ACK, b"")], {}
        for side, pause, data in turns:
            pauses[len(segments)] = pause
            segments += [(side, PSH | ACK, data), (1 - side, ACK, b"")]
        segments += [(0, FIN | ACK, b""), (1, FIN | ACK, b""), (0, ACK, b"")]
        for number, packet in enumerate(self._packets(client, server, port, segments)):
            time += pauses.get(number, 0)
            self.send(time + HOP * number, packet)

    def knock(self, time: float, client: str, server: str, port: int, answer: int | None, flags: int = SYN) -> None:
        """Send one TCP probe, which is answered with these flags or not at all."""
        turns = [(0, flags, b""), *([] if answer is None else [(1, answer, b"")])]
        self._segments(time, client, server, port, [*turns, (0, RST, b"")] if answer == SYN | ACK else turns)

    def ask(
        self, time: float, client: str, server: str, port: int, question: bytes = b"?", answer: bytes | None = None
    ) -> None:
        own_port = self._ephemeral_port()
        replies = [] if answer is None else [frames.udp(server, port, client, own_port, answer)]
        self.send(time, frames.udp(client, own_port, server, port, question), *replies)

    def ping(self, time: float, client: str, server: str, answered: bool) -> None:
        request, reply = (128, 129) if ":" in client else (8, 0)
        self.send(time, frames.icmp(client, server, request), *[frames.icmp(server, client, reply)] * answered)

    def resolve(self, time: float, client: str, server: str, answered: bool) -> None:
        self.records.append((START + time, frames.arp(client, server)))
        if answered:
            self.records.append((START + time + HOP, frames.arp(server, client, reply=True)))

    def _ephemeral_port(self) -> int:
        return self.random.randrange(49152, 65536)

    def _segments(self, time: float, client: str, server: str, port: int, turns: list[tuple[int, int, bytes]]) -> None:
        self.send(time, *self._packets(client, server, port, turns))

    def _packets(self, client: str, server: str, port: int, turns: list[tuple[int, int, bytes]]) -> list[bytes]:
        ends = [(client, self._ephemeral_port()), (server, port)]
        next_seq = [self.random.getrandbits(32) for _ in ends]
        packets = []
        for side, flags, data in turns:
            ack = next_seq[1 - side] if flags & ACK else 0
            packets.append(frames.tcp(*ends[side], *ends[1 - side], flags, next_seq[side], ack, data))
            next_seq[side] += len(data) + bool(flags & (SYN | FIN))
        return packets
