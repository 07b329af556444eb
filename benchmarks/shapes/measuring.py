"""Makes inputs and times cases. Each of these runs in a process of its own."""

import resource
import shlex
import shutil
import time
import warnings
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from cases import MAKERS, Case, cases
from packets import ODDWIRE, run

warnings.simplefilter("ignore")


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def names(group: str) -> dict[str, tuple[list[str], bool]]:
    """Give each case's inputs, and whether it is a command too."""
    return {name: (case.inputs, bool(case.command)) for name, case in cases(group).items()}


def make(folder: Path, name: str, sizes: list[int], seed: int) -> None:
    for rows in sizes:
        MAKERS[name](folder / f"{name}-{rows}", rows, np.random.default_rng(seed))


@contextmanager
def _arguments(case: Case, folder: Path, rows: int):
    """Work in a scratch folder, and on a copy of a site."""
    with TemporaryDirectory() as scratch, chdir(scratch):
        paths = {name: folder / f"{name}-{rows}" for name in case.inputs}
        if "site" in paths:
            paths["site"] = shutil.copytree(paths["site"], Path(scratch, "site"))
        yield case.prepare(*paths.values())


def of_function(folder: Path, group: str, name: str, sizes: list[int]) -> list[Cost]:
    """The first call pays for imports, so it is made twice."""
    case, costs = cases(group)[name], []
    for rows in (sizes[0], *sizes):
        with _arguments(case, folder, rows) as arguments:
            cpu, wall = time.process_time(), time.perf_counter()
            case.call(*arguments)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            costs.append(Cost(time.process_time() - cpu, time.perf_counter() - wall, peak))
    return costs[1:]


def of_command(folder: Path, group: str, name: str, sizes: list[int]) -> list[Cost]:
    case, costs = cases(group)[name], []
    for rows in sizes:
        with _arguments(case, folder, rows) as arguments:
            before = _childrens_cpu()
            cost = run([ODDWIRE, *(word.format(*arguments) for word in shlex.split(case.command))])
            costs.append(Cost(_childrens_cpu() - before, cost.seconds, cost.megabytes))
    return costs


def _childrens_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
