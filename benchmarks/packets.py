"""Times whole processes side by side: Oddwire's packet path against nfpcapd, Suricata and NFStream.

    uv run --group benchmark python benchmarks/packets.py mixed.pcap short.pcap

Rounds take turns between the tools, so that a slow spell of the machine falls on all of them.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

ODDWIRE = str(Path(sys.executable).with_name("oddwire"))
NFSTREAM = (
    "import sys, nfstream; sum(1 for _ in nfstream.NFStreamer("
    "sys.argv[1], statistical_analysis=True, splt_analysis=16, n_dissections=0, n_meters=2))"
)
FLOOD_PACKETS = 10_000_000

Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(command: Command, **variables: str) -> Cost:
    """Run a command in a scratch folder, with bytecode cached as users have it."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=folder, env=environment | variables, stdout=quiet, stderr=quiet)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            sys.exit(f"failed: {' '.join(map(str, command))}")
        return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def medians(commands: Mapping[str, Command], rounds: int) -> dict[str, Cost]:
    costs = [{name: run(command) for name, command in commands.items()} for _ in range(rounds)]
    return {
        name: Cost(statistics.median(c[name].seconds for c in costs), max(c[name].megabytes for c in costs))
        for name in commands
    }


def show(title: str, costs: Mapping[str, Cost]) -> None:
    print(f"\n{title}")
    first = next(iter(costs.values()))
    for name, cost in costs.items():
        print(f"  {name:24}{cost.seconds:8.2f} s{cost.seconds / first.seconds:8.2f}x{cost.megabytes:8.0f} MB")


def suricata(capture: Path, rules: Path | str) -> Command:
    return ["suricata", "-r", capture, "-k", "none", "-S", rules, "-l", ".", "--runmode", "single"]


def side_by_side(capture: Path, rounds: int, nfstream: bool) -> None:
    commands: dict[str, Command] = {
        "oddwire flows": [ODDWIRE, "flows", capture, "-o", "flows.parquet"],
        "oddwire.flows()": [sys.executable, "-c", "import sys, oddwire; oddwire.flows(sys.argv[1])", capture],
        "oddwire scan": [ODDWIRE, "scan", capture],
    }
    if shutil.which("nfpcapd"):
        commands["nfpcapd"] = ["nfpcapd", "-r", capture, "-w", "."]
    else:
        print("nfpcapd is not installed; Debian has it in nfdump")
    if shutil.which("suricata"):
        commands["Suricata, no rules"] = suricata(capture, os.devnull)
    run(["cat", capture])
    costs = medians(commands, rounds)
    if nfstream:
        costs["NFStream (one run)"] = run([sys.executable, "-c", NFSTREAM, capture])
    show(capture.name, costs)


def start_up(scratch: Path, rounds: int) -> None:
    capture = scratch / "demo.pcap"
    run([ODDWIRE, "demo", "--save", capture])
    commands = {
        "import numba, polars": [sys.executable, "-c", "import numba, polars"],
        "oddwire scan": [ODDWIRE, "scan", capture],
    }
    cold = run([ODDWIRE, "demo"], ODDWIRE_CACHE_DIR=str(scratch))
    show("the demo capture", {**medians(commands, rounds), "first run (compiles)": cold})


def flood(scratch: Path) -> None:
    capture = scratch / "flood.pcap"
    run([sys.executable, Path(__file__).resolve().with_name("flood.py"), capture, str(FLOOD_PACKETS)])
    commands: dict[str, Command] = {
        "oddwire flows": [ODDWIRE, "flows", capture, "-o", "flows.parquet"],
        "oddwire scan": [ODDWIRE, "scan", capture],
    }
    show(f"a flood of {FLOOD_PACKETS:,} one-packet flows", medians(commands, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("captures", type=Path, nargs="*")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--quick", action="store_true", help="leave out NFStream, the first run and the flood")
    arguments = parser.parse_args()
    run([ODDWIRE, "demo"])
    for capture in arguments.captures:
        side_by_side(capture.resolve(), arguments.rounds, not arguments.quick)
    if not arguments.quick:
        with tempfile.TemporaryDirectory() as scratch:
            start_up(Path(scratch), arguments.rounds)
            flood(Path(scratch))


if __name__ == "__main__":
    main()
