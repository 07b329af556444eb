"""Recall as attacks get slower and more jittered: python benchmarks/recall [--seeds N] [MODULE...]

Each module here has `CASES`, from a title to the kind that must alert and a story that takes `slower` and `jitter`.
"""

import argparse
import pkgutil
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import oddwire
from oddwire.synthetic.stories import capture_of, office

PACES = [(1, 0.0), (1, 0.25), (1, 0.5), (1, 0.9), (10, 0.25), (100, 0.25), (1000, 0.25)]
FIRST_SEED = 100


def is_found(kind, story, seed, path):
    path.write_bytes(capture_of([office.work, story], seed))
    found = [finding for alert in oddwire.scan(path).alerts for finding in alert.findings]
    return any(finding.kind == kind and finding.severity.is_alert for finding in found)


def main(names, seeds):
    print("| Attack |", *(f"{slower}× slower, ±{jitter:.0%} |" for slower, jitter in PACES))
    print("|---" * (len(PACES) + 1) + "|")
    with TemporaryDirectory() as folder:
        for name in names:
            for title, (kind, story) in import_module(name).CASES.items():
                paced = [partial(story, slower=slower, jitter=jitter) for slower, jitter in PACES]
                found = [sum(is_found(kind, one, seed, Path(folder, "case.pcap")) for seed in seeds) for one in paced]
                print(f"| {title} |", *(f"{count / len(seeds):.0%} |" for count in found), flush=True)


if __name__ == "__main__":
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    parser = argparse.ArgumentParser()
    parser.add_argument("modules", nargs="*", default=[name for name in modules if name != "__main__"])
    parser.add_argument("--seeds", type=int, default=10, help="runs for each cell")
    options = parser.parse_args()
    main(options.modules, range(FIRST_SEED, FIRST_SEED + options.seeds))
