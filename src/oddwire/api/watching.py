"""Runs a sensor on a site."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event
from typing import Unpack

from oddwire.api.arguments import names_of
from oddwire.api.reading import ReadOptions, reading_of
from oddwire.api.setup import Setup
from oddwire.engine.live.keeper import Keeper
from oddwire.engine.live.pace import Pace
from oddwire.engine.live.reporting import Reporter
from oddwire.engine.live.sensor import Sensor
from oddwire.errors import OddwireError
from oddwire.notices.courier import Courier
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import PathLike, Paths
from oddwire.readers.live.contract import Source
from oddwire.records.policy import require_budget
from oddwire.records.sensor import Update
from oddwire.records.settings import BATCH_RECORDS, BATCH_SECONDS
from oddwire.site.folder import Site
from oddwire.site.history.writer import HistoryWriter
from oddwire.site.journal import Journal


def watch(
    paths: Paths = (),
    *,
    site: PathLike,
    interface: str | None = None,
    capture_filter: str | None = None,
    listen: str | None = None,
    exporters: Sequence[str] = (),
    once: bool = False,
    metrics: str | None = None,
    batch_seconds: float = BATCH_SECONDS,
    batch_records: int = BATCH_RECORDS,
    stop: Event | None = None,
    false_alarms_per_day: float | None = None,
    home_net: str | Iterable[str] = (),
    detect: str | Iterable[str] = (),
    rules: Paths = (),
    indicators: Paths = (),
    rule_variables: Mapping[str, str] | None = None,
    **options: Unpack[ReadOptions],
) -> Generator[Update, None, None]:
    """Yield each new, updated or withdrawn incident, once it is stored. The sensor runs while you iterate.

    It follows `paths` as they grow (`-` is standard input), an `interface`, or the port that it is to `listen` on.
    It ends when `stop` is set or a pipe closes, and with `once` when the files are read.
    """
    names, pace, stop = names_of(paths), Pace(batch_seconds, batch_records), stop or Event()
    if bool(names) + (interface is not None) + (listen is not None) != 1 or ("-" in names and len(names) > 1):
        raise OddwireError("name one thing to watch: files and folders, - for standard input, --interface or --listen")
    for option, given, needs, has in (
        ("--filter", capture_filter, "--interface", interface),
        ("--exporter", exporters, "--listen", listen),
        ("--once", once, "files or folders", names),
    ):
        if given and not has:
            raise OddwireError(f"{option} goes with {needs}")
    if false_alarms_per_day is not None:
        require_budget(false_alarms_per_day)
    opened = Site(site, create=True)
    setup = Setup(home_net, rules, indicators, rule_variables or {}, options, detect).at(opened)
    reading = reading_of(setup.tables, setup.options, matcher=setup.matcher())
    with ExitStack() as stack:
        stack.enter_context(opened.held_open())
        journal = stack.enter_context(closing(Journal(opened)))
        source = _source(reading, names, opened.folder, not once, interface, capture_filter, listen, exporters)
        courier = Courier(opened, opened.settings())
        history = stack.enter_context(closing(HistoryWriter(opened)))
        keeper = Keeper(opened, false_alarms_per_day, courier, setup.names)
        sensor = Sensor(source, setup.detectors, setup.home, keeper, journal, history, pace)
        stack.enter_context((reporter := Reporter(opened, sensor)).running())
        stack.enter_context(courier)  # it ends first, so that the last report says what is left undelivered
        if metrics is not None:
            from oddwire.notices.metrics import serving_metrics

            stack.enter_context(serving_metrics(metrics, reporter.health))
        stack.callback(stop.set)
        yield from sensor.run(stop)


def _source(
    reading: Reading,
    names: Sequence[str],
    site: Path,
    follow: bool,
    interface: str | None,
    capture_filter: str | None,
    listen: str | None,
    exporters: Sequence[str],
) -> Source:
    """Each is imported only when it is used, since captures need Numba."""
    if interface is not None:
        from oddwire.readers.live.interface import Interface

        return Interface(interface, capture_filter, reading)
    if listen is not None:
        from oddwire.readers.live.port import Port

        return Port(listen, exporters, reading)
    if "-" in names:
        from oddwire.readers.live.pipe import Pipe

        return Pipe(reading)
    from oddwire.readers.live.folder import Folder

    return Folder(names, reading, follow, leave_out=site)
