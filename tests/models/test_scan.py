from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from labelled_rows import table

import oddwire
from oddwire.api.model_alarms import ALARMS
from oddwire.api.model_scan import stage_of
from oddwire.detectors.contract import Scene
from oddwire.engine.fold import Fold
from oddwire.features.kdd import kdd_batches
from oddwire.incidents.grouping import group
from oddwire.records.networks import Networks
from oddwire.records.tables import FLOW_REVISIONS


def traffic(seed):
    """Ten ordinary clients, and one host that floods."""
    rows = table(seed, normal=1500, flood=300)
    seconds = pl.Series(np.random.default_rng(seed).random(len(rows)) * 3000)
    start = pl.lit(datetime(2024, 1, 1, tzinfo=UTC)) + seconds * timedelta(seconds=1)
    flows = rows.with_row_index("flow_id").with_columns(
        start=start,
        end=start + pl.col("seconds") * timedelta(seconds=1),
        src_ip=pl.format("10.0.0.{}", pl.when(label="flood").then(66).otherwise(pl.col("flow_id") % 10)),
        dst_ip=pl.lit("10.0.1.1"),
        dst_port=80,
        proto=6,
        src_payload_bytes="bytes",
        final=True,
    )
    flows = flows.with_columns(pl.lit(None).alias(name) for name in FLOW_REVISIONS if name not in flows)
    return flows.select(*FLOW_REVISIONS, "label").cast(FLOW_REVISIONS)


def incidents(model, batches):
    stage = stage_of(model)
    fold = Fold(ALARMS)
    for batch in stage.batches({"flows": rows.drop("label")} for rows in batches):
        if ALARMS.table in batch:
            fold.add(fold.reduction.summarise(batch[ALARMS.table]))
    return group(stage.detectors[0].score(Scene(Networks(()), {ALARMS: fold.summary()})))


@pytest.mark.parametrize("columns", ["flows", "kdd"])
def test_the_flooding_host_alone_is_an_alert(columns):
    rows = traffic(0).drop("final", "revision")
    model = oddwire.train(rows if columns == "flows" else pl.concat(kdd_batches([rows])))
    found = incidents(model, [traffic(1)])
    (alert,) = [incident for incident in found if incident.severity.is_alert]
    assert (alert.kind, alert.source, alert.target, alert.flow_count) == ("anomaly", "10.0.0.66", "10.0.1.1", 300)
    assert "on 300 of 300 flows from 10.0.0.66, where normal traffic raises 1%; they resemble flood" in alert.summary
    interim = traffic(1).with_columns(final=False)
    assert {*map(repr, incidents(model, [interim, *traffic(1).reverse().iter_slices(500)]))} == {*map(repr, found)}


def test_a_model_of_other_columns_is_refused():
    with pytest.raises(oddwire.OddwireError, match="not trained on flows or KDD's columns: it needs bytes, seconds"):
        stage_of(oddwire.train(table(), model="c45"))
