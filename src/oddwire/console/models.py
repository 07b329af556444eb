"""What the JSON API takes and gives. Times are in UTC."""

from datetime import date, datetime
from ipaddress import ip_address
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from oddwire.errors import printable
from oddwire.records.learning import Status
from oddwire.records.sensor import Health
from oddwire.records.severity import Severity

MOST_ROWS = 200


def _as_stored(text: str) -> str:
    address = ip_address(text.strip())
    return str(getattr(address, "ipv4_mapped", None) or address)


Address = Annotated[str, AfterValidator(_as_stored)]
Text = Annotated[str, AfterValidator(printable)]  # may come from the traffic, which could hide or reorder text
State = Literal["open", "benign", "attack", "allowed"]


class Model(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, from_attributes=True)


class Problem(Model):
    detail: Text


class Version(Model):
    version: str
    """Changes with every incident, verdict and setting."""


class Line(Model):
    label: Text
    text: Text


class Ruling(Model):
    incident: str
    """The one that it was given on, which this one may only follow."""
    attack: bool
    who: Text
    when: datetime


class Heading(Model):
    """An incident in brief. `source`, `target`, `port` and `proto` are null when there are many."""

    id: str
    kind: str
    severity: Severity
    state: State | Literal["withdrawn"]
    summary: Text
    parties: Text
    source: Text | None
    target: Text | None
    port: int | None
    proto: int | None
    source_count: int
    target_count: int
    flow_count: int
    first_seen: datetime
    last_seen: datetime
    p_value: float | None
    verdict: Ruling | None


class Wanted(Model):
    severity: list[Severity] = []
    kind: list[str] = []
    state: list[State] = ["open", "benign", "attack"]
    host: Address | None = None
    """At either end."""
    text: str = Field("", max_length=200)
    """Words that must all occur, in its id, port, kinds, summaries or addresses."""
    since: datetime | None = None
    until: datetime | None = None
    order: Literal["urgent", "latest"] = "urgent"
    offset: int = Field(0, ge=0)
    limit: int = Field(50, ge=0, le=MOST_ROWS)


class Queue(Version):
    total: int
    """How many pass the filters."""
    incidents: list[Heading]
    counts: dict[str, dict[str, int]]
    """By `severity`, `kind` and `state`, each under all filters but its own."""


class Comparison(Model):
    name: Text
    observed: float
    usual: float


class Finding(Model):
    kind: str
    severity: Severity
    summary: Text
    usual: Text | None
    could_be: Text
    evidence: list[Line]
    comparisons: list[Comparison]
    """Observed against usual, where a baseline has measured both."""


class Story(Heading):
    technique: str | None
    how_odd: str | None
    findings: list[Finding]
    """The most telling ones, the lead first."""
    finding_count: int
    next_step: Text


class Step(Model):
    number: int
    """From 1, in time order."""
    id: str
    kind: str
    severity: Severity
    summary: Text
    first_seen: datetime
    last_seen: datetime
    reasons: list[Text]
    """What links it to earlier steps."""


class Campaign(Model):
    id: str
    """That of its first incident."""
    severity: Severity
    summary: Text
    first_seen: datetime
    last_seen: datetime
    steps: list[Step]
    """A stretch of them, if there are many."""
    step_count: int


class Campaigns(Model):
    campaigns: list[Campaign]
    total: int


class Picture(Model):
    kind: str
    title: Text
    url: str
    """An SVG image, as a data URL."""


class Flow(Model):
    start: datetime
    end: datetime | None
    src_ip: Text | None
    src_port: int | None
    dst_ip: Text | None
    dst_port: int | None
    proto: int | None
    service: Text | None
    state: Text | None
    src_bytes: int | None
    dst_bytes: int | None


class Flows(Model):
    flows: list[Flow]
    """Empty where the flow history does not reach."""
    more: bool


class Period(Model):
    start: datetime
    flows: int
    sent: int
    received: int


class Peer(Model):
    """The bytes are those that the host sent to it, and received from it."""

    address: Text
    flows: int
    sent: int
    received: int
    first_seen: datetime
    last_seen: datetime


class Host(Model):
    address: str
    at_home: bool
    timeline: list[Period]
    """By the hour. Those with no flow are left out."""
    peers: list[Peer]
    """The busiest. On a peer's own page, they are who else talked to it."""
    peer_count: int
    incidents: list[Heading]
    incident_count: int


class Proposal(Model):
    incident: Heading
    reason: Text


class Sensor(Model):
    health: Health | None
    """Null if no sensor has run on the site."""
    running: bool
    problems: list[Text]
    """Empty when it is healthy."""


class Promise(Model):
    status: Status
    lines: list[Line]
    """The baseline, the budget and the observed alerts, in words."""
    drift: list[Line]
    sensor: Sensor
    blind_spots: list[Text]


class NewVerdict(Model):
    verdict: Literal["benign", "attack"]


class NewAllowance(Model):
    reason: Text = Field(max_length=500)
    expires: str = "90d"
    """A date, a span such as 30d, or never."""
    dry_run: bool = False
    """Only say which entries it would add."""


class Entry(Model):
    """Of the allow-list."""

    kind: str | None = None
    host: str | None = None
    network: str | None = None
    source: str | None = None
    target: str | None = None
    domain: str | None = None
    sid: int | None = None
    port: int | None = None
    reason: str
    expires: date | None = None


class Entries(Model):
    entries: list[Entry]


class Allowed(Entries):
    """The entries that are new."""

    texts: list[Text]
    hidden: int
    """How many incidents left the queue."""
