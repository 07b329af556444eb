"""Whether a sensor is well, judged from its last report."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from oddwire.records.sensor import Health
from oddwire.records.wording import duration

LONGEST_SILENCE = timedelta(seconds=30)  # fifteen reports missed
LONGEST_WITHOUT_INPUT = timedelta(hours=2)  # logs may come only once an hour
MOST_LOST = 0.01


@dataclass(frozen=True)
class Checkup:
    healthy: bool
    running: bool
    faults: tuple[str, ...]
    sensor: Health | None
    """None if no sensor has run."""


def checkup(health: Health | None, now: datetime | None = None) -> Checkup:
    if health is None:
        return Checkup(False, False, ("no sensor has run here",), None)
    silence = (now or datetime.now(UTC)) - health.reported
    if health.stopped or silence > LONGEST_SILENCE:
        end = f"the sensor {'stopped' if health.stopped else 'last reported'} {duration(silence)} ago"
        return Checkup(False, False, (end, *health.problems), health)
    faults = (*health.problems, *_shortcomings(health))
    return Checkup(not faults, True, faults, health)


def _shortcomings(health: Health) -> Iterator[str]:
    if health.behind:
        yield "the sensor is behind its input"
    if (quiet := health.reported - (health.last_input or health.started)) > LONGEST_WITHOUT_INPUT:
        yield f"no input has come for {duration(quiet)}"
    if (lost := sum(health.lost.values())) > MOST_LOST * (lost + health.records):
        yield f"{lost / (lost + health.records):.1%} of this run's input was lost"
