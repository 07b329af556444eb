"""Times a default scan with and without the quiet attacker's detectors and the campaigns.

uv run python benchmarks/quiet_cost.py CAPTURE...
"""

import sys
from pathlib import Path

from packets import medians, show

SCAN = "from oddwire.cli import main; main()"
WITHOUT = """
import gc; gc.set_threshold(500_000)
import oddwire.detectors as all
left_out = (all.shared_scan.DETECTOR, all.botnet.DETECTOR, all.timing_channel.DETECTOR)
all.DETECTORS = tuple(detector for detector in all.DETECTORS if detector not in left_out)
import oddwire.engine.analysis as analysis
analysis.marked = lambda findings, scene: findings
"""

if __name__ == "__main__":
    for capture in (Path(name).resolve() for name in sys.argv[1:]):
        programs = {"without": WITHOUT + SCAN, "the default": SCAN}
        commands = {name: [sys.executable, "-c", program, "scan", capture] for name, program in programs.items()}
        show(capture.name, medians(commands, 3))
