"""A campaign is a thread through incidents. It leaves each of them as it is."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple

from oddwire.records.severity import Severity


class Role(StrEnum):
    ACTOR = "actor"
    UNPROVEN = "unproven"  # an actor whose address could be forged
    SERVER = "server"  # what an actor calls out to
    BREACHED = "breached"
    ATTACKED = "attacked"  # in a way that may have worked
    FINGERPRINT = "fingerprint"
    PAYLOAD = "payload"


class Tie(NamedTuple):
    """Something in a finding that another may have too: an address, a domain, a JA4 or a payload's hash."""

    role: Role
    value: str


@dataclass(frozen=True)
class Link:
    earlier: str
    """The id of the incident that it leads back to."""
    by: Literal["actor", "victim", "fingerprint", "payload"]
    shared: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Step:
    """An incident in brief, with what ties it to the earlier ones."""

    id: str
    kind: str
    severity: Severity
    summary: str
    first_seen: datetime
    last_seen: datetime
    links: tuple[Link, ...]


@dataclass(frozen=True, kw_only=True)
class Campaign:
    id: str
    """That of its first incident."""
    severity: Severity
    """That of its worst."""
    summary: str
    first_seen: datetime
    last_seen: datetime
    steps: tuple[Step, ...]
    """In time order."""


@dataclass(frozen=True)
class Membership:
    """An incident's place in its campaign."""

    id: str
    summary: str
    step: int
    """From 1."""
    step_count: int
    links: tuple[Link, ...]
