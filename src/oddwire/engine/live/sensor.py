"""The sensor's loop: take what the source delivers, and in each round save, score and tell, in that order.

The journal is thus never behind the incidents. After a kill, the first round finds them again and has nothing to tell.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from threading import Event

from oddwire.detectors.contract import Detector
from oddwire.engine.analysis import Analysis
from oddwire.engine.live.days import Days
from oddwire.engine.live.keeper import Keeper, mark_of
from oddwire.engine.live.memory import Memory
from oddwire.engine.live.pace import Pace
from oddwire.errors import OddwireError
from oddwire.readers.ahead import ahead
from oddwire.readers.live.contract import Delivery, Source
from oddwire.records.incidents import Scan
from oddwire.records.inspection import Inspection
from oddwire.records.networks import Networks
from oddwire.records.sensor import Update
from oddwire.records.tables import EPOCH
from oddwire.site.history.writer import HistoryWriter
from oddwire.site.journal import Journal

log = logging.getLogger(__name__)
DELIVERIES_AHEAD = 12  # so that reading goes on during a round
END_OF_TIME = datetime.max.replace(tzinfo=UTC)


class Sensor:
    def __init__(
        self,
        source: Source,
        detectors: Sequence[Detector],
        home: Networks | None,
        keeper: Keeper,
        journal: Journal,
        history: HistoryWriter,
        pace: Pace,
    ) -> None:
        self.source, self.keeper, self.history, self.pace = source, keeper, history, pace
        self._analysis = Analysis(detectors, home, keeper)
        self._memory = Memory(journal, self._analysis.summaries)
        self._mark, self._kind = self._memory.mark, type(source).__name__
        self._unscored, self._counted = True, self.days.closed
        self._ended: datetime | None = None
        """The time that the last run reached, until this one shows whether it follows on."""
        self._reopening = self._mark.had_open_flows
        """Until the source has rebuilt its open flows, the incidents that rest on them would seem to be gone."""
        self._scan = Scan((), source.inspection())
        self.problems: dict[str, str] = {}
        self.last_input: datetime | None = None
        self.late, self.caught_up = 0, time.monotonic()
        """When it last took a delivery after which no input waited."""

    @property
    def found(self) -> Inspection:
        """As of the last round, with the home networks and all blind spots."""
        return self._scan.inspection

    @property
    def days(self) -> Days:
        return self._mark.days

    @property
    def now(self) -> datetime | None:
        return None if self.days.now == EPOCH else self.days.now

    def run(self, stop: Event) -> Iterator[Update]:
        position = self._mark.positions.get(self._kind, {})
        self._ended = None if position else self.now
        self.history.rewind(self._mark.number)
        self.keeper.closed_findings = self._mark.closed_findings
        if not (self._memory.resumed and position):  # what was open is gone, and would seem to be withdrawn
            self.keeper.settle()
            self._reopening = False
        deliveries, resumable = self.source.deliveries(position, stop), True
        with closing(ahead(deliveries, DELIVERIES_AHEAD)) as ready:
            for delivery in ready:
                self._take(delivery)
                resumable = delivery.position is not None
                can_close = self.days.is_over and "incidents" not in self.problems
                if resumable and (self.pace.is_due(delivery.behind) or can_close):
                    yield from self._round()
        if resumable:
            yield from self._round(last=True)

    def _take(self, delivery: Delivery) -> None:
        if self._ended and delivery.now:
            if delivery.now <= self._ended:
                self._start_over()
            self._ended = None
        if rows := sum(map(len, delivery.batch.values())):
            self.last_input, self._unscored = datetime.now(UTC), True
        self.late += self.days.see(delivery.batch, delivery.now)
        self._analysis.add(delivery.batch)
        self.keeper.courier.see(delivery.batch)
        if delivery.tentative is not None:
            self._unscored |= bool(delivery.tentative or self._analysis.summaries.tentative)
            self._analysis.summaries.tentative, self._reopening = delivery.tentative, False
            self._mark.had_open_flows = bool(delivery.tentative)
            self.keeper.courier.see(delivery.tentative)
        if "flows" in delivery.batch:
            self.history.add(delivery.batch["flows"])
        if delivery.position is not None:
            self._mark.positions[self._kind] = dict(delivery.position)
        if not delivery.behind:
            self.caught_up = time.monotonic()
        self.pace.waiting += rows

    def _start_over(self) -> None:
        """An old capture, or one that is piped in again, does not continue what came before."""
        self.keeper.settle()
        self._analysis.summaries.forget(END_OF_TIME)
        self._analysis.summaries.counts.clear()
        self._mark.days, self._mark.counts_at_closing = Days(), {}
        self._mark.closed_findings.clear()
        self._memory.age()

    def _round(self, *, last: bool = False) -> list[Update]:
        updates, hour_passed = [], self.days.complete > self._counted
        with self.pace.round():
            with self._surviving("settings"):
                self._unscored |= self.keeper.refresh()
            has_news = self._unscored or hour_passed
            must_save = has_news or last or "journal" in self.problems  # else let the disk rest
            with ThreadPoolExecutor(1) as beside:
                saving = beside.submit(self._save, self._memory.snapshot() if must_save else None)
                if must_score := self.days.is_over or (has_news and (last or not self._reopening)):
                    self._scan = self._analysis.conclude(self.source.inspection())
                saving.result()
            if not (must_score or last):
                return []
            with self._surviving("incidents"):
                updates = self.keeper.keep(self._scan, self.found.home_networks, tell_all=last or hour_passed)
                self._unscored = False
                if "journal" in self.problems:  # a restart would not find them again
                    self.keeper.settle()
                if hour_passed:
                    self.keeper.count_hours(self.days.closed, self.days.complete)
                    self._counted = self.days.complete
                if self.days.is_over:
                    self._close_day()
        return updates

    def _save(self, snapshot: Callable[[], None] | None) -> None:
        with self._surviving("journal"):
            self.history.flush(self._mark.number + 1, self.now)
            if snapshot:
                snapshot()

    def _close_day(self) -> None:
        summaries, first, end = self._analysis.summaries, self.days.closed, self.days.complete
        self.keeper.settle(end)
        scene, _ = summaries.scene()
        with self._surviving("learning"):
            self.keeper.learn(scene, self._analysis.detect(scene, Counter()), first, end)
        with self._surviving("settings"):
            self.keeper.refresh()
        summaries.forget(first)
        summaries.forget(end, self.keeper.reductions)
        self._memory.age()
        self.days.close()
        self._mark.closed_findings.clear()
        again = (finding for incident in self._analysis.conclude(self.found) for finding in incident.findings)
        self._mark.closed_findings.update(mark_of(finding) for finding in again if finding.last_seen < end)
        self._save(self._memory.snapshot())

    @contextmanager
    def _surviving(self, task: str) -> Iterator[None]:
        """A full disk or a half-edited file is said once, and the next round tries again."""
        try:
            yield
        except OddwireError as error:
            if self.problems.get(task) != str(error):
                log.warning("warning: %s", error)
            self.problems[task] = str(error)
        else:
            self.problems.pop(task, None)
