"""Fuzzes one target for a while, and keeps the input and traceback of each new finding. It needs Linux."""

import argparse
import faulthandler
import multiprocessing
import os
import re
import resource
import shutil
import signal
import time
import traceback
from pathlib import Path

from fuzz.running import TARGETS, run_case

MOST_BYTES, MOST_CPU_SECONDS = 4 << 30, 90  # for one case, which may have to compile the kernels
NUMBER, REFUSED, RECORDS, FAILED = range(4)


def keep(folder, target, number, name, text):
    if not (kept := folder / f"{target}-{name}").exists():
        shutil.copytree(folder / f"{target}.case", kept)
        (kept / "finding.txt").write_text(f"case {number}\n{text}", errors="backslashreplace")
        print(f"case {number}: {kept}", flush=True)


def work(target, folder, deadline, counts):
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
    while time.monotonic() < deadline:
        shutil.rmtree(scratch := folder / f"{target}.case", ignore_errors=True)
        scratch.mkdir(parents=True)
        signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
        try:
            records = run_case(target, counts[NUMBER], scratch)
            counts[REFUSED] += records is None
            counts[RECORDS] += records or 0
        except KeyboardInterrupt:
            return
        except BaseException as error:  # noqa: BLE001  a panic of Polars is no Exception
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if "/oddwire/" in frame.filename][-1:] or frames[-1:]
            place = re.sub(r"\W", "", f"{Path(last[0].filename).stem}_{last[0].lineno}")
            keep(folder, target, counts[NUMBER], f"{type(error).__name__}-{place}", traceback.format_exc())
            counts[FAILED] += 1
        counts[NUMBER] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("folder", type=Path, help="for the findings")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    given = parser.parse_args()
    counts, start = multiprocessing.Array("q", [given.first, 0, 0, 0], lock=False), time.monotonic()
    while (left := start + given.seconds - time.monotonic()) > 0:
        worker = multiprocessing.Process(target=work, args=(given.target, given.folder, start + given.seconds, counts))
        worker.start()
        worker.join(left + MOST_CPU_SECONDS)
        worker.kill()
        worker.join()
        if worker.exitcode:  # it crashed, or hung
            keep(given.folder, given.target, counts[NUMBER], f"ended-{counts[NUMBER]}", f"status {worker.exitcode}")
            counts[FAILED] += 1
            counts[NUMBER] += 1
    used = os.times()
    print(
        f"{given.target}: cases {given.first} to {counts[NUMBER] - 1}, {counts[RECORDS]} records read,",
        f"{counts[REFUSED]} refused, {counts[FAILED]} failed,",
        f"{time.monotonic() - start:.0f} s, {used.children_user + used.children_system:.0f} s of CPU",
    )
    return bool(counts[FAILED])


if __name__ == "__main__":
    raise SystemExit(main())
