from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from oddwire.features import flows as ordering
from oddwire.features.kdd import KDD_FLOWS, kdd_batches
from oddwire.readers.labelled.published import KDD_CONTENT
from oddwire.records.tables import FLOWS


def flows_of(seconds, **columns):
    start = pl.Series([datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=float(each)) for each in seconds])
    rows = pl.DataFrame({"start": start, "end": start + timedelta(seconds=1.5), **columns}).with_row_index("flow_id")
    return rows.with_columns(pl.lit(None).alias(name) for name in FLOWS if name not in rows).cast(FLOWS)


@pytest.fixture(scope="module")
def busy():
    random, size = np.random.default_rng(0), 600
    return flows_of(
        np.sort(random.integers(0, 400, size) / 10),
        dst_ip=random.choice(["10.0.0.1", "10.0.0.2", "10.0.0.3"], size),
        src_port=random.integers(2000, 2004, size),
        dst_port=random.choice([22, 80, 25], size),
        state=random.choice(["SF", "S0", "REJ"], size),
        proto=6,
    )


def test_windows_follow_their_definitions(busy):
    rows = busy.to_dicts()
    for at, found in enumerate(pl.concat(kdd_batches([busy])).to_dicts()):
        own = rows[at]
        recent = [row for row in rows[: at + 1] if own["start"] - row["start"] <= timedelta(seconds=2)]
        expected = {}
        for prefix, window in (("", recent), ("dst_host_", rows[max(0, at - 99) : at + 1])):
            host, service = ([row for row in window if row[key] == own[key]] for key in ("dst_ip", "dst_port"))

            def share(peers, key, value):
                return sum(row[key] == value for row in peers) / len(peers)

            expected |= {
                f"{prefix}count": len(host),
                f"{prefix}srv_count": len(service),
                f"{prefix}serror_rate": share(host, "state", "S0"),
                f"{prefix}rerror_rate": share(host, "state", "REJ"),
                f"{prefix}srv_serror_rate": share(service, "state", "S0"),
                f"{prefix}srv_rerror_rate": share(service, "state", "REJ"),
                f"{prefix}same_srv_rate": share(host, "dst_port", own["dst_port"]),
                f"{prefix}diff_srv_rate": 1 - share(host, "dst_port", own["dst_port"]),
                f"{prefix}srv_diff_host_rate": 1 - share(service, "dst_ip", own["dst_ip"]),
            }
        expected["dst_host_same_src_port_rate"] = share(host, "src_port", own["src_port"])
        assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.0051)


def test_the_order_and_size_of_batches_do_not_matter(busy, monkeypatch):
    whole = pl.concat(kdd_batches([busy]))
    monkeypatch.setattr(ordering, "MARK_EVERY", 10)
    monkeypatch.setattr(ordering, "MARKS_AT_ONCE", 4)
    parts = [*kdd_batches(busy.sample(fraction=1, shuffle=True, seed=0).iter_slices(70))]
    assert len(parts) > 10
    assert_frame_equal(pl.concat(parts), whole)


def test_basic_columns_and_what_the_traffic_cannot_give():
    flows = flows_of(
        range(4),
        src_ip="10.0.0.1",
        dst_ip=["10.0.0.2", "10.0.0.2", "10.0.0.2", "10.0.0.1"],
        proto=[6, 17, 1, 6],
        src_port=[4000, 4000, 8, 999],
        dst_port=[80, 53, 0, 999],
        state=["REJ", "S0", "OTH", None],
        src_payload_bytes=[10, 20, 30, None],
    )
    rows = pl.concat(kdd_batches([flows.with_columns(label=pl.lit("x"))]))
    assert rows.select("duration", "protocol_type", "service", "flag", "src_bytes", "land", "label").rows() == [
        (1.5, "tcp", "http", "REJ", 10, 0, "x"),
        (1.5, "udp", "domain_u", "SF", 20, 0, "x"),
        (1.5, "icmp", "eco_i", "SF", 30, 0, "x"),
        (1.5, "tcp", "private", None, None, 1, "x"),
    ]
    assert rows["serror_rate"].to_list() == [0, 0, 0, None]
    assert not any(rows[name].count() for name in KDD_CONTENT)


def test_no_flows_give_the_columns_alone():
    assert_frame_equal(pl.concat(kdd_batches([FLOWS.to_frame()])), KDD_FLOWS.to_frame())
