"""An account of what was read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """Always, `records` is `used` plus the sum of `skipped`."""

    records: int
    bytes: int
    used: int
    skipped: Mapping[str, int]
    flows: int
    first_seen: datetime | None
    last_seen: datetime | None
    home_networks: tuple[str, ...] = ()
    blind_spots: tuple[str, ...] = ()
    """What cannot be seen from this input."""
    files: int = 0
    skipped_files: Mapping[str, str] = field(default_factory=dict)
    """Files in a folder that could not be read, with the reasons."""
    evicted: Mapping[str, int] = field(default_factory=dict)
    """What each full table had to let go. While this is empty, no cap has touched the result."""
    warnings: tuple[str, ...] = ()
