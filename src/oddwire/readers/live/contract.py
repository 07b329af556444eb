"""What every live source is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from threading import Event
from typing import Any, Protocol, TypeAlias

from oddwire.records.inspection import Inspection
from oddwire.records.tables import Batch

TICK = 0.25  # seconds: a source delivers at least so often, if only the time

Position: TypeAlias = Mapping[str, Any]
"""Plain values, and the rows of tables that are held back. It holds no payload."""


@dataclass(frozen=True)
class Delivery:
    batch: Batch
    """Conformed as a `Reader` would."""
    now: datetime | None
    """The data's own time, up to which nearly all has been delivered. One wild timestamp must not move it."""
    position: Position | None
    """Where to resume so as to get exactly what follows. Empty if nothing can be read again; None between two such."""
    behind: bool = False
    """Whether more input is waiting already."""
    tentative: Batch | None = None
    """What is still open, as it would be given if the input ended now. It counts only until the next such."""


class Source(Protocol):
    name: str

    def deliveries(self, resume: Position, stop: Event) -> Iterator[Delivery]:
        """End with the input, or soon after `stop`. What could not be read again is delivered first."""

    def inspection(self) -> Inspection:
        """Account for this run so far. Called from another thread."""

    def lost(self) -> Mapping[str, int]:
        """Count what never reached Oddwire in this run, by cause, as in "packets dropped by the kernel"."""
