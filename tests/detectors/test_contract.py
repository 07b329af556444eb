"""What every detector must hold to. Each needs a case in the demo capture."""

import random
from dataclasses import replace
from operator import call

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oddwire
from oddwire.detectors import DETECTORS
from oddwire.detectors.attempts import ATTEMPTS
from oddwire.engine.fold import Fold
from oddwire.packets.framer import Framer
from oddwire.packets.meter import Decoder, Meter
from oddwire.records.networks import PRIVATE
from oddwire.records.tables import FLOW_REVISIONS
from oddwire.synthetic.demo import demo_capture

ON_FLOWS = [detector for detector in DETECTORS if detector.reduction.table == "flows"]
every_detector = pytest.mark.parametrize("detector", ON_FLOWS, ids=lambda detector: detector.sees)


@pytest.fixture(scope="module")
def revisions(tmp_path_factory):
    """The demo's flows as a live sensor gives them, with interim records."""
    path = tmp_path_factory.mktemp("demo") / "demo.pcap"
    path.write_bytes(demo_capture())
    meter, batches = Meter(oddwire.FlowSettings(), interim=True), []
    with path.open("rb", 0) as file:
        for part in Decoder().packets(Framer(chunk_size=50_000).chunks(file, "")):
            batches += map(call, meter.add(part))
            batches += map(call, meter.advance(part.packets["time"][-1]) if len(part.packets) else ())
    return pl.concat(batch["flows"] for batch in [*batches, *map(call, meter.finish())])


@pytest.fixture(scope="module")
def flows(revisions):
    return revisions.filter("final").with_columns(revision=0)


def findings(detector, summary):
    found = detector.score(detector.reduction.prepare(summary, PRIVATE), PRIVATE)
    return sorted(found, key=lambda finding: (finding.anchor, finding.first_seen))


def findings_in(detector, table):
    return findings(detector, detector.reduction.summarise(table))


@every_detector
def test_the_demo_has_a_case_that_is_explained(detector, flows):
    found = findings_in(detector, flows)
    assert found
    for finding in found:
        assert finding.summary.endswith(".")
        assert finding.could_be
        assert finding.evidence
        assert finding.first_seen <= finding.last_seen


@every_detector
def test_no_rows_give_no_findings(detector):
    assert findings_in(detector, FLOW_REVISIONS.to_frame()) == []


@every_detector
@settings(max_examples=8)
@given(seed=st.integers(0, 1000), size=st.integers(100, 2000))
def test_batches_and_the_order_of_merging_do_not_matter(detector, flows, seed, size):
    reduction, rng = detector.reduction, random.Random(seed)
    parts = [reduction.summarise(part) for part in flows.sample(fraction=1, shuffle=True, seed=seed).iter_slices(size)]
    while len(parts) > 1:
        rng.shuffle(parts)
        parts.append(reduction.merge([parts.pop(), parts.pop()]))
    assert findings(detector, parts[0]) == findings_in(detector, flows)


@every_detector
def test_interim_records_change_nothing(detector, flows, revisions):
    assert len(revisions) > len(flows)
    assert findings_in(detector, revisions) == findings_in(detector, flows)


@every_detector
def test_a_source_may_lack_all_but_the_basic_columns(detector, flows):
    basic = [*flows.columns[: flows.columns.index("service") + 1], "flow_id", "revision", "final"]
    bare = flows.with_columns(
        pl.lit(None, flows.schema[name]).alias(name) for name in flows.columns if name not in basic
    )
    assert [item.anchor for item in findings_in(detector, bare)] == [
        item.anchor for item in findings_in(detector, flows)
    ]


@pytest.mark.parametrize("forged", [False, True])
def test_a_flood_stays_within_the_cap_and_pushes_out_no_scan(flows, forged):
    number = pl.int_range(pl.len())
    many = pl.format("11.0.{}.{}", number // 256, number % 256)
    flood = flows.filter(state="S0", proto=6)[[0] * 60_000]
    flood = flood.with_columns(src_ip=many) if forged else flood.with_columns(dst_ip=many)
    fold = Fold(replace(ATTEMPTS, cap=8000))
    for table in (flows, *flood.iter_slices(5000)):
        fold.add(table)
    assert len(fold.summary()) <= 8000 < fold.evicted
    anchors = {finding.anchor for finding in findings(DETECTORS[0], fold.summary())}
    assert anchors == {finding.anchor for finding in findings_in(DETECTORS[0], flows)}
