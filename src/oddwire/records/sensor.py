"""What a live sensor tells: changes to incidents, and its own state."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the health check starts without Polars
    from oddwire.records.incidents import Incident


class News(StrEnum):
    NEW = "new"
    UPDATED = "updated"
    WITHDRAWN = "withdrawn"
    """Later traffic explained it."""


@dataclass(frozen=True)
class Update:
    news: News
    incident: "Incident"


@dataclass(frozen=True, kw_only=True)
class Health:
    """The counts are of this run."""

    source: str
    started: datetime
    reported: datetime
    stopped: bool = False
    data_time: datetime | None = None
    last_input: datetime | None = None
    """When a record last came, by the clock."""
    behind: bool = False
    round_seconds: float = 0
    """How long the last scoring took."""
    records: int = 0
    flows: int = 0
    late: int = 0
    """Rows that came after their day was closed."""
    lost: Mapping[str, int] = field(default_factory=dict)
    skipped: Mapping[str, int] = field(default_factory=dict)
    evicted: Mapping[str, int] = field(default_factory=dict)
    blind_spots: tuple[str, ...] = ()
    home_networks: tuple[str, ...] = ()
    learning: str = ""
    """How far the baseline is, in a sentence."""
    undelivered: Mapping[str, int] = field(default_factory=dict)
    """How many notices wait for each destination."""
    problems: tuple[str, ...] = ()
    """What is wrong at present, such as a full disk."""
