"""Times every command, function, format, model, metric and output on a small input, and on ten times as much.

    uv run python benchmarks/shapes [GROUP...] [--only PATTERN] [--scale 0.1]

Growth is the ratio of the two CPU times: about 10 if time follows the input, and less where a fixed cost hides it.
Functions are timed after their imports, and commands as whole processes. Peak memory includes the preparation of a
case, such as the scan that an export needs.
"""

import argparse
import re
import secrets
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1]))  # for the other benchmarks' makers

import measuring

from oddwire.errors import OddwireError

GROUPS = ("shapes", "formats", "commands", "outputs", "models", "metrics")
ROWS = 100_000


def sweep(pool: ProcessPoolExecutor, folder: Path, group: str, options: argparse.Namespace) -> None:
    sizes = [round(ROWS * options.scale) * times for times in (1, 10)]
    print(f"\n{group:28}" + f"{'CPU s':>10}{'wall s':>8}{'MB':>7}" * 2 + f"{'growth':>8}")
    for name, (inputs, is_command) in pool.submit(measuring.names, group).result().items():
        titles = {name: measuring.of_function} | ({f"oddwire {name}": measuring.of_command} if is_command else {})
        for title in filter(re.compile(options.only).search, titles):
            for needed in inputs:
                if not (folder / f"{needed}-{sizes[1]}").exists():
                    pool.submit(measuring.make, folder, needed, sizes, options.seed).result()
            try:
                small, large = pool.submit(titles[title], folder, group, name, sizes).result()
            except OddwireError as refusal:
                print(f"{title:28}  refused: {refusal}", flush=True)
                continue
            figures = "".join(f"{cost.cpu:10.2f}{cost.wall:8.2f}{cost.megabytes:7.0f}" for cost in (small, large))
            print(f"{title:28}{figures}{large.cpu / small.cpu:8.1f}", flush=True)


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("groups", nargs="*", default=GROUPS, metavar="GROUP", help=", ".join(GROUPS))
parser.add_argument("--only", default="", metavar="PATTERN", help="the cases whose names match")
parser.add_argument("--scale", type=float, default=1, help=f"1 is {ROWS:,} records, and ten times that")
parser.add_argument("--seed", type=int, default=secrets.randbits(31), help="a fresh one by default")
parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the inputs, and use those that are there")
options = parser.parse_args()
if unknown := {*options.groups} - {*GROUPS}:
    parser.error(f"there is no group {min(unknown)}")
print(f"seed {options.seed}")
with TemporaryDirectory() as scratch, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
    (folder := (options.keep or Path(scratch)).resolve()).mkdir(exist_ok=True)
    for group in options.groups:
        sweep(pool, folder, group, options)
