"""A sensor's health, for people."""

from collections.abc import Iterator

from oddwire.errors import printable
from oddwire.records.checkup import Checkup
from oddwire.records.wording import counted


def render(checkup: Checkup) -> str:
    return "".join(f"{label:<12} {printable(text)}\n" for label, text in _rows(checkup))


def _rows(checkup: Checkup) -> Iterator[tuple[str, str]]:
    yield "Sensor", "healthy" if checkup.healthy else "not healthy"
    yield from (("Fault", fault) for fault in checkup.faults)
    if not (health := checkup.sensor):
        return
    yield "Source", health.source
    times = {"Started": health.started, "Last input": health.last_input, "Data time": health.data_time}
    yield from ((label, f"{time:%Y-%m-%d %H:%M:%S} UTC") for label, time in times.items() if time)
    yield "Read", f"{counted(health.records, 'record')}, {counted(health.flows, 'flow')}"
    if health.late:
        yield "Late", counted(health.late, "row")
    counts = {"Lost": health.lost, "Skipped": health.skipped, "Evicted": health.evicted, "Waiting": health.undelivered}
    for label, named in counts.items():
        yield from ((label, f"{count:,}: {name}") for name, count in named.items() if count)
    if health.learning:
        yield "Learning", health.learning.removeprefix("Learning: ")
    yield from (("Blind spot", spot) for spot in health.blind_spots)
