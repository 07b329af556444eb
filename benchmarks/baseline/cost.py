"""Times the command `scan` with a baseline and with no site at all."""

import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from scratch import new_path, new_site, table
from simulated import HOSTS, LEARNT, SCANNED

import oddwire
from oddwire.synthetic.network import Network


def cost(*captures: Path) -> None:
    """A capture is scanned against a baseline of itself."""
    office = Network(HOSTS, 0)
    oddwire.learn(table(office.flows(LEARNT)), site=(site := new_site()))
    for days in (1, 20, len(SCANNED)):
        _compare(f"{days} simulated days", table(office.flows(SCANNED[:days])), site)
    for capture in captures:
        oddwire.learn(capture, site=(site := new_site()))
        _compare(capture.name, capture, site)


def _compare(name: str, path: Path, site: Path) -> None:
    runs = [[_timed(path), _timed(path, "--site", shutil.copytree(site, new_path()))] for _ in range(3)]
    for clock, (plain, judged) in zip(("wall", "CPU"), np.median(runs, axis=0).T, strict=True):
        print(f"{name}, {clock}: {plain:.2f} s, and {judged:.2f} s with a baseline: {judged / plain:.2f}x", flush=True)


def _timed(*arguments: object) -> tuple[float, float]:
    def clocks() -> np.ndarray:
        return np.array([time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])])

    start = clocks()
    subprocess.run([sys.executable, "-m", "oddwire", "scan", *map(str, arguments)], capture_output=True, check=True)
    return tuple(clocks() - start)
