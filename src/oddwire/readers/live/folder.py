"""Files and folders of growing and rotating logs and captures, as one source."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event

from oddwire.errors import OddwireError
from oddwire.readers.captures import CAPTURE
from oddwire.readers.contract import Ledger, Reading
from oddwire.readers.live.catalogue import Catalogue
from oddwire.readers.live.contract import TICK, Delivery, Position, Source
from oddwire.readers.live.logs import GrowingLogs
from oddwire.records.inspection import Inspection
from oddwire.records.tables import EPOCH, Batch, joined
from oddwire.records.wording import listed

LOOKING_SHARE = 0.1  # of the time, however many files there are


class Folder:
    def __init__(self, paths: Sequence[str], reading: Reading, follow: bool, leave_out: Path) -> None:
        for path in paths:
            if not (Path(path).is_dir() or Path(path).is_file()):
                raise OddwireError(f"{path} is no file or folder; give a pipe as standard input, with -")
        self.name, self._reading, self._follow = listed(paths, len(paths)), reading, follow
        self._catalogue, self._logs = Catalogue(paths, leave_out, follow), GrowingLogs(reading, {}, follow)
        self._captures: Source | None = None
        self._packets: Iterator[Delivery] | None = None
        self._next_look = 0.0
        self._told: tuple[Batch | None, Batch | None] = (None, None)

    def deliveries(self, resume: Position, stop: Event) -> Iterator[Delivery]:
        logs = self._logs = GrowingLogs(self._reading, resume.get("logs", {}), self._follow)
        # The captures' last word, with the open flows that they last gave.
        self._last = Delivery({}, None, resume.get("captures", {}), tentative={})
        while not stop.is_set():
            self._look(stop)
            batch: Batch = {}
            if logs.behind and not (self._last.behind and (self._last.now or EPOCH) < (logs.now or EPOCH)):
                yield from logs.step()
            elif self._packets:
                batch = self._take_packets(self._packets)
            elif self._follow:
                stop.wait(TICK)
            else:
                self._require_some_use()
                yield self._delivery(logs.slices.finish())
                return
            yield self._delivery(batch)

    def inspection(self) -> Inspection:
        read = self._logs.slices.intake.inspection()
        read = replace(read, skipped_files={**read.skipped_files, **self._catalogue.skipped})
        return read + self._captures.inspection() if self._captures else read

    def lost(self) -> Mapping[str, int]:
        return self._logs.lost + Counter(self._captures.lost() if self._captures else {})

    def _require_some_use(self) -> None:
        if not (self._captures or self._logs.has_read):
            for name, why in self.inspection().skipped_files.items():
                raise OddwireError(f"no file can be read: {name} {why}")

    def _look(self, stop: Event) -> None:
        if (began := time.monotonic()) < self._next_look:
            return
        entries = self._catalogue.look()
        self._next_look = (
            began + max(TICK, (time.monotonic() - began) / LOOKING_SHARE) if self._follow else float("inf")
        )
        self._logs.notice([entry for entry in entries if entry.kind is not CAPTURE])
        if not self._captures and any(entry.kind is CAPTURE for entry in entries):
            from oddwire.readers.live.captures import GrowingCaptures

            self._captures = GrowingCaptures(
                self._catalogue.captures, replace(self._reading, ledger=Ledger()), self._follow
            )
            self._packets = self._captures.deliveries(self._last.position or {}, stop)
            self._last = replace(self._last, behind=True, tentative=None)

    def _take_packets(self, packets: Iterator[Delivery]) -> Batch:
        if not (delivery := next(packets, None)):
            self._packets, self._last = None, replace(self._last, behind=False, tentative={})
            return {}
        tentative = self._last.tentative if delivery.tentative is None else delivery.tentative
        self._last = replace(delivery, batch={}, tentative=tentative)
        return delivery.batch

    def _delivery(self, batch: Batch) -> Delivery:
        logs, last = self._logs, self._last
        behind = [side.now or EPOCH for side in (logs, last) if side.behind]
        now = min(behind) if behind else max(logs.now or EPOCH, last.now or EPOCH)
        is_whole = last.position is not None and logs.is_level
        return Delivery(
            batch,
            None if now == EPOCH else now,
            {"logs": logs.position(), "captures": last.position} if is_whole else None,
            bool(behind),
            self._tentative(),
        )

    def _tentative(self) -> Batch | None:
        """Only when it is news, since the sensor scores again for it."""
        parts = (self._logs.slices.tentative, self._last.tentative)
        if parts[1] is None or all(new is old for new, old in zip(parts, self._told, strict=True)):
            return None
        self._told = parts
        return joined([parts[0], parts[1]])
