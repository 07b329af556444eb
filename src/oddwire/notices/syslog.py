"""Sends notices as RFC 5424 messages. The standard library's handler would hide failures, and speaks RFC 3164."""

import json
import os
import socket
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import urlsplit

from oddwire.notices.contract import Sender
from oddwire.notices.outbox import Notice
from oddwire.records.wording import rfc3339

PORT = 514
DAEMON = 3  # the facility
LEVELS = {"high": 3, "medium": 4, "low": 5, "info": 6}  # error, warning, notice, informational
LONGEST_LINE = 7600  # with the header, within the 8 KiB at which rsyslog cuts a message
SECONDS_TO_CLOSE = 1


class Syslog(Sender):
    def __init__(self, address: str, timeout: float) -> None:
        self._address, self._timeout = address, timeout

    def send(self, notice: Notice) -> None:
        url, message = urlsplit(self._address), _message(notice.line)
        if url.scheme == "tcp":
            self._stream(url.hostname, url.port or PORT, message)
        elif url.scheme == "udp":
            family, *_, address = socket.getaddrinfo(url.hostname, url.port or PORT, type=socket.SOCK_DGRAM)[0]
            self._datagram(family, address, message)
        else:
            self._datagram(socket.AF_UNIX, self._address, message)

    def _datagram(self, family: int, address: str | tuple[object, ...], message: bytes) -> None:
        with socket.socket(family, socket.SOCK_DGRAM) as link:
            link.settimeout(self._timeout)
            link.connect(address)
            link.send(message)

    def _stream(self, host: str | None, port: int, message: bytes) -> None:
        """A kept connection would swallow the first message after its server had gone."""
        with socket.create_connection((host, port), self._timeout) as link:
            link.sendall(message + b"\n")
            link.shutdown(socket.SHUT_WR)
            link.settimeout(SECONDS_TO_CLOSE)
            with suppress(TimeoutError):  # the server closes once it has read, which keeps the order
                link.recv(1)


def _message(line: str) -> bytes:
    incident = json.loads(line)
    if len(line) > LONGEST_LINE:  # shorter, and still JSON of the schema
        line = json.dumps(incident | {"findings": [incident["findings"][0] | {"evidence": {}, "domains": []}]})
    priority = 8 * DAEMON + LEVELS["info" if incident["news"] == "withdrawn" else incident["severity"]]
    header = f"<{priority}>1 {rfc3339(datetime.now(UTC))} {socket.gethostname() or '-'} oddwire {os.getpid()}"
    return f"{header} {incident['news']} - {line}".encode("ascii", "replace")
