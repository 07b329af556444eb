"""The live sensor's command."""

import signal
from contextlib import closing
from enum import StrEnum
from threading import Event
from typing import Annotated, Any

import typer

import oddwire
from oddwire.cli.reading import finds_incidents, reads_traffic
from oddwire.cli.sites import SiteFolder
from oddwire.records.settings import BATCH_RECORDS, BATCH_SECONDS

commands = typer.Typer()
M_ARENA_MAX = -8  # from malloc.h


class WatchFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    EVE = "eve"
    ECS = "ecs"
    CSV = "csv"


def _option(metavar: str, help_text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help_text)


@commands.command()
@reads_traffic
@finds_incidents
def watch(
    site: SiteFolder,
    inputs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[INPUT...]", help="Growing logs or captures, folders of them, or - for standard input."
        ),
    ] = None,
    interface: Annotated[str | None, _option("NAME", "Capture on it, through dumpcap or tcpdump.")] = None,
    capture_filter: Annotated[str | None, _option("BPF", "Capture only what matches.", "--filter")] = None,
    listen: Annotated[str | None, _option("[HOST:]PORT", "Collect NetFlow and IPFIX; by default on loopback.")] = None,
    exporters: Annotated[list[str] | None, _option("CIDR", "Who may send to it. May repeat.", "--exporter")] = None,
    once: Annotated[bool, typer.Option("--once", help="Read what is new in the files, and end.")] = False,
    output_format: Annotated[
        WatchFormat, typer.Option("--format", case_sensitive=False, help="A table for people; the others for programs.")
    ] = WatchFormat.TABLE,
    metrics: Annotated[str | None, _option("[HOST:]PORT", "Serve Prometheus metrics; by default on loopback.")] = None,
    batch_seconds: Annotated[float, _option("SECONDS", "Score what has come this often.")] = BATCH_SECONDS,
    batch_records: Annotated[int, _option("N", "Or sooner, once so many rows have come.")] = BATCH_RECORDS,
    **options: Any,
) -> None:
    """Run a live sensor, and print each new or updated incident."""
    from oddwire.outputs.updates import print_updates

    _share_one_heap()
    updates = oddwire.watch(
        inputs or (),
        site=site,
        interface=interface,
        capture_filter=capture_filter,
        listen=listen,
        exporters=exporters or (),
        once=once,
        metrics=metrics,
        batch_seconds=batch_seconds,
        batch_records=batch_records,
        stop=_stop_on_signal(),
        **options,
    )
    with closing(updates):
        print_updates(updates, output_format)


def _share_one_heap() -> None:
    """glibc gives threads heaps of their own, which keep what is freed. In a fortnight that doubles the memory."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def _stop_on_signal() -> Event:
    """The first signal ends the sensor after a last round, and a second one at once."""
    stop = Event()

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop
