"""Oddwire: a network intrusion detector that answers with a few ranked, explained incidents."""

from importlib import import_module
from typing import TYPE_CHECKING

from oddwire.errors import OddwireError, OddwireWarning
from oddwire.records.settings import FlowSettings
from oddwire.records.severity import Severity

if TYPE_CHECKING:
    from oddwire.api import Finding, Incident, Inspection, Scan, demo, flows, inspect, payloads, scan, write_flows

__version__ = "0.1.0"
__all__ = [
    "Finding",
    "FlowSettings",
    "Incident",
    "Inspection",
    "OddwireError",
    "OddwireWarning",
    "Scan",
    "Severity",
    "demo",
    "flows",
    "inspect",
    "payloads",
    "scan",
    "write_flows",
]


def __getattr__(name: str) -> object:
    """Load Polars and Numba on first use, so that `oddwire --help` is quick."""
    if name not in __all__:
        raise AttributeError(f"module 'oddwire' has no attribute {name!r}")
    return getattr(import_module("oddwire.api"), name)


def __dir__() -> list[str]:
    return __all__
