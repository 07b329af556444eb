"""Every input format, in the order that they are tried."""

from collections.abc import Iterator
from importlib import import_module

from oddwire.readers.contract import Format

# Each module has a tuple FORMATS, and is imported only once those before it have failed.
MODULES = (
    "netflow",  # which takes the captures that hold only exports
    "captures",
    "logs.zeek",
    "logs.suricata",
    "logs.cowrie",
    "logs.web",
    "logs.sshd",
    "logs.packet_lists",
    "logs.useless",
    "flowtables",  # which takes any table, if only to say what it lacks
)


def format_of(head: bytes) -> Format | None:
    return next((kind for kind in formats() if kind.recognises(head)), None)


def formats() -> Iterator[Format]:
    for module in MODULES:
        yield from import_module(f"oddwire.readers.{module}").FORMATS
