"""The logs and tables among the watched files, read side by side in the order of their rows' times."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from oddwire.errors import OddwireError
from oddwire.readers.contract import Reading
from oddwire.readers.live.catalogue import Entry
from oddwire.readers.live.contract import Delivery, Position
from oddwire.readers.live.slices import Slices, time_of
from oddwire.readers.live.tail import Tail
from oddwire.records.tables import EPOCH, Batch

MOST_ABSENT = 1000  # files that are remembered though they are gone, in case they come back


class GrowingLogs:
    def __init__(self, reading: Reading, resume: Position, follow: bool) -> None:
        self._reading, self._follow, self.slices = reading, follow, Slices(reading, resume)
        self._tails = {key: Tail(*place) for key, place in resume.get("files", {}).items()}
        self._pending: dict[Tail, Entry] = {}
        self._latest: datetime | None = None
        self._has_flows = False
        self.lost: Counter[str] = Counter()

    @property
    def behind(self) -> bool:
        return bool(self._pending)

    @property
    def now(self) -> datetime | None:
        return min((tail.time for tail in self._pending if tail.time), default=self._latest)

    def position(self) -> Position:
        files = {key: (tail.offset, tail.header, tail.size) for key, tail in self._tails.items()}
        return {"files": files, **self.slices.position()}

    def notice(self, entries: Sequence[Entry]) -> None:
        copies = defaultdict(list)
        for entry in entries:
            copies[entry.key].append(entry)
        for key in [key for key in self._tails if key not in copies][:-MOST_ABSENT]:
            del self._tails[key]
        for key, own in copies.items():
            self._tails[key] = tail = self._tails.pop(key, None) or Tail()
            tail.choose(own if own[0].beginning or not tail.offset else [])
            if tail.entry and tail.time is None and own[0].beginning:
                tail.time = self.slices.time_of(own[0].kind, replace(own[0].source, content=own[0].beginning))
        self._pending = {tail: tail.entry for tail in self._tails.values() if tail.entry}

    def step(self) -> Iterator[Delivery]:
        """Read a slice of the log that is furthest back."""
        tail = self._next()
        for batch in self._batches(tail, self._pending[tail]):
            tail.time, tail.has_flows = time_of(batch) or tail.time, tail.has_flows or "flows" in batch
            self._latest = max(filter(None, (self._latest, tail.time)), default=None)
            self._has_flows |= tail.has_flows
            yield Delivery(batch, None, None, behind=True)
        self._pending = {tail: entry for tail, entry in self._pending.items() if tail.entry}

    @property
    def is_level(self) -> bool:
        """Flows that are ahead of their DNS log would seem to have had no look-up."""
        return not (self._pending and self._has_flows) or self._next().has_flows

    def _next(self) -> Tail:
        return min(self._pending, key=lambda tail: (tail.time or EPOCH, tail.has_flows))

    def _batches(self, tail: Tail, entry: Entry) -> Iterator[Batch]:
        if not entry.beginning:
            # Files of exports need each other's templates.
            group = {one: its for one, its in self._pending.items() if its.kind is entry.kind and not its.beginning}
            yield from self.slices.read(entry.kind, [its.source for its in group.values()])
            for one, its in group.items():
                one.offset = its.source.status.st_size
                one.leave(its)
            return
        where = f"{entry.source.name}, after byte {tail.offset:,}"
        try:
            if source := tail.slice(entry, self._follow):
                yield from self.slices.read(entry.kind, [source], where)
        except OddwireError as error:
            self._reading.ledger.warnings = [*self._reading.ledger.warnings, str(error)]
            self.lost["logs that could not be read to their end"] += 1
