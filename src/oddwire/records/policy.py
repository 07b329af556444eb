"""What a site's owner has decided: groups, budgets and verdicts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import msgspec

from oddwire.errors import OddwireError
from oddwire.records.allowances import Allowance
from oddwire.records.incidents import Finding, Ruling
from oddwire.records.networks import Networks

DEFAULT_BUDGET = 1.0


def require_budget(false_alarms_per_day: float) -> None:
    if not 0 < false_alarms_per_day < float("inf"):
        raise OddwireError(f"a budget is a number of false alarms a day above 0, and {false_alarms_per_day:g} is not")


def detector_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({name.strip().lower().replace("-", "_") for name in names}))


class Group(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    networks: tuple[str, ...]
    """A list of addresses and networks. A host is in the first group that holds it."""
    false_alarms_per_day: float | None = None
    """Its own part of the site's budget. Groups without one share the rest, by their size."""

    def __post_init__(self) -> None:
        Networks.parse(self.networks)
        if self.false_alarms_per_day is not None:
            require_budget(self.false_alarms_per_day)


@dataclass(frozen=True)
class Verdict(Ruling):
    findings: tuple[Finding, ...]
    """As they were then."""


@dataclass(frozen=True, kw_only=True)
class Policy:
    budget: float = DEFAULT_BUDGET
    """False alarms a day, for the whole site."""
    groups: Mapping[str, Group] = field(default_factory=dict)
    timezone: str = "UTC"
    allow: tuple[Allowance, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    courses: tuple[str, ...] = ()
    """The opt-in detectors that score every learnt hour, and so are part of the fit."""
    seed: int = 0
    """A secret, so that an attacker cannot rehearse against a copy."""
