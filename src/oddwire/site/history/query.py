"""What to look for in the history."""

from dataclasses import dataclass
from datetime import UTC, datetime
from ipaddress import ip_address

import polars as pl

from oddwire.errors import OddwireError
from oddwire.records.activity import HAS_PORTS
from oddwire.records.networks import Networks
from oddwire.site.history.parts import Part, seconds

HIGHEST_PORT = 0xFFFF


@dataclass(frozen=True)
class Query:
    """Flows that meet all that is given."""

    host: str | None = None
    """An address or a network, at either end."""
    peer: str | None = None
    """The same, at the other end."""
    name: str | None = None
    """That the server was looked up by."""
    port: int | None = None
    """The server's."""
    since: datetime | None = None
    until: datetime | None = None

    def __post_init__(self) -> None:
        if self.port is not None and not 0 <= self.port <= HIGHEST_PORT:
            raise OddwireError(f"a port is between 0 and {HIGHEST_PORT}, not {self.port}")
        if self.since and self.until and self.since > self.until:
            raise OddwireError("the period ends before it starts")
        Networks.parse(filter(None, (self.host, self.peer)))

    @property
    def condition(self) -> pl.Expr:
        terms = [pl.lit(True)]
        if self.host or self.peer:
            ways = (("src_ip", "dst_ip"), ("dst_ip", "src_ip"))
            terms.append(pl.any_horizontal(_is_at(self.host, own) & _is_at(self.peer, other) for own, other in ways))
        if self.name:
            terms.append(pl.col("dst_name") == as_name(self.name))
        if self.port is not None:
            terms += [pl.col("dst_port") == self.port, HAS_PORTS]
        if self.since:
            terms.append(pl.col("end") >= self.since)
        if self.until:
            terms.append(pl.col("start") < self.until)
        return pl.all_horizontal(terms)

    def touches(self, part: Part) -> bool:
        too_early = self.since and part.latest < seconds(self.since)
        return not (too_early or (self.until and part.earliest > seconds(self.until)))


def as_address(text: str | None) -> str | None:
    """As the tables write it. None if it is no single address."""
    try:
        return str(ip_address((text or "").strip()))
    except ValueError:
        return None


def as_time(given: datetime | str | None) -> datetime | None:
    """One with no zone is UTC."""
    if given is None:
        return None
    try:
        time = datetime.fromisoformat(str(given).strip().upper())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise OddwireError(f"{given!r} is no time; write one like 2030-12-31 or 2030-12-31T08:00+01:00") from None


def as_name(text: str) -> str:
    return text.strip().lower().removesuffix(".")


def _is_at(hosts: str | None, column: str) -> pl.Expr:
    if not hosts:
        return pl.lit(True)
    return pl.col(column) == address if (address := as_address(hosts)) else Networks.parse([hosts]).hold(column)
