"""The logs and tables among the watched files, read side by side in the order of their rows' times."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from oddwire.errors import OddwireError
from oddwire.readers.contract import Reading
from oddwire.readers.live.catalogue import Entry, has_grown_from
from oddwire.readers.live.contract import Delivery, Position
from oddwire.readers.live.slices import REFUSED_LINES, Slices, time_of
from oddwire.readers.live.tail import Tail
from oddwire.records.tables import EPOCH, Batch, joined

MOST_ABSENT = 1000  # files that are remembered though they are gone, in case they come back
GREW = "grew after it was read whole, and the rest is not read; move such a file in once it is complete"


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
        files = {key: tail.place() for key, tail in self._tails.items()}
        return {"files": files, **self.slices.position()}

    def notice(self, entries: Sequence[Entry]) -> None:
        copies = defaultdict(list)
        for entry in entries:
            copies[entry.key].append(entry)
        for key in [key for key in self._tails if key not in copies][:-MOST_ABSENT]:
            del self._tails[key]
        by_name = {tail.name: key for key, tail in self._tails.items()}
        for key, own in copies.items():
            self._tails[key] = tail = self._tails.pop(key, None) or self._after(by_name.get(own[0].source.name), own[0])
            tail.choose(own if own[0].beginning or not tail.offset else [])
            if tail.entry and tail.time is None and tail.entry.beginning:
                tail.time = self.slices.start_of(tail.entry.kind, replace(tail.entry.source, notes=dict(tail.notes)))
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

    @property
    def has_read(self) -> bool:
        return any(tail.offset for tail in self._tails.values())

    def _after(self, key: str | None, entry: Entry) -> Tail:
        """A log goes on from the last one of its name, as in the order of day and month."""
        tail = Tail(name=entry.source.name)
        if key:
            last = self._tails[key]
            tail.notes, last.name = dict(last.notes), ""
            if not entry.beginning and last.offset and has_grown_from(entry.source, key, last.offset):
                tail.offset = entry.source.status.st_size
                self._warn(f"{tail.name} {GREW}")
                self.lost["files that grew after they were read whole"] += 1
        return tail

    def _warn(self, warning: str) -> None:
        self._reading.ledger.warnings = [*dict.fromkeys([*self._reading.ledger.warnings, warning])]

    def _next(self) -> Tail:
        return min(self._pending, key=lambda tail: (tail.time or EPOCH, tail.has_flows))

    def _batches(self, tail: Tail, entry: Entry) -> Iterator[Batch]:
        if not entry.beginning:
            # Files of exports need each other's templates.
            group = {one: its for one, its in self._pending.items() if its.kind is entry.kind and not its.beginning}
            yield from self.slices.read(entry.kind, [its.source for its in group.values()])
            for one, its in group.items():
                one.offset = 0 if its.source.name in self._reading.ledger.skipped_files else its.source.status.st_size
                one.leave(its)
            return
        offset, where = tail.offset, f"{entry.source.name}, after byte {tail.offset:,}"
        try:
            source = tail.slice(entry, self._follow)
        except OddwireError as error:
            self._warn(str(error))
            self.lost["logs that could not be read to their end"] += 1
            return
        if tail.is_unended and not self._follow:
            self._warn(f"the last line of {entry.source.name} has no end yet, and is left for a later run")
        if not source:
            return
        batch = joined(self.slices.read(entry.kind, [source], where))
        if self.slices.refusal and not (offset or batch):
            tail.put_off(entry)
        elif self.slices.refusal:
            self.lost[REFUSED_LINES] += tail.lines
        yield batch
