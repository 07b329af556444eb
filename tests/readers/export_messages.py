"""Builds NetFlow and IPFIX messages, and runs the real exporters, for the tests of flow exports."""

import shutil
import socket
import struct
import subprocess
import warnings
from contextlib import suppress
from ipaddress import ip_address

import pytest

import oddwire
from oddwire.synthetic.traffic import START

UPTIME = 1_000_000
CLIENT, SERVER = "10.0.0.1", "10.0.0.2"
ENDS = [(8, 4), (12, 4), (7, 2), (11, 2), (4, 1)]
BASIC = [*ENDS, (2, 4), (1, 4)]
VARIABLE = 0xFFFF


def a_set(set_id, body):
    return struct.pack("!HH", set_id, 4 + len(body)) + body


def specifiers(fields):
    """A field is (number, size) or (number, size, enterprise)."""
    return b"".join(
        struct.pack("!HHI", number | 0x8000, size, *enterprise) if enterprise else struct.pack("!HH", number, size)
        for number, size, *enterprise in fields
    )


def template(fields, template_id=256, version=10):
    return a_set(2 if version == 10 else 0, struct.pack("!HH", template_id, len(fields)) + specifiers(fields))


def options_template(fields, template_id=300, version=10):
    """The first field is the scope."""
    sizes = (len(fields), 1) if version == 10 else (4, 4 * len(fields) - 4)
    return a_set(3 if version == 10 else 1, struct.pack("!HHH", template_id, *sizes) + specifiers(fields))


def _value(value, size):
    if size == VARIABLE:
        return (bytes([len(value)]) if len(value) < 255 else b"\xff" + len(value).to_bytes(2)) + value
    return ip_address(value).packed if isinstance(value, str) else value.to_bytes(size)


def data_set(fields, *records, template_id=256):
    values = (_value(value, field[1]) for record in records for value, field in zip(record, fields, strict=True))
    return a_set(template_id, b"".join(values))


def message(*sets, version=10, seconds=START, domain=0, uptime=UPTIME):
    body = b"".join(sets)
    if version == 9:
        return struct.pack("!HHIIII", 9, len(sets), uptime, seconds, 0, domain) + body
    return struct.pack("!HHIII", 10, 16 + len(body), seconds, 0, domain) + body


def v5(*records, sampling=0, uptime=UPTIME):
    """A record is the values of BASIC, then the flags, and the first and last uptime."""
    body = b"".join(
        _value(src, 4)
        + _value(dst, 4)
        + struct.pack("!8xIIIIHHxBB9x", packets, size, first, last, sport, dport, flags, proto)
        for src, dst, sport, dport, proto, packets, size, flags, first, last in records
    )
    return struct.pack("!HHIIIIHH", 5, len(records), uptime, START, 0, 0, 0, sampling) + body


def record(port=80, packets=3):
    return (CLIENT, SERVER, 50000, port, 6, packets, 100 * packets)


def read(paths, **options):
    """The flows and the inspection, without warnings."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", oddwire.OddwireWarning)
        labels = options.pop("labels", False)
        return oddwire.flows(paths, labels=labels, **options), oddwire.inspect(paths, **options)


def run(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, capture_output=True, check=True, timeout=60, stdin=subprocess.DEVNULL).stdout


def softflowd(capture, version, folder, *options):
    """The datagrams that softflowd sends to a collector on loopback."""
    datagrams = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as collector:
        collector.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        collector.bind(("127.0.0.1", 0))
        target = f"127.0.0.1:{collector.getsockname()[1]}"
        run(
            "softflowd",
            "-d",
            "-a",
            "-r",
            capture,
            "-v",
            str(version),
            "-n",
            target,
            "-c",
            "none",
            "-p",
            folder / "pid",
            *options,
        )
        collector.setblocking(False)
        with suppress(BlockingIOError):
            for _ in range(10_000):
                datagrams.append(collector.recv(0xFFFF))
    return datagrams
