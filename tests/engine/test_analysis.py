from collections import Counter

from oddwire.detectors.contract import MOST_FINDINGS, Detector, Scene
from oddwire.detectors.scans.attempts import ATTEMPTS
from oddwire.engine.analysis import Analysis
from oddwire.records.networks import PRIVATE


def test_findings_past_the_cap_are_counted_but_not_made():
    made, evicted = [], Counter()

    def score(scene):
        yield from scene.explained(made.append, range(MOST_FINDINGS + 7))
        yield from scene.explained(str, range(3))

    scene = Scene(PRIVATE, {ATTEMPTS: ATTEMPTS.of_nothing})
    assert len(Analysis([Detector(None, (ATTEMPTS,), score)]).detect(scene, evicted)) == MOST_FINDINGS
    assert made == [*range(MOST_FINDINGS)]
    assert evicted == {"findings": 10}
