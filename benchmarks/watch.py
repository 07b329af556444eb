"""Measures the live sensor.

uv run python benchmarks/watch.py speed mixed.pcap short.pcap   a piped capture, against `scan`
uv run python benchmarks/watch.py week                          memory and rounds over simulated days
uv run python benchmarks/watch.py scenarios DATA                alerts on the way, against those at the end
"""

import argparse
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import polars as pl
from packets import ODDWIRE, Command, medians, run, show

import oddwire
from oddwire.site.folder import Site
from oddwire.site.health import last_health
from oddwire.synthetic.network import Network


def alerts_in(site: str) -> int:
    return len(oddwire.overview(site).alerts)


def speed(arguments: argparse.Namespace) -> None:
    for capture in map(Path.resolve, arguments.captures):
        commands: dict[str, Command] = {
            "cat | oddwire watch -": ["sh", "-c", f"cat {shlex.quote(str(capture))} | {ODDWIRE} watch - --site site"],
            "cat | oddwire scan -": ["sh", "-c", f"cat {shlex.quote(str(capture))} | {ODDWIRE} scan -"],
            "oddwire scan": [ODDWIRE, "scan", capture],
        }
        run(["cat", capture])
        show(capture.name, medians(commands, arguments.rounds))


def week(arguments: argparse.Namespace) -> None:
    """Each day's flows are piped in as JSON lines, with a round for about each hour of them."""
    network = Network(arguments.hosts, seed=11)
    with tempfile.TemporaryDirectory() as folder:
        site, hourly = Site(folder, create=True), len(network.flows([0])) // 24
        command = [ODDWIRE, "watch", "-", "--site", folder, "--batch-records", str(hourly)]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as sensor:
            assert sensor.stdin
            sent = 0
            for day in range(arguments.days):
                flows = network.flows([day]).drop("flow_id")
                for hour in flows.with_columns(hour=pl.col("start").dt.hour()).partition_by("hour", include_key=False):
                    sensor.stdin.write(hour.write_ndjson().encode())
                    sensor.stdin.flush()
                    time.sleep(arguments.pause)
                sent, deadline = sent + len(flows), time.monotonic() + 300
                while not ((health := last_health(site)) and health.flows >= sent):
                    assert time.monotonic() < deadline, "the sensor stalled"
                    time.sleep(0.2)
                status = Path(f"/proc/{sensor.pid}/status").read_text()
                now, peak = (int(re.findall(rf"{name}:\s*(\d+)", status)[0]) // 1024 for name in ("VmRSS", "VmHWM"))
                memory = f"{now:5} MB, peak {peak:5} MB"
                print(f"day {day + 1:2}{len(flows):10,} flows{memory}  round {health.round_seconds:.2f} s", flush=True)
        print(health.learning, f"{alerts_in(folder)} alerts.")


def scenarios(arguments: argparse.Namespace) -> None:
    for scenario in sorted(path for path in (arguments.data / "scenarios").iterdir() if path.is_dir()):
        with tempfile.TemporaryDirectory() as site:
            told = [*oddwire.watch(scenario, site=site, once=True, batch_records=1)]
            raised = {update.incident.id for update in told if update.incident.severity.is_alert}
            kept, scanned = alerts_in(site), len(oddwire.scan(scenario).alerts)
            print(f"{scenario.name:20}{len(told):5} updates{len(raised):4} raised{kept:4} kept{scanned:4} in a scan")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = parser.add_subparsers(required=True)
    (part := parts.add_parser("speed")).set_defaults(run=speed)
    part.add_argument("captures", type=Path, nargs="+")
    part.add_argument("--rounds", type=int, default=3)
    (part := parts.add_parser("week")).set_defaults(run=week)
    part.add_argument("--hosts", type=int, default=200)
    part.add_argument("--days", type=int, default=14)
    part.add_argument("--pause", type=float, default=0.4, help="seconds for a simulated hour")
    (part := parts.add_parser("scenarios")).set_defaults(run=scenarios)
    part.add_argument("data", type=Path)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
