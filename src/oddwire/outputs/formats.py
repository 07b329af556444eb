"""The formats in which programs read a scan. Each module has `render(scan)`, and is imported only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING

from oddwire.errors import OddwireError

if TYPE_CHECKING:
    from oddwire.records.incidents import Scan

MODULES = {
    "json": "json_lines",
    "eve": "eve",
    "ecs": "ecs",
    "csv": "spreadsheet",
    "stix": "stix",
    "nftables": "nftables",
}


def export(scan: "Scan", format: str) -> str:
    """Give the text that `--format` prints: json, eve, ecs, csv, stix or nftables."""
    if format.lower() not in MODULES:
        raise OddwireError(f"there is no format {format!r}; choose from {', '.join(MODULES)}")
    return str(import_module(f"oddwire.outputs.{MODULES[format.lower()]}").render(scan))
