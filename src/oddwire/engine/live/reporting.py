"""A sensor reports on itself from a thread of its own, so that a long round does not look like death."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event, Thread

from oddwire.baseline.observing import HOURS_A_DAY
from oddwire.baseline.promise import promise
from oddwire.engine.live.sensor import Sensor
from oddwire.errors import OddwireError
from oddwire.outputs.promises import kept_promise
from oddwire.records.sensor import Health
from oddwire.site.folder import Site
from oddwire.site.health import REPORT_EVERY, report_health

log = logging.getLogger(__name__)
LONGEST_STALL = 900  # seconds without a round
LONGEST_BURST = 60  # seconds for which input may wait before the sensor counts as behind
LOSSES_EVERY, MOST_NOTES = 60, 10


class Reporter:
    def __init__(self, site: Site, sensor: Sensor) -> None:
        self._site, self._sensor, self._courier, self._started = site, sensor, sensor.keeper.courier, datetime.now(UTC)
        self._learning, self._losses, self._losses_told = "", Counter[str](), -float(LOSSES_EVERY)
        self._notes: set[str] = set()

    @contextmanager
    def running(self) -> Iterator[None]:
        done = Event()

        def repeat() -> None:
            self._report()
            while not done.wait(REPORT_EVERY):
                self._report()

        (thread := Thread(target=repeat, daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            self._report(stopped=True)

    def health(self) -> Health:
        sensor, read = self._sensor, self._sensor.source.inspection()
        stalled = time.monotonic() - sensor.pace.last_round > LONGEST_STALL + sensor.pace.seconds
        problems = [*sensor.problems.values(), sensor.history.problem, *self._courier.problems]
        problems += [f"nothing has been scored for over {LONGEST_STALL // 60} minutes"] * stalled
        return Health(
            source=sensor.source.name,
            started=self._started,
            reported=datetime.now(UTC),
            data_time=sensor.now,
            last_input=sensor.last_input,
            behind=time.monotonic() - sensor.caught_up > LONGEST_BURST,
            round_seconds=sensor.pace.last_cost,
            records=read.records,
            flows=read.flows,
            late=sensor.late,
            lost={cause: count for cause, count in {**sensor.source.lost(), **sensor.history.lost}.items() if count},
            skipped=read.skipped,
            evicted={**sensor.found.evicted, **read.evicted},
            blind_spots=sensor.found.blind_spots,
            home_networks=sensor.found.home_networks,
            learning=_how_far(sensor),
            undelivered=self._courier.undelivered,
            problems=tuple(filter(None, problems)),
        )

    def _report(self, *, stopped: bool = False) -> None:
        health = replace(self.health(), stopped=stopped)
        with suppress(OddwireError):  # on a full disk, the report's age tells
            report_health(self._site, health)
        if health.learning != self._learning:
            log.info("%s", health.learning)
            self._learning = health.learning
        read = self._sensor.source.inspection()
        notes = {*read.warnings, *(f"skipped {name}, which {why}" for name, why in read.skipped_files.items())}
        notes |= {f"skipped a record ({why}) at {where}" for why, where in read.first_skipped.items()}
        for note in sorted(notes - self._notes)[:MOST_NOTES]:
            log.warning("warning: %s", note)
        self._notes = notes
        if stopped or time.monotonic() - self._losses_told >= LOSSES_EVERY:
            evicted = {f"rows from the full table of {name}": count for name, count in health.evicted.items()}
            losses = Counter({**health.lost, **evicted})
            for cause, count in (losses - self._losses).items():
                log.warning("warning: lost %s %s", f"{count:,}", cause)
                self._losses, self._losses_told = losses, time.monotonic()


def _how_far(sensor: Sensor) -> str:
    if judge := sensor.keeper.judge:
        return " ".join(f"{label}: {text}." for label, text in kept_promise(promise(judge.calibration, 0, ())))
    seen = min(sensor.days.observed, HOURS_A_DAY)
    return f"Learning: {seen} of the first {HOURS_A_DAY} hours seen. Meanwhile the detectors' defaults decide."
