"""Shows where a scan's CPU time goes, by reduction and by detector.

    uv run python benchmarks/stages.py INPUT

All the input is read first and held in memory, so that no two stages overlap.
"""

import sys
import time
from collections import Counter

import oddwire
from oddwire.detectors import DETECTORS
from oddwire.detectors.contract import Reduction, Scene
from oddwire.engine.fold import Fold
from oddwire.readers.reader import Reader

SECONDS = Counter()


def charged(work, title):
    """Charge a call with its time, less what the calls within it were charged."""

    def timed(*arguments):
        start = time.process_time() - SECONDS.total()
        result = work(*arguments)
        SECONDS[title(*arguments)] += time.process_time() - SECONDS.total() - start
        return result

    return timed


def main() -> None:
    Reader.batches = charged(lambda reader, batches=Reader.batches: iter([*batches(reader)]), lambda _: "read")
    Reduction.summarise = charged(Reduction.summarise, lambda reduction, _: f"summarise {reduction.name}")
    Fold.summary = charged(Fold.summary, lambda fold: f"merge {fold.reduction.name}")
    Scene.__getitem__ = charged(Scene.__getitem__, lambda _, reduction: f"prepare {reduction.name}")
    for one in DETECTORS:
        score = charged(lambda scene, score=one.score: [*score(scene)], lambda _, one=one: f"score {one.sees}")
        object.__setattr__(one, "score", score)
    charged(oddwire.scan, lambda _: "the rest")(sys.argv[1])
    for title, seconds in [("in all", SECONDS.total()), *SECONDS.most_common(25)]:
        print(f"{seconds:7.2f} s  {title}")


if __name__ == "__main__":
    main()
