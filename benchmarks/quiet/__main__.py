"""Measures the detectors of quiet attacks. Each has a module here, with a `main(data, seeds)` that prints its tables.

uv run python benchmarks/quiet MODULE DATA [--seeds N]   # recall in the real traffic of DATA, and false alerts
uv run python benchmarks/quiet budget NAME... [--seeds N] [--hosts N] [--days N]   # the budget, with each one on
"""

import argparse
import sys
import warnings
from importlib import import_module
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "baseline"))  # for its scratch sites and tables
warnings.simplefilter("ignore")

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("module")
parser.add_argument("arguments", nargs="+")
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--hosts", type=int, default=200)
parser.add_argument("--days", type=int, default=14, help="that are scanned")
options = parser.parse_args()
if options.module == "budget":
    import_module("harness").budget(options.arguments, range(options.seeds), options.hosts, options.days)
else:
    import_module(options.module).main(Path(options.arguments[0]), range(options.seeds))
