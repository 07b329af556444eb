"""The health check. It loads no table library and opens no database, since a monitor calls it often."""

import os
from pathlib import Path

from oddwire.errors import OddwireError
from oddwire.records.checkup import Checkup, checkup
from oddwire.site.health import health_in

__all__ = ["health"]


def health(site: str | os.PathLike[str]) -> Checkup:
    """Judge the site's sensor by its last report."""
    try:
        return checkup(health_in(Path(site)))
    except OSError as error:
        raise OddwireError(f"cannot read the sensor's report in {site}: {error.strerror}") from None
