"""Measures what limits a cluster: the bytes that move, and the CPU time that only one machine can spend.

    uv run python benchmarks/scale.py FOLDER [CAPTURE...]
    uv run python benchmarks/scale.py FOLDER --cores N

Made-up Zeek logs and tables are written to the folder unless they are there already. The cluster is on loopback.
With --cores it times one reader beside several threads instead, which needs a quiet machine.
"""

import argparse
import logging
import sys
import time
from collections.abc import Callable
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import polars as pl
from logs import connections
from xopen import xopen

import oddwire
from oddwire.engine.spread import cores
from oddwire.readers.inputs import find_inputs
from oddwire.synthetic.network import Network

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from clustered import cluster_of
from labelled_rows import table

FILES, FLOWS_OF_A_HOST = 8, 75
ZEEK_NAMES = {
    "src_ip": "id.orig_h",
    "src_port": "id.orig_p",
    "dst_ip": "id.resp_h",
    "dst_port": "id.resp_p",
    "state": "conn_state",
    "src_packets": "orig_pkts",
    "dst_packets": "resp_pkts",
    "src_bytes": "orig_ip_bytes",
    "dst_bytes": "resp_ip_bytes",
}


def office(number: int, rows: int) -> pl.DataFrame:
    """A day of hosts with habits, so that rows repeat their keys as real ones do."""
    flows = Network(rows // FLOWS_OF_A_HOST).flows([number])
    return flows.select(
        ts=pl.col("start").dt.epoch() / 1e6,
        uid=pl.format("C{}", pl.col("start").hash()),
        proto=pl.col("proto").replace_strict({6: "tcp", 17: "udp"}, default="icmp"),
        service="service",
        duration=(pl.col("end") - pl.col("start")).dt.total_microseconds() / 1e6,
        **{theirs: ours for ours, theirs in ZEEK_NAMES.items()},
    )


def strangers(number: int, rows: int) -> pl.DataFrame:
    """Nearly every row is a new pair of hosts, which is the worst case for a summary."""
    return connections(number * rows, rows)


def logs_of(make: Callable[[int, int], pl.DataFrame], folder: Path, rows: int, suffix: str = ".gz") -> Path:
    if not (folder := folder / f"{make.__name__}-{rows}{suffix}").exists():
        folder.mkdir(parents=True)
        for number in range(FILES):
            block = make(number, rows // FILES)
            with xopen(folder / f"conn.{number}.log{suffix}", "wb") as file:
                file.write("\t".join(["#separator \\x09\n#path", "conn\n#fields", *block.columns]).encode() + b"\n")
                block.write_csv(file, include_header=False, separator="\t", null_value="-", float_precision=6)
    return folder


def tables_of(folder: Path, rows: int) -> Path:
    if not (folder := folder / f"tables-{rows}").exists():
        folder.mkdir(parents=True)
        for number in range(FILES):
            table(number + 1, normal=rows // FILES).write_csv(folder / f"{number}.csv")
    return folder


def timed(clock: Callable[[], float], command: Callable[[], object]) -> tuple[float, object]:
    before, result = clock(), command()
    return clock() - before, result


def on_a_cluster(folder: Path, captures: list[Path], rows: int, workers: int) -> None:
    (log := logging.getLogger("oddwire")).addHandler(notes := BufferingHandler(1000))
    log.setLevel(logging.DEBUG)
    with cluster_of(workers) as cluster, TemporaryDirectory() as scratch:
        write, usual = (
            partial(oddwire.write_flows, output=Path(scratch, "flows.parquet")),
            logs_of(office, folder, rows),
        )
        predict = partial(oddwire.write_predictions, oddwire.train(table()), output=Path(scratch, "verdicts.parquet"))
        jobs = {
            "scan, office": (oddwire.scan, usual),
            "scan, strangers": (oddwire.scan, logs_of(strangers, folder, rows)),
            "flows, office": (write, usual),
            "predict": (predict, tables_of(folder, rows)),
            **({"scan, captures": (oddwire.scan, captures)} if captures else {}),
        }
        oddwire.demo(demo := Path(scratch, "demo.pcap"))  # so that imports are not counted
        oddwire.scan(demo, scheduler=cluster.address)
        predict(next(jobs["predict"][1].iterdir()), scheduler=cluster.address)
        scheduling = partial(cluster.client.run_on_scheduler, lambda: time.process_time())
        print("| Job | Input | Sent | Received | One process | Workers | Client and scheduler | Serial share | Same |")
        for name, (command, paths) in jobs.items():
            with patch.object(cores, "usable_cores", lambda: 1):
                alone, expected = timed(time.process_time, partial(command, paths))
            before, waited = sum(cluster.client.run(time.process_time).values()), scheduling()
            serial, result = timed(time.process_time, partial(command, paths, scheduler=cluster.address))
            serial += scheduling() - waited
            spread = sum(cluster.client.run(time.process_time).values()) - before
            size, (_, sent, received) = sum(one.size for one in find_inputs(paths)), notes.buffer[-1].args
            print(
                f"| {name} | {size / 1e6:.0f} MB | {sent / 1e6:.2f} MB | {received / 1e6:.1f} MB | {alone:.1f} s "
                f"| {spread:.1f} s | {serial:.2f} s | {serial / (serial + spread):.0%} | {result == expected} |",
                flush=True,
            )


def on_cores(folder: Path, rows: int, most: int) -> None:
    oddwire.demo()
    print("| Logs | One reader | CPU | Threads | CPU |")
    for suffix in ("", ".gz"):
        scan, cells = partial(oddwire.scan, logs_of(office, folder, rows, suffix)), []
        for count in (1, most):
            with patch.object(cores, "usable_cores", lambda count=count: count):
                before = time.process_time()
                cells += [timed(time.perf_counter, scan)[0], time.process_time() - before]
        print(f"| {suffix or 'plain'} |", *(f"{seconds:.2f} s |" for seconds in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("captures", type=Path, nargs="*")
    parser.add_argument("--rows", type=int, default=400_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--cores", type=int, metavar="N", help="plan threads as for so many")
    arguments = parser.parse_args()
    if arguments.cores:
        on_cores(arguments.folder, arguments.rows, arguments.cores)
    else:
        on_a_cluster(arguments.folder, arguments.captures, arguments.rows, arguments.workers)


if __name__ == "__main__":
    main()
