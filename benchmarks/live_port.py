"""Sends a week of NetFlow v5 to a port on loopback, and prints the source's peak memory after each day."""

import resource
import socket
import struct
from threading import Event

from oddwire.readers.contract import Reading
from oddwire.readers.live import port
from oddwire.synthetic.traffic import START

DAY, STEP, DATAGRAMS, RECORDS = 86_400, 900, 60, 30
HEADER, RECORD = struct.Struct("!HHIIII4x"), struct.Struct("!II8xIIIIHHxBB9x")
NETWORK, SERVER = 10 << 24, 0xC0000201


def datagram(seconds: int, first: int) -> bytes:
    """Each record is a UDP flow from a new address."""
    clients = range(NETWORK + first, NETWORK + first + RECORDS)
    records = (RECORD.pack(client, SERVER, 1, 80, 0, 0, 50_000, 53, 0, 17) for client in clients)
    return HEADER.pack(5, RECORDS, 0, seconds, 0, first) + b"".join(records)


def main() -> None:
    port.TICK = 0.005
    source, sent = port.Port("0", [], Reading()), 0
    deliveries = source.deliveries({}, Event())
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        for seconds in range(STEP, 7 * DAY + 1, STEP):
            for _ in range(DATAGRAMS):
                udp.sendto(datagram(START + seconds, sent), ("127.0.0.1", source.number))
                sent += RECORDS
            next(delivery for delivery in deliveries if not delivery.behind)
            if seconds % DAY == 0:
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
                print(f"day {seconds // DAY}: {source.inspection().records:,} of {sent:,} records, {peak} MiB")


if __name__ == "__main__":
    main()
