"""Runs the stages of `read_packets` on frames that keep coming, and delivers their results at every tick."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from threading import Event
from typing import NamedTuple, TypeAlias

from oddwire.errors import OddwireError
from oddwire.packets.framer import Chunk
from oddwire.packets.layout import NO_TIME, SECOND
from oddwire.packets.meter import Builder, Packets
from oddwire.readers.ahead import TURN, ahead
from oddwire.readers.contract import Ledger, Reading
from oddwire.readers.intake import Intake
from oddwire.readers.live.clock import Clock
from oddwire.readers.live.contract import TICK, Delivery, Position
from oddwire.readers.packets import BATCHES_AHEAD, CHUNKS_AHEAD, Stages
from oddwire.records.inspection import Inspection
from oddwire.records.tables import EPOCH

ON_THEIR_WAY = 2 * SECOND  # tcpdump holds packets back for up to one
PATIENCE_WHEN_BEHIND = 2  # seconds more between ticks, since each cuts a batch short
OPEN_FLOWS_PER_SECOND = 20_000  # so that tentative batches take a small share of the time, however many are open

Step: TypeAlias = Callable[[], Delivery]


class Mark(NamedTuple):
    """A place between chunks. Its position is empty if what came before cannot be read again."""

    position: Position
    behind: bool = False
    last: bool = False
    """Whether every flow ends here."""
    caught_up: bool = False
    """Whether all before it was delivered by an earlier run."""


class Metering:
    """With `wall_clock`, packets are known to come at once, so that silence can end a flow."""

    def __init__(self, reading: Reading, wall_clock: bool = False) -> None:
        self._reading, self._wall_clock = replace(reading, ledger=Ledger()), wall_clock
        self._stages = Stages(self._reading, interim=True)
        self._intake, self._uncounted = Intake(self._reading), Intake(replace(reading, ledger=Ledger()))
        self._clock, self._first_id, self._replaying = Clock(), 0, False
        self._frames = self._bytes = 0
        self._open_flows, self._tentative_at = 0, 0.0
        self.framer = self._stages.framer
        self.notes = Ledger()
        """For the source's own warnings."""

    def deliveries(self, feed: Iterable[Chunk | Mark], resume: Position, stop: Event) -> Iterator[Delivery]:
        """After a `resume`, the feed starts with frames that only rebuild the open flows, up to `caught_up`.

        A feed that blocks is given up after `stop`.
        """
        self._replaying = bool(resume)
        with closing(ahead(self._steps(self._decoded(feed, bool(resume)), resume, stop), BATCHES_AHEAD)) as steps:
            for step in steps:
                yield step()

    def inspection(self, files: int) -> Inspection:
        return self._intake.inspection({"packet capture": files})

    def _decoded(self, feed: Iterable[Chunk | Mark], replaying: bool) -> Iterator[Packets | Mark | None]:
        decoder = self._stages.decoder
        for item in feed:
            if isinstance(item, Chunk):
                if not replaying:
                    self._frames += len(item.frames)
                    self._bytes += int(item.frames["length"].sum())
                yield from decoder.add(item)
                continue
            if item.caught_up:
                replaying, decoder.skipped[:] = False, 0
            if item.last:
                yield from decoder.finish()
            yield item

    def _steps(self, decoded: Iterable[Packets | Mark | None], resume: Position, stop: Event) -> Iterator[Step]:
        latest, between, behind = Mark(resume), True, False
        due, failure = time.monotonic() + TICK - TURN, None
        try:
            with closing(ahead(decoded, CHUNKS_AHEAD, filler=(None,))) as ready:
                for item in ready:
                    if isinstance(item, Packets):
                        between = False
                        yield from self._unplaced(self._stages.inlet.add(item))
                        self._clock.follow(*self._stages.meter.times)
                    elif item:
                        latest, between, behind = item, True, behind or item.behind
                        if item.caught_up:
                            yield from self._catch_up(resume)
                    elif stop.is_set():
                        break
                    patience = PATIENCE_WHEN_BEHIND if latest.behind and item else 0
                    if between and not latest.last and time.monotonic() >= due + patience:
                        yield from self._tick(latest.position, behind, idle=item is None)
                        due, behind = time.monotonic() + TICK - TURN, False
        except OddwireError as error:
            failure = error
        if latest.last or not latest.position:
            yield from self._unplaced(self._stages.inlet.finish())
            yield self._placed(latest.position, behind=False, tentative=dict)
        elif between:
            yield from self._tick(latest.position, behind=False, idle=False)
        if failure:
            raise failure

    def _catch_up(self, resume: Position) -> Iterator[Step]:
        """Drop what was ready when the position was given, and number the flows as they were numbered then."""
        yield from self._unplaced(self._flush(resume["now"], report_at=None))
        self._first_id = resume["flows"] - self._stages.meter.flows_opened
        self._stages.meter.skipped[:] = 0
        self._replaying = False

    def _flush(self, now: int, report_at: int | None) -> Iterator[Builder]:
        if self._stages.tap:
            yield from self._stages.tap.flush(now)
        yield from self._stages.meter.flush(report_at)

    def _tick(self, position: Position, behind: bool, idle: bool) -> Iterator[Step]:
        if self._replaying:
            yield partial(Delivery, {}, None, None, behind=True)
            return
        meter, now, tentative = self._stages.meter, self._clock.now(), None
        # What can be read again must give the same revisions again, so there silence reports nothing.
        yield from self._unplaced(self._flush(now, None if position or now == NO_TIME else now))
        if self._wall_clock and idle and now != NO_TIME:
            yield from self._unplaced(meter.advance(now - ON_THEIR_WAY))
        if not behind and time.monotonic() >= self._tentative_at + 1 + self._open_flows / OPEN_FLOWS_PER_SECOND:
            tentative, self._tentative_at = meter.tentative(now), time.monotonic()
        yield self._placed(position, behind, tentative, now)

    def _unplaced(self, builders: Iterable[Builder]) -> Iterator[Step]:
        def deliver(build: Builder, replayed: bool, first_id: int, now: int) -> Delivery:
            batch = build()  # even if it is dropped, since it pairs questions with later answers
            return Delivery(self._intake.take([] if replayed else [batch], True, first_id), _time(now), None, True)

        for build in builders:
            yield partial(deliver, build, self._replaying, self._first_id, self._clock.now())

    def _placed(self, position: Position, behind: bool, tentative: Builder | None, now: int | None = None) -> Step:
        now, first_id = self._clock.now() if now is None else now, self._first_id
        if position:
            position = {**position, "now": now, "flows": first_id + self._stages.meter.flows_opened}

        def deliver() -> Delivery:
            self._account()
            batch = self._uncounted.take([tentative()], True, first_id) if tentative else None
            if batch is not None:
                self._open_flows = len(batch.get("flows", ()))
            return Delivery({}, _time(now), position, behind, batch)

        return deliver

    def _account(self) -> None:
        ledger, totals = Ledger(), self.framer.totals.copy()
        totals["frames"], totals["bytes"] = self._frames, self._bytes
        ledger.add(self.notes)
        self._stages.account(ledger, totals)
        self._reading.ledger = ledger


def _time(microseconds: int) -> datetime | None:
    return None if microseconds == NO_TIME else EPOCH + timedelta(microseconds=microseconds)
