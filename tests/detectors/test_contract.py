"""What every detector must hold to. Each needs a case among the stories."""

import pkgutil
import random
from dataclasses import replace
from importlib import import_module
from operator import call

import polars as pl
import pytest

import oddwire
from oddwire.detectors import DETECTORS, protocol_violation
from oddwire.detectors.contract import Scene, reductions_of
from oddwire.detectors.scans import port_scan
from oddwire.detectors.scans.attempts import ATTEMPTS
from oddwire.detectors.timing import timing_channel
from oddwire.engine.fold import Fold
from oddwire.packets.framer import Framer
from oddwire.packets.meter import Decoder, Meter
from oddwire.records.networks import PRIVATE
from oddwire.records.tables import TABLES
from oddwire.records.techniques import TECHNIQUES
from oddwire.synthetic import stories

MODULES = [import_module(f"{stories.__name__}.{module.name}") for module in pkgutil.iter_modules(stories.__path__)]
ATTACKS = [story for module in MODULES for story in module.ATTACKS]
LOOK_ALIKES = [story for module in MODULES for story in module.LOOK_ALIKES]
every_behaviour = pytest.mark.parametrize(
    "detector",
    [*(detector for detector in DETECTORS if detector.sees), protocol_violation.DETECTOR, timing_channel.DETECTOR],
    ids=lambda detector: detector.sees,
)


def saved(tmp_path_factory, told):
    path = tmp_path_factory.mktemp("stories") / "stories.pcap"
    path.write_bytes(stories.capture_of(told))
    return path


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """The stories' tables as a live sensor gives them, with interim records."""
    meter, batches = Meter(oddwire.FlowSettings(), tables=frozenset(TABLES), interim=True), []
    with saved(tmp_path_factory, [*LOOK_ALIKES, *ATTACKS]).open("rb", 0) as file:
        for part in Decoder().packets(Framer(chunk_size=500_000).chunks(file, "")):
            batches += map(call, meter.add(part))
            batches += map(call, meter.advance(part.packets["time"][-1]) if len(part.packets) else ())
    batches += map(call, meter.finish())
    found = {name: [batch[name] for batch in batches if name in batch] for name in TABLES}
    return {name: pl.concat([TABLES[name].to_frame(), *parts], how="diagonal_relaxed") for name, parts in found.items()}


@pytest.fixture(scope="module")
def tables(live):
    return {**live, "flows": live["flows"].filter("final").with_columns(revision=0)}


def findings(detector, summaries):
    found = detector.score(Scene(PRIVATE, summaries))
    return sorted(found, key=lambda finding: (finding.anchor, finding.first_seen, finding.summary))


def findings_in(detector, tables):
    return findings(detector, {part: part.summarise(tables[part.table]) for part in reductions_of([detector])})


@every_behaviour
def test_the_stories_have_a_case_that_is_explained(detector, tables):
    found = findings_in(detector, tables)
    assert found
    for finding in found:
        assert finding.summary.endswith(".")
        assert finding.could_be
        assert finding.evidence
        assert finding.technique in TECHNIQUES
        assert finding.first_seen <= finding.last_seen


def test_the_look_alikes_together_raise_no_alert(tmp_path_factory):
    assert [alert.summary for alert in oddwire.scan(saved(tmp_path_factory, LOOK_ALIKES)).alerts] == []


@every_behaviour
def test_no_rows_give_no_findings(detector):
    assert findings(detector, {}) == []


@every_behaviour
def test_batches_and_the_order_of_merging_do_not_matter(detector, tables):
    rng, summaries = random.Random(0), {}
    for reduction in reductions_of([detector]):
        rows = tables[reduction.table].sample(fraction=1, shuffle=True, seed=0)
        parts = [reduction.summarise(part) for part in rows.iter_slices(len(rows) // 9 + 1)] or [reduction.of_nothing]
        while len(parts) > 1:
            rng.shuffle(parts)
            parts.append(reduction.merge([parts.pop(), parts.pop()]))
        summaries[reduction] = parts[0]
    assert findings(detector, summaries) == findings_in(detector, tables)


@every_behaviour
def test_interim_records_change_nothing(detector, tables, live):
    assert len(live["flows"]) > len(tables["flows"])
    assert findings_in(detector, live) == findings_in(detector, tables)


@every_behaviour
def test_a_source_may_lack_all_but_the_basic_columns(detector, tables):
    flows = tables["flows"]
    basic = [*flows.columns[: flows.columns.index("service") + 1], "flow_id", "revision", "final"]
    bare = flows.with_columns(
        pl.lit(None, flows.schema[name]).alias(name) for name in flows.columns if name not in basic
    )
    anchors = {item.anchor for item in findings_in(detector, {**tables, "flows": bare})}
    assert anchors == {item.anchor for item in findings_in(detector, tables)}


@pytest.mark.parametrize("forged", [False, True])
def test_a_flood_stays_within_the_cap_and_pushes_out_no_scan(tmp_path_factory, forged):
    flows = oddwire.flows(saved(tmp_path_factory, stories.scans.ATTACKS)).with_columns(revision=0, final=True)
    number = pl.int_range(pl.len())
    many = pl.format("11.0.{}.{}", number // 256, number % 256)
    flood = flows.filter(state="REJ")[[0] * 60_000].with_columns(src_ip=pl.lit("10.8.0.99"))
    flood = flood.with_columns(src_ip=many) if forged else flood.with_columns(dst_ip=many)
    fold = Fold(replace(ATTEMPTS, cap=8000))
    for table in (flows, *flood.iter_slices(5000)):
        fold.add(fold.reduction.summarise(table))
    assert len(fold.summary()) <= 8000 < fold.evicted
    anchors = {finding.anchor for finding in findings(port_scan.DETECTOR, {ATTEMPTS: fold.summary()})}
    assert anchors == {finding.anchor for finding in findings_in(port_scan.DETECTOR, {"flows": flows})}
