"""A sensor's health as Prometheus metrics."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from oddwire.records.checkup import Checkup
from oddwire.records.sensor import Health

ADDRESS = re.compile(r"(?:[0-9a-f]*:){2,}[0-9a-f.]*|\d+(?:\.\d+){3}", re.IGNORECASE)


def render(checkup: Checkup) -> str:
    return generate_latest(registry(lambda: checkup)).decode()


def registry(latest: Callable[[], Checkup]) -> CollectorRegistry:
    class Sensor(Collector):
        def collect(self) -> Iterator[Metric]:
            checkup = latest()
            yield _gauge("healthy", "Whether the health check passes.", checkup.healthy)
            yield _gauge("running", "Whether the sensor still reports.", checkup.running)
            if checkup.sensor:
                yield from _figures(checkup.sensor)

    (gathered := CollectorRegistry()).register(Sensor())
    return gathered


def _figures(health: Health) -> Iterator[Metric]:
    for name, meaning, time in (
        ("start", "When this run began.", health.started),
        ("report", "When the sensor last reported.", health.reported),
        ("input", "When a record last came.", health.last_input),
        ("data", "The time that the traffic has reached.", health.data_time),
    ):
        if time:
            yield _gauge(f"{name}_time_seconds", meaning, time.timestamp())
    yield _gauge("behind", "Whether the sensor has not caught up for a minute.", health.behind)
    yield _gauge("round_seconds", "How long the last scoring took.", health.round_seconds)
    yield _gauge("problems", "How many things are wrong at present.", len(health.problems))
    yield _gauge("blind_spots", "How many things cannot be seen from this input.", len(health.blind_spots))
    yield CounterMetricFamily("oddwire_records", "Frames, rows or messages read.", health.records)
    yield CounterMetricFamily("oddwire_flows", "Flows seen.", health.flows)
    yield CounterMetricFamily("oddwire_late_rows", "Rows that came after their day was closed.", health.late)
    yield _by_reason("lost", "Input that never reached the sensor.", health.lost)
    yield _by_reason("skipped", "Records that were of no use.", health.skipped)
    yield _by_reason("evicted", "What full tables let go.", health.evicted)
    waiting = GaugeMetricFamily("oddwire_undelivered_notices", "Notices that wait.", labels=["destination"])
    for destination, count in health.undelivered.items():
        waiting.add_metric([destination], count)
    yield waiting


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"oddwire_{name}", meaning, value)


def _by_reason(name: str, meaning: str, counts: Mapping[str, int]) -> Metric:
    """An address in a label would leak to whoever scrapes, and let the traffic multiply the series."""
    totals: Counter[str] = Counter()
    for reason, count in counts.items():
        totals[ADDRESS.sub("an address", reason)] += count
    family = CounterMetricFamily(f"oddwire_{name}", meaning, labels=["reason"])
    for reason, count in totals.items():
        family.add_metric([reason], count)
    return family
