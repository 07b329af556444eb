"""The captures in a watched folder, read in the order of their first frames as one sensor's traffic."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from threading import Event

from oddwire.packets.framer import Chunk
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import Input
from oddwire.readers.live.contract import TICK, Delivery, Position
from oddwire.readers.live.metering import Mark, Metering
from oddwire.readers.live.open_capture import OpenCapture
from oddwire.readers.live.ring import Listing, Ring
from oddwire.readers.live.trail import Trail
from oddwire.records.inspection import Inspection

MOST_WARNINGS = 100


class GrowingCaptures:
    name = "captures"

    def __init__(self, listing: Listing, reading: Reading, follow: bool) -> None:
        self._metering, self._ring, self._follow = Metering(reading), Ring(listing), follow
        self._timeout, self._files = reading.flow_settings.tcp_timeout, 0
        self._lost: Counter[str] = Counter()
        self._left: dict[str, Input] = {}  # the captures that are done with, as they were then

    def deliveries(self, resume: Position, stop: Event) -> Iterator[Delivery]:
        self._trail, self._stop = Trail(resume, self._timeout), stop
        return self._metering.deliveries(self._feed(resume), resume, Event())

    def inspection(self) -> Inspection:
        return self._metering.inspection(self._files)

    def lost(self) -> Mapping[str, int]:
        return +Counter({**self._lost, "captures removed before they were read": self._ring.vanished})

    def _feed(self, resume: Position) -> Iterator[Chunk | Mark]:
        trail = self._trail
        self._look()
        again = self._to_read_again(resume) if resume else []
        for key, frame in again:
            yield from self._read(key, frame, resume["frames"] if key == trail.files[-1] else None, again=True)
        if not again:
            yield Mark(trail.position(), caught_up=bool(resume))
        while not self._stop.is_set():
            if following := self._look():
                yield from self._read(following, 0)
            elif self._follow:
                self._stop.wait(TICK)
            else:
                trail.settle()
                yield Mark(trail.position(), last=True)
                return

    def _to_read_again(self, resume: Position) -> list[tuple[str, int]]:
        """Only a run of captures with none missing rebuilds flows as they were."""
        (first, frame), files = resume["from"], self._trail.files
        needed = files[files.index(first) :] if first in files else []
        gone = max((number + 1 for number, key in enumerate(needed) if key not in self._ring.files), default=0)
        if gone and (len(needed) > 1 or frame < resume["frames"]):
            self._lost["captures gone that were needed to rebuild the open flows"] += gone
        return [(key, frame if key == first else 0) for key in needed[gone:]]

    def _read(self, key: str, frame: int, delivered: int | None = None, again: bool = False) -> Iterator[Chunk | Mark]:
        """Start at `frame`. An earlier run gave the results of the first `delivered`."""
        trail, self._files = self._trail, self._files + 1
        trail.enter(key, frame, self._ring.files)
        for chunk, behind in self._chunks(key, frame, is_last=not again or delivered is not None):
            if delivered is not None and frame + len(chunk.frames) >= delivered:
                trail.passed(old := chunk._replace(frames=chunk.frames[: delivered - frame]))
                yield from (old, Mark(trail.position(), behind=True, caught_up=True))
                chunk, delivered = chunk._replace(frames=chunk.frames[len(old.frames) :]), None
            frame += len(chunk.frames)
            trail.passed(chunk)
            yield from (chunk, Mark(trail.position(), behind))
        if delivered is not None and not self._stop.is_set():
            yield Mark(trail.position(), caught_up=True)

    def _chunks(self, key: str, frame: int, is_last: bool) -> Iterator[tuple[Chunk, bool]]:
        """Read until a later capture is begun. Whatever its writer had left is written by then."""
        with closing(OpenCapture(self._ring, self._metering.framer, key, frame)) as capture:
            while not self._stop.is_set():
                is_over = not (is_last and self._follow) or self._look()
                for chunk in capture.chunks():
                    yield chunk, capture.behind or bool(is_over)
                    if self._stop.is_set():
                        return
                if is_over:
                    break
                self._stop.wait(TICK / 2)
            if self._follow:
                self._left[key] = capture.source
            if capture.flaw and not self._stop.is_set():
                notes = self._metering.notes
                notes.warnings = [*notes.warnings, capture.flaw][-MOST_WARNINGS:]
                self._lost["captures not read to their end"] += 1

    def _look(self) -> str | None:
        following, files = self._ring.look(self._trail.files), self._ring.files
        self._metering.notes.skipped_files = self._ring.unreadable
        for key, left in list(self._left.items()):
            if key not in files:
                del self._left[key]
            elif files[key].status.st_ino == left.status.st_ino and files[key].status.st_size > left.status.st_size:
                self._lost["captures that grew after a later one was begun"] += 1
                del self._left[key]
        return following
