"""A finding is what one detector saw. An incident is the findings that tell one story."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, overload

import polars as pl

from oddwire.records.campaigns import Campaign, Membership, Tie
from oddwire.records.changes import Change
from oddwire.records.inspection import Inspection
from oddwire.records.learning import Promise
from oddwire.records.severity import Severity

WINDOW = timedelta(hours=1)
QUIET_GAP = timedelta(hours=6)  # an episode ends when this long passes between its windows

HIT_KINDS = ("signature", "indicator")
KINDS = (
    *("worm", "decoy", "flood", "arp_spoofing", "password_guessing", "dns_tunnel", "generated_domains", "web_attack"),
    "timing_channel",
    "coordinated_hosts",
    *("port_scan", "host_sweep", "remote_control", "exfiltration", "beacon", "protocol_violation", "anomaly"),
    *("odd_rhythm", "odd_path"),
    *HIT_KINDS,
    "peer_warning",
)
"""Of two findings that are equally severe, the kind that comes first tells more."""

ACTIVITY_KEYS = ("source", "target", "proto", "port", "window")
"""Activity is a frame of these, with `flows`, `first_seen` and `last_seen`."""


@dataclass(frozen=True, kw_only=True)
class Extent:
    """Who, where and when. `source`, `target`, `port` and `proto` are None when there are many."""

    source: str | None
    target: str | None
    port: int | None
    proto: int | None
    source_count: int
    target_count: int
    first_seen: datetime
    last_seen: datetime
    flow_count: int


@dataclass(frozen=True)
class Picture:
    """The few points that show a finding better than its activity does, such as a beacon's intervals."""

    x_label: str
    y_label: str
    x: Sequence[float] | Sequence[datetime] | Sequence[str]
    y: Sequence[float]
    bars: bool = False


@dataclass(frozen=True, kw_only=True)
class Finding(Extent):
    kind: str
    severity: Severity
    summary: str
    could_be: str
    """The likeliest innocent cause."""
    usual: str | None = None
    """What the rest of the network does."""
    technique: str | None = None
    """Its id in MITRE ATT&CK."""
    domains: tuple[str, ...] = ()
    """The registered domains or host names that it is about."""
    strength: float = 1.0
    """How many times its evidence exceeds what its detector needs: the scale that all detectors share."""
    unmistakable: bool = False
    """Whether it alerts even where a baseline has seen the like."""
    p_value: float | None = None
    """The share of the site's normal host-hours that score as high. It is not the probability of an attack."""
    extrapolated: bool = False
    """Whether the p-value lies beyond what the learnt hours resolve."""
    precedent: str | None = None
    """The verdict, "benign" or "attack", that it follows."""
    evidence: Mapping[str, Any]
    picture: Picture | None = field(default=None, repr=False)
    forgeable: bool = False
    """Whether its sources never proved their addresses, as in a SYN flood. They must not be blocked."""
    spared: tuple[str, ...] = ()
    """The addresses and names whose part in it the allow-list covers. Nor must they."""
    marks: tuple[Tie, ...] = ()
    """Its fingerprints and its payloads' hashes, if they are rare on the network."""
    hubs: tuple[str, ...] = ()
    """Its addresses that stand for many, such as a resolver or a popular server. They tie it to nothing."""
    family: str
    anchor: str
    """The entity that the story is about. Findings of one anchor and family join while they are close in time."""
    activity: pl.DataFrame = field(repr=False, compare=False)
    """The traffic behind it, so that an incident counts a flow once however many findings share it."""


@dataclass(frozen=True)
class Ruling:
    """What an analyst said of an incident."""

    incident: str
    attack: bool
    who: str
    when: datetime

    @property
    def word(self) -> str:
        return "attack" if self.attack else "benign"

    def __str__(self) -> str:
        return f"{self.incident} is {'an ' * self.attack}{self.word}, said {self.who} on {self.when:%Y-%m-%d %H:%M} UTC"


@dataclass(frozen=True, kw_only=True)
class Incident(Extent):
    id: str
    kind: str
    severity: Severity
    summary: str
    p_value: float | None
    """None without a baseline."""
    technique: str | None
    findings: tuple[Finding, ...]
    verdict: Ruling | None = None
    """Its own, or the one that it follows."""
    campaign: Membership | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Scan(Sequence[Incident]):
    """A sequence of incidents, most urgent first, with an account of what was read."""

    incidents: tuple[Incident, ...]
    inspection: Inspection
    allowed: tuple[Incident, ...] = ()
    """Those that the site's allow-list hides."""
    inputs: tuple[str, ...] = field(default=(), compare=False)
    """As they were named."""
    options: tuple[str, ...] = field(default=(), compare=False)
    """Those that would find the same incidents again, as a command line has them."""
    promise: Promise | None = None
    """None without a baseline."""
    changes: tuple[Change, ...] = ()
    """Those of the whole site that this traffic brought to light. They are not alerts."""
    from_site: bool = False
    """Whether these are a site's kept incidents, and no traffic was read."""
    campaigns: tuple[Campaign, ...] = ()
    """Those that its incidents are part of, the worst first. With a site, their steps include its stored incidents."""

    @property
    def alerts(self) -> tuple[Incident, ...]:
        return tuple(incident for incident in self.incidents if incident.severity.is_alert)

    @overload
    def __getitem__(self, index: int) -> Incident: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Incident]: ...
    def __getitem__(self, index: int | slice) -> Incident | Sequence[Incident]:
        return self.incidents[index]

    def __iter__(self) -> Iterator[Incident]:
        return iter(self.incidents)

    def __len__(self) -> int:
        return len(self.incidents)
