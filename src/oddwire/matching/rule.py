"""A rule as its options describe it."""

from dataclasses import dataclass, field

from oddwire.matching.buffers import EITHER, PAYLOAD, Named
from oddwire.matching.kernels.layout import Buffer
from oddwire.matching.kernels.steps import UNBOUNDED, Op
from oddwire.matching.kernels.verdicts import Bit
from oddwire.matching.syntax import Header

NOT_ESTABLISHED, ESTABLISHED, ANY_STATE = 1, 2, 3


@dataclass(slots=True)
class Step:
    """`kernels.steps.STEP` explains the fields."""

    op: Op
    text: bytes = b""
    offset: int = 0
    reach: int = UNBOUNDED
    low: int = 0
    high: int = 0
    mask: int = -1
    item: int = 0
    size: int = 0
    base: int = 0
    negated: bool = False
    relative: bool = False
    nocase: bool = False
    at_end: bool = False
    little: bool = False
    aligned: bool = False
    from_start: bool = False
    preferred: bool = False
    lowered: bool = False
    """Whether it looks at its buffer in lower case."""

    @property
    def is_anchored(self) -> bool:
        return self.op == Op.CONTENT and not self.relative and (self.offset > 0 or self.reach != UNBOUNDED)


@dataclass(slots=True)
class Rule:
    header: Header
    sid: int | None = None
    gid: int = 1
    rev: int = 0
    message: str | None = None
    category: str | None = None
    priority: int | None = None
    technique: str | None = None
    services: list[str] = field(default_factory=list)
    """As Snort's metadata names them."""
    directions: frozenset[bool] = EITHER
    states: int = ANY_STATE
    has_flow: bool = False
    only_packets: bool = False
    only_stream: bool = False
    silent: bool = False
    protocols: frozenset[int] = frozenset(range(256))
    tests: list[Step] = field(default_factory=list)
    """Of the packet's header."""
    buffers: dict[Named, list[Step]] = field(default_factory=dict)
    dotted: set[Buffer] = field(default_factory=set)
    bits: list[tuple[Bit, str, bool]] = field(default_factory=list)
    limit: int = 0
    track: int = 0
    count: int = 0
    period: int = 0

    sticky: Named = PAYLOAD
    """While options are read: the buffer that they look at."""
    lowered: bool = False
    """Whether `to_lowercase` followed that buffer's name."""
    latest: Named = PAYLOAD
    """Where the last content or pattern went, which a modifier may have changed."""

    def add(self, step: Step, named: Named | None = None) -> None:
        named = named or (self.latest if step.relative and self.sticky == PAYLOAD else self.sticky)
        self.buffers.setdefault(named, []).append(step)
        self.latest, step.lowered = named, self.lowered and named == self.sticky

    def last_content(self) -> Step:
        for step in reversed(self.buffers.get(self.latest, [])):
            if step.op == Op.CONTENT:
                return step
        raise ValueError("no content to modify")

    @property
    def steps(self) -> list[Step]:
        """All but the choices of buffers."""
        return [step for steps in (self.tests, *self.buffers.values()) for step in steps]
