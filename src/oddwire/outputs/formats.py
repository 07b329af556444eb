"""The formats in which programs read a scan. Each module has `render(scan)`, and is imported only when it is used."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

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
    return renderer(format)(scan)


def renderer(format: str) -> Callable[[Any], str]:
    """Those of eve, ecs and csv take any incidents; the others need a whole scan."""
    if format.lower() not in MODULES:
        raise OddwireError(f"there is no format {format!r}; choose from {', '.join(MODULES)}")
    return import_module(f"oddwire.outputs.{MODULES[format.lower()]}").render  # type: ignore[no-any-return]
