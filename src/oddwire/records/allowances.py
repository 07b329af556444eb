"""An allowance: traffic that an analyst has declared harmless, with the reason and for how long."""

import re
from datetime import UTC, date, datetime
from typing import NamedTuple

import msgspec

from oddwire.errors import OddwireError, require_choice
from oddwire.records.incidents import KINDS, Incident
from oddwire.records.networks import Networks

ADDRESS_FIELDS = ("host", "network", "source", "target")
SCOPE = ("kind", *ADDRESS_FIELDS, "domain", "sid", "port")
DOMAIN = re.compile(r"[\w-]+(\.[\w-]+)+")
SHORTEST_PREFIX = 8


class Allowance(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every part of the scope that is given must match."""

    kind: str | None = None
    """Findings of that kind."""
    host: str | None = None
    """An address at either end."""
    network: str | None = None
    """A network at either end, no wider than /8."""
    source: str | None = None
    """The same at the source. Allowing a scanner as the source still reports scans of it."""
    target: str | None = None
    """The same at the target."""
    domain: str | None = None
    """It and its subdomains, where a finding is about names."""
    sid: int | None = None
    """Hits of that rule."""
    port: int | None = None
    """The target's port."""
    reason: str
    """For whoever reads the list next."""
    expires: date | None = None
    """Its last day, in UTC and by the clock, not by the traffic's time. Without one it holds for good."""

    def __post_init__(self) -> None:
        if self.kind is not None:
            require_choice(self.kind, "kind", sorted(KINDS))
        if self.port is not None and not 0 <= self.port <= 65535:
            raise OddwireError(f"{self.port} is not a port")
        if self.domain is not None and not DOMAIN.fullmatch(self.domain):
            raise OddwireError(f"{self.domain!r} is not a domain; write one like example.org")
        for name, networks in self.addresses.items():
            if not networks.members or min(network.prefixlen for network in networks.members) < SHORTEST_PREFIX:
                raise OddwireError(f"the {name} must be an address, or a network no wider than /{SHORTEST_PREFIX}")
        if not (self.addresses or self.domain or self.sid is not None or (self.kind and self.port is not None)):
            raise OddwireError("that would hide too much; name an address, a domain or a sid, or a kind and a port")
        if not self.reason.strip():
            raise OddwireError("give a reason, for whoever reads the allow-list next")

    def __str__(self) -> str:
        scope = ", ".join(f"{name} {value}" for name in SCOPE if (value := getattr(self, name)) is not None)
        return f"{scope}, {f'until {self.expires}' if self.expires else 'for good'}: {self.reason}"

    @property
    def addresses(self) -> dict[str, Networks]:
        return {name: Networks.parse([text]) for name in ADDRESS_FIELDS if (text := getattr(self, name)) is not None}

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires < today()


class Allowed(NamedTuple):
    entries: tuple[Allowance, ...]
    hides: tuple[Incident, ...]


def today() -> date:
    return datetime.now(UTC).date()
