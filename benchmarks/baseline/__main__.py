"""Measures the promise about false alarms, what a baseline finds, and what it costs.

uv run python benchmarks/baseline budgets | daily | planted      # on the simulated network
uv run python benchmarks/baseline hours | attacks | changes DATA # on the real hosts in DATA/scenarios
uv run python benchmarks/baseline cost CAPTURE...
"""

import sys
import warnings
from pathlib import Path

import cost
import real
import simulated

PARTS = (simulated.budgets, simulated.daily, simulated.planted, real.hours, real.attacks, real.changes, cost.cost)

warnings.simplefilter("ignore")
{part.__name__: part for part in PARTS}[sys.argv[1]](*map(Path, sys.argv[2:]))
