"""Builds a flow history and times reading and writing it: python benchmarks/history.py FOLDER [FLOWS]"""

import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from oddwire.site.folder import Site
from oddwire.site.history.parts import LIVE, STORED, Part, all_parts, describe, encoded, folder_of, scan, seconds
from oddwire.site.history.query import Query
from oddwire.site.history.reader import History
from oddwire.site.history.room import MOST_ROWS, Room
from oddwire.site.history.upkeep import merge, roll_up_steps
from oddwire.site.history.writer import HistoryWriter

END = datetime(2025, 3, 1, tzinfo=UTC)
HOSTS, SERVERS, VISITORS = 2_000, 200_000, 1_000_000
BUSIEST, RESOLVER, QUIET = "10.0.0.1", "10.0.0.2", "10.0.7.200"  # the first is a public web server
ROUND = 100_000  # flows
VISITS, LOOK_UPS = 0.2, 0.3  # shares of the flows; the others go from the hosts to the Internet


def addresses(numbers: np.ndarray) -> pl.Series:
    octets = [pl.lit(pl.Series(numbers >> shift & 255)) for shift in (24, 16, 8, 0)]
    return pl.select(pl.concat_str(octets, separator=".")).to_series()


def build(folder: str | Path, flows: int = 50_000_000, days: int = 30) -> None:
    """Fill a site as a sensor would have left it. Popularity follows Zipf's law."""
    site, random = Site(folder, create=True), np.random.default_rng(0)
    room, count = Room(site), -(-flows // MOST_ROWS)
    outside = random.integers(11 << 24, 100 << 24, SERVERS + VISITORS)
    everyone = addresses(np.concatenate([(10 << 24) + 1 + np.arange(HOSTS), outside]))
    names = pl.select(pl.format("www.site{}.example", pl.int_range(len(everyone)))).to_series()
    span = timedelta(days) / count
    for number in range(count):
        rows, began = min(MOST_ROWS, flows - number * MOST_ROWS), END - (count - number) * span
        host, server, visitor = (
            (size ** random.random(rows)).astype(int) - 1 for size in (HOSTS - 2, SERVERS, VISITORS)
        )
        kind = random.choice(3, rows, p=[VISITS, LOOK_UPS, 1 - VISITS - LOOK_UPS])
        target = np.choose(kind, [0, 1, HOSTS + server])
        start = (began.timestamp() + np.sort(random.random(rows)) * span.total_seconds()) * 1e6
        packets = random.lognormal(2, 1.2, (2, rows)).astype(int) + 1
        sizes = packets * random.integers(60, 1400, (2, rows))
        columns = {
            "start": start.astype(int),
            "end": (start + random.lognormal(13, 2, rows).clip(max=3.6e9)).astype(int),
            "src_ip": everyone.gather(np.where(kind == 0, HOSTS + SERVERS + visitor, 2 + host)),
            "src_port": random.integers(32768, 61000, rows),
            "dst_ip": everyone.gather(target),
            "dst_port": np.choose(kind, [443, 53, 443]),
            "proto": np.choose(kind, [6, 17, 6]),
            **dict(zip(("src_packets", "dst_packets", "src_bytes", "dst_bytes"), (*packets, *sizes), strict=True)),
            "state": pl.Series(["SF", "S0", "RSTO"]).gather(random.choice(3, rows, p=[0.9, 0.04, 0.06])),
            "service": pl.Series(["tls", "dns", "tls"]).gather(kind),
            "dst_name": names.gather(target).set(pl.Series(kind < 2), None),
        }
        table = pl.DataFrame(columns).cast(STORED)
        part = describe(room.folder, table, LIVE, (number + 1, number + 1), 0, seconds(began + span))
        room.store(part.path, encoded(table))
    sum(roll_up_steps(room))


def page(history: History, host: str) -> None:
    history.timeline(host)
    history.peers(host)
    history.search(Query(host), 100)


def report(what: str, job: Callable[[], object]) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    print(f"{what:32} {time.perf_counter() - wall:7.3f} s {time.process_time() - cpu:7.3f} CPU s")


def write(folder: str, flows: pl.DataFrame) -> None:
    """As a sensor does that is behind."""
    writer = HistoryWriter(Site(folder, create=True))
    for number, batch in enumerate(flows.iter_slices(ROUND), 1):
        writer.add(batch)
        writer.flush(number)
    writer.close()


def time_writing(parts: list[Part]) -> None:
    flows = scan([part.path for part in parts]).with_columns(flow_id=pl.int_range(pl.len()), final=True).collect()
    with TemporaryDirectory() as folder:
        report(f"writing {len(flows):,} flows", partial(write, folder, flows))
        room = Room(Site(folder))
        report("merging them", lambda: sum(merge(room, all_parts(room.folder))))
        report("rolling them up", lambda: sum(roll_up_steps(room)))


def main(folder: str, flows: str = "50000000") -> None:
    if not Path(folder).exists():
        report("building", partial(build, folder, int(flows)))
    history = History(Site(folder))
    count, size = history.extent()[0], sum(path.stat().st_size for path in folder_of(Site(folder)).iterdir())
    print(
        f"{count:,} flows, {size / count:.0f} bytes each; {history.peers(BUSIEST)['total'][0]:,} peers of the busiest"
    )
    for what, host in (("busiest", BUSIEST), ("resolver", RESOLVER), ("quiet", QUIET), ("unknown", "192.0.2.1")):
        report(f"page of the {what} host", partial(page, history, host))
    report("the latest flows to a name", partial(history.search, Query(name=f"www.site{HOSTS}.example"), 100))
    report("a port that nobody used", partial(history.search, Query(port=1)))
    time_writing(all_parts(folder_of(Site(folder)))[:2])


if __name__ == "__main__":
    main(*sys.argv[1:])
