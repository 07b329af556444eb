"""The sensor's last report on itself. It is a file, so that reading it never waits for the database."""

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from oddwire.outputs.files import whole_file
from oddwire.records.sensor import Health

if TYPE_CHECKING:  # the health check starts without Polars
    from oddwire.site.folder import Site

FILE = "health.json"
REPORT_EVERY = 2  # seconds, also while the sensor is busy


def report_health(site: "Site", health: Health) -> None:
    with whole_file(site.folder / FILE) as file:
        file.write(msgspec.json.encode(health))


def last_health(site: "Site") -> Health | None:
    return health_in(site.folder)


def health_in(folder: Path) -> Health | None:
    """None if no sensor has run here."""
    try:
        return msgspec.json.decode((folder / FILE).read_bytes(), type=Health)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
