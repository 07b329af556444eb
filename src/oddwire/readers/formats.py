"""Every input format, in the order that they are tried."""

from collections.abc import Iterator
from importlib import import_module

from oddwire.readers.contract import Format

# Each module has a tuple FORMATS, and is imported only once those before it have failed.
MODULES = ("captures", "logs.zeek", "logs.web", "logs.sshd")


def formats() -> Iterator[Format]:
    for module in MODULES:
        yield from import_module(f"oddwire.readers.{module}").FORMATS
