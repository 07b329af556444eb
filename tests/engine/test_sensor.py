"""The sensor's rounds, days and journal, on made-up deliveries."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from threading import Event

import polars as pl
import pytest
from watching import Replay, assert_as_scanned, replayed, sensor_on

import oddwire
from oddwire.engine.live.keeper import Keeper
from oddwire.errors import OddwireError
from oddwire.site.journal import Journal
from oddwire.synthetic.changes import logins, upload
from oddwire.synthetic.network import MONDAY, Network

NETWORK = Network(12, seed=3)
INTRUDER, SERVER = NETWORK.workstations[0], NETWORK.servers[0]


def knocks(hour, ports, source=INTRUDER):
    start = MONDAY + timedelta(hours=hour) + pl.duration(seconds=pl.int_range(pl.len()))
    rows = logins(source, MONDAY, [SERVER] * len(ports), 0).with_columns(dst_port=pl.Series(ports, dtype=pl.Int32))
    refused = {"src_packets": 1, "dst_packets": 1, "src_bytes": 44, "dst_bytes": 40, "state": "REJ"}
    refused |= {"src_payload_bytes": 0, "dst_payload_bytes": 0}
    return rows.with_columns(start=start, end=start, **{key: pl.lit(value) for key, value in refused.items()}).cast(
        rows.schema
    )


def in_parts(days, every, *planted):
    flows = pl.concat([NETWORK.flows(range(days)), *planted], how="diagonal").sort("start")
    flows = flows.with_columns(flow_id=pl.int_range(pl.len()), part=pl.col("start").dt.truncate(every))
    return flows.partition_by("part", include_key=False)


def scanned(parts, folder):
    pl.concat(parts).write_parquet(folder / "flows.parquet")
    return oddwire.scan(folder / "flows.parquet")


def test_an_attack_that_is_split_over_two_runs_is_one_incident(tmp_path):
    parts = [knocks(hour, range(100 * hour, 100 * hour + 6)) for hour in range(1, 9)]
    told = [update for end in (1, 2, 5, 8, 8) for update in replayed(tmp_path / "site", parts[:end])]
    assert Counter(update.news for update in told)["new"] == len({update.incident.id for update in told}) == 1
    assert_as_scanned(tmp_path / "site", scanned(parts, tmp_path))


def test_growth_is_stored_each_round_but_seldom_told(tmp_path):
    told = replayed(tmp_path, [*knocks(1, range(1000, 1800)).iter_slices(100)])
    assert [(update.news, update.incident.flow_count) for update in told] == [("new", 100), ("updated", 800)]


@pytest.mark.slow
def test_it_learns_each_day_and_forgets_summaries_but_not_incidents(tmp_path):
    theft = upload(INTRUDER, MONDAY + timedelta(days=4, hours=3), "198.51.100.7", 3e8)
    parts = in_parts(5, "12h", knocks(10, range(2000, 2100)), theft)
    with sensor_on(tmp_path, Replay(parts)) as sensor:
        told = [*sensor.run(Event())]
        scene, _ = sensor._analysis.summaries.scene()
    assert scene[sensor.keeper.reductions[0]]["window"].min() >= MONDAY + timedelta(days=3)
    status = oddwire.status(tmp_path)
    assert len(status.lessons) == 4
    assert 3.9 < status.promise.learnt_days < 4.8
    assert 3 < status.promise.scanned_days < 4
    assert [update.news for update in told if update.incident.kind == "port_scan"] == ["new"]
    alerts = oddwire.history(tmp_path)
    assert [one.flow_count for one in alerts if one.kind == "port_scan"] == [100]
    assert any(one.target == "198.51.100.7" and one.severity.is_alert for one in alerts)


@pytest.mark.slow
def test_an_attack_that_outlasts_the_memory_counts_each_flow_once(tmp_path):
    planted = [knocks(hour, range(3000 + 40 * hour, 3040 + 40 * hour)) for hour in range(0, 96, 4)]
    replayed(tmp_path, parts := in_parts(4, "1d", *planted))
    kept, found = (
        [(one.flow_count, one.first_seen, one.last_seen) for one in incidents if one.kind == "port_scan"]
        for incidents in (oddwire.history(tmp_path), scanned(parts, tmp_path))
    )
    assert kept == found != []


@pytest.mark.slow
def test_late_rows_are_counted_and_still_judged(tmp_path):
    with sensor_on(tmp_path, Replay([*in_parts(2, "1d"), knocks(2, range(500, 600))])) as sensor:
        told = [*sensor.run(Event())]
    assert (sensor.late, told[-1].incident.kind) == (100, "port_scan")


def test_a_capture_that_is_piped_in_again_doubles_nothing(tmp_path):
    class Piped(Replay):
        def deliveries(self, resume, stop):
            return (replace(delivery, position={}) for delivery in super().deliveries({}, stop))

    parts = [knocks(1, range(100, 200))]
    for news in (["new"], []):
        with sensor_on(tmp_path / "site", Piped(parts)) as sensor:
            assert [update.news for update in sensor.run(Event())] == news
    assert_as_scanned(tmp_path / "site", scanned(parts, tmp_path))


def test_alerts_go_on_while_the_journal_cannot_be_written(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OddwireError("the disk is full")

    with monkeypatch.context() as patch, sensor_on(tmp_path, Replay([knocks(1, range(100, 200))])) as sensor:
        patch.setattr(Journal, "write", full)
        assert [update.news for update in sensor.run(Event())] == ["new"]
    assert [*sensor.problems.values()] == ["the disk is full"]
    assert replayed(tmp_path, []) == []
    assert len(oddwire.history(tmp_path)) == 1


class KilledError(Exception):
    pass


@pytest.mark.parametrize(
    "step", ["refresh", *(pytest.param(step, marks=pytest.mark.slow) for step in ("keep", "settle", "learn"))]
)
def test_a_kill_while_a_day_is_closed_loses_and_doubles_nothing(step, tmp_path, monkeypatch):
    flows = pl.concat(in_parts(2, "1d", knocks(10, range(2000, 2100))))
    parts, original = [flows.filter(pl.col("end") < MONDAY + timedelta(hours=30))], getattr(Keeper, step)

    def killed(keeper, *arguments, **options):
        if sensor.days.is_over and (step != "refresh" or oddwire.status(tmp_path).lessons):
            raise KilledError
        return original(keeper, *arguments, **options)

    with sensor_on(tmp_path, Replay(parts)) as sensor, monkeypatch.context() as patch:
        patch.setattr(Keeper, step, killed)
        with pytest.raises(KilledError):
            next(sensor.run(Event()))
    told = [update.news for update in replayed(tmp_path, parts) if update.incident.kind == "port_scan"]
    assert told == ["new"] * (step == "keep")
    assert [one.flow_count for one in oddwire.history(tmp_path) if one.kind == "port_scan"] == [100]
    assert len(oddwire.status(tmp_path).lessons) == 1


def test_a_damaged_journal_says_what_to_do(tmp_path):
    (tmp_path / "sensor.db").write_text("not a database")
    with pytest.raises(OddwireError, match="delete it"):
        replayed(tmp_path, [])


def test_a_site_has_one_sensor(tmp_path):
    with sensor_on(tmp_path, Replay([])), pytest.raises(OddwireError, match="another sensor is running"):
        replayed(tmp_path, [])
