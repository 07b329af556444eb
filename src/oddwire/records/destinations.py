"""Where a sensor's news goes, and what it may block. No message here quotes a webhook, which is often a secret."""

import re
from urllib.parse import urlsplit

import msgspec

from oddwire.errors import OddwireError
from oddwire.records.networks import Networks
from oddwire.records.severity import Severity

WAYS = ("file", "syslog", "webhook", "command")
HEADER_NAME, HEADER_VALUE = re.compile(r"[\w-]+", re.ASCII), re.compile(r"[ -~]*")
LONGEST_TIMEOUT = 3600  # seconds
LONGEST_BLOCK = 7 * 24 * 60  # minutes


class Destination(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    file: str | None = None
    """A relative path starts at the site. Its folder must exist."""
    syslog: str | None = None
    """A datagram socket such as `/dev/log`, or `udp://HOST[:PORT]` or `tcp://HOST[:PORT]`."""
    webhook: str | None = None
    """An HTTP or HTTPS address."""
    command: tuple[str, ...] | None = None
    """A list of a program and its arguments. A relative path starts at the site."""
    headers: dict[str, str] = msgspec.field(default_factory=dict)
    """A table of texts, for a webhook."""
    least_severity: Severity = Severity.MEDIUM
    """An incident is first told when it reaches this. From then on it is followed, through a downgrade too."""
    timeout_seconds: float = 10
    """For a connection, an answer or a command."""

    def __post_init__(self) -> None:
        if sum(bool(getattr(self, way)) for way in WAYS) != 1:
            raise OddwireError(f"a destination has exactly one of {', '.join(WAYS)}")
        if any("\0" in text for text in (self.file or "", self.syslog or "", *(self.command or ()))):
            raise OddwireError("a destination cannot hold a NUL character")
        if self.webhook and not _is_url(self.webhook, "http", "https"):
            raise OddwireError("a webhook is written like https://example.org/path")
        if self.syslog and not (self.syslog.startswith("/") or _is_url(self.syslog, "udp", "tcp")):
            raise OddwireError("syslog is written like /dev/log, udp://192.0.2.1:514 or tcp://192.0.2.1:514")
        if self.headers and not self.webhook:
            raise OddwireError("only a webhook has headers")
        if not all(HEADER_NAME.fullmatch(name) and HEADER_VALUE.fullmatch(text) for name, text in self.headers.items()):
            raise OddwireError("a webhook's header is a name and one line of ASCII")
        if not 0 < self.timeout_seconds <= LONGEST_TIMEOUT:
            raise OddwireError(f"timeout_seconds is above 0 and at most {LONGEST_TIMEOUT}")


class Blocking(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = False
    """Whether to block."""
    dry_run: bool = False
    """Say on standard error what would be blocked, and leave the firewall alone, whatever `enabled` says."""
    minutes: float = 60
    """From the address's last part in the incident, so old logs block nobody. An hour keeps a mistake cheap."""
    least_severity: Severity = Severity.MEDIUM
    """Or `high`."""
    home_hosts: bool = False
    """Also block home hosts that attack others."""
    never: tuple[str, ...] = ()
    """A list of addresses and networks to spare: routers, proxies, load balancers, and where you log in from."""
    most: int = 1000
    """Addresses at once. Beyond it earlier blocks stay, and the health check fails."""

    def __post_init__(self) -> None:
        Networks.parse(self.never)
        if not 0 < self.minutes <= LONGEST_BLOCK:
            raise OddwireError(f"a block lasts more than 0 minutes and at most {LONGEST_BLOCK:,}, which is a week")
        if not self.least_severity.is_alert:
            raise OddwireError("only an alert can block, so its least_severity is medium or high")
        if self.most < 1:
            raise OddwireError("the most addresses to block is at least 1")

    @property
    def wanted(self) -> bool:
        return self.enabled or self.dry_run


def _is_url(text: str, *schemes: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in schemes and bool((url.hostname or "").encode("idna")) and url.port != 0
    except ValueError:
        return False
