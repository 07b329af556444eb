"""A UDP socket that hears only the allowed senders."""

import socket
import struct
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address

from oddwire.errors import OddwireError
from oddwire.readers.netflow.messages import LONGEST_MESSAGE
from oddwire.records.listening import host_and_port
from oddwire.records.networks import Networks

BUFFER_BYTES = 7 << 20  # about the most that macOS grants; Linux cuts it to net.core.rmem_max
SO_MEMINFO = 55
MEMINFO_DROPS = struct.Struct("32xI")


class Listener:
    def __init__(self, address: str, exporters: Sequence[str]) -> None:
        self._allowed = Networks.parse([exporters] if isinstance(exporters, str) else exporters)
        try:
            family, kind, _, _, place = socket.getaddrinfo(*host_and_port(address), type=socket.SOCK_DGRAM)[0]
            if not (self._allowed.members or ip_address(place[0]).is_loopback):
                raise OddwireError(f"anyone could send flows to {address}; name those who may with --exporter")
            self._socket = _bound(socket.socket(family, kind), place)
        except ValueError:
            raise OddwireError(f"{address} is no place to listen; write one like 2055 or 192.0.2.1:2055") from None
        except OSError as error:
            raise OddwireError(f"cannot listen at {address}: {error.strerror}") from None
        self.port: int = self._socket.getsockname()[1]
        self.allows = lru_cache(maxsize=4096)(self._allows)
        self.dropped = 0
        """By the kernel. Only Linux tells."""
        self.behind = False

    def datagrams(self, seconds: float) -> Iterator[tuple[bytes, str, int]]:
        """Yield what comes in that time, each with its sender's address and port."""
        deadline = time.monotonic() + seconds
        self.behind = True
        try:
            while (left := deadline - time.monotonic()) > 0:
                self._socket.settimeout(left)
                data, sender = self._socket.recvfrom(LONGEST_MESSAGE)
                yield data, sender[0].removeprefix("::ffff:") if "." in sender[0] else sender[0], sender[1]
        except TimeoutError:
            self.behind = False
        if sys.platform == "linux":
            (self.dropped,) = MEMINFO_DROPS.unpack(
                self._socket.getsockopt(socket.SOL_SOCKET, SO_MEMINFO, MEMINFO_DROPS.size)
            )

    def close(self) -> None:
        self._socket.close()

    def _allows(self, host: str) -> bool:
        return not self._allowed.members or any(ip_address(host) in network for network in self._allowed.members)


def _bound(udp: socket.socket, place: tuple[object, ...]) -> socket.socket:
    with suppress(OSError):  # the BSDs refuse what is over their limit
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
    try:
        udp.bind(place)
    except OSError:
        udp.close()
        raise
    return udp
