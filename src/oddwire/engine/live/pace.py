"""Says when to score. A round looks at everything that is remembered, so on a busy network rounds come less often."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from oddwire.errors import OddwireError

# Between two rounds, reading gets so many times as long as the last one took.
READING_SHARE, READING_SHARE_WHEN_BEHIND = 1.5, 10


@dataclass
class Pace:
    seconds: float
    records: int
    waiting: int = field(default=0, init=False)
    last_cost: float = field(default=0.0, init=False)
    last_round: float = field(default_factory=time.monotonic, init=False)
    """When it ended."""

    def __post_init__(self) -> None:
        if not (self.seconds > 0 and self.records > 0):
            raise OddwireError("a batch's seconds and records must be above 0")

    def is_due(self, behind: bool) -> bool:
        share = READING_SHARE_WHEN_BEHIND if behind else READING_SHARE
        pause = max(self.seconds - self.last_cost, share * self.last_cost)
        return self.waiting >= self.records or time.monotonic() - self.last_round >= pause

    @contextmanager
    def round(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self.waiting, self.last_round = 0, time.monotonic()
        self.last_cost = self.last_round - began
