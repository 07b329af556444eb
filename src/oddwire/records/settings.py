"""How packets are assembled into flows, and how logs are read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from oddwire.errors import OddwireError

FEWEST_FLOWS = 16
MOST_FLOWS = 100_000_000
LONGEST_TIMEOUT = 366 * 86400


@dataclass(frozen=True)
class FlowSettings:
    """Timeouts are in seconds of the traffic's own time."""

    max_flows: int = 500_000
    """Flows open at once. Past it, flows are ended early and counted as evicted."""

    tcp_timeout: float = 1800
    """Silence that ends an open TCP or SCTP connection. Push services send a heartbeat within 28 minutes."""

    idle_timeout: float = 60
    """Silence that ends a flow of any other protocol, as in Zeek."""

    active_timeout: float = 60
    """How often a flow that goes on gives an interim record, where those are wanted."""

    payload_bytes: int = 256
    """How much of each direction the table of payloads keeps."""

    def __post_init__(self) -> None:
        if not FEWEST_FLOWS <= self.max_flows <= MOST_FLOWS:
            raise OddwireError(f"the flow table must hold between {FEWEST_FLOWS} and {MOST_FLOWS:,} flows")
        for timeout in (self.tcp_timeout, self.idle_timeout, self.active_timeout):
            if not 1 <= timeout <= LONGEST_TIMEOUT:
                raise OddwireError(f"a timeout must be between one second and one year, not {timeout}")


@dataclass(frozen=True)
class LogSettings:
    """What a log may leave unsaid."""

    timezone: str = "UTC"
    """The zone of times that name none."""

    year: int | None = None
    """The year of times that name none. By default, the latest that is not after the file's last change."""

    day_first: bool | None = None
    """Whether 01/02/2024 is in February. By default the log must show it, with a day above 12."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """For a table of flows with unusual names: from Oddwire's column to the file's."""

    def __post_init__(self) -> None:
        try:
            if self.timezone != "UTC":
                ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise OddwireError(f"{self.timezone!r} is not a time zone; write one like Europe/Prague") from None
        if self.year is not None and not 1970 <= self.year <= 9999:
            raise OddwireError(f"the year must be between 1970 and 9999, not {self.year}")


BATCH_SECONDS, BATCH_RECORDS = 1.0, 5_000_000  # a sensor scores at whichever comes first
