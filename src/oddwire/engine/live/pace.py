"""Says when to score. A round looks at everything that is remembered, so on a busy network rounds come less often."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from oddwire.errors import OddwireError

# Between two rounds, reading gets so many times as long as the last one took.
READING_SHARE, READING_SHARE_WHEN_BEHIND = 1.5, 10
BATCHES_WHEN_BEHIND = 15  # catching up comes first, since packets may be dropped meanwhile
BRIEF_LULL = 0.5  # seconds


@dataclass
class Pace:
    seconds: float
    records: int
    waiting: int = field(default=0, init=False)
    last_cost: float = field(default=0.0, init=False)
    last_round: float = field(default_factory=time.monotonic, init=False)
    """When it ended."""
    _behind_until: float = field(default=0.0, init=False)

    def __post_init__(self) -> None:
        if not (self.seconds > 0 and self.records > 0):
            raise OddwireError("a batch's seconds and records must be above 0")

    def is_due(self, behind: bool) -> bool:
        now = time.monotonic()
        self._behind_until = now + BRIEF_LULL if behind else self._behind_until
        if now < self._behind_until:
            pause = max(self.seconds * BATCHES_WHEN_BEHIND, READING_SHARE_WHEN_BEHIND * self.last_cost)
        else:
            pause = max(self.seconds - self.last_cost, READING_SHARE * self.last_cost)
        return self.waiting >= self.records or now - self.last_round >= pause

    @contextmanager
    def round(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self.waiting, self.last_round = 0, time.monotonic()
        self.last_cost = self.last_round - began
