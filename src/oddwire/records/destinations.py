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
    syslog: str | None = None
    webhook: str | None = None
    command: tuple[str, ...] | None = None
    headers: dict[str, str] = msgspec.field(default_factory=dict)
    least_severity: Severity = Severity.MEDIUM
    timeout_seconds: float = 10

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
    dry_run: bool = False
    minutes: float = 60
    least_severity: Severity = Severity.MEDIUM
    home_hosts: bool = False
    never: tuple[str, ...] = ()
    most: int = 1000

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
