from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddwire
from oddwire.baseline.observing import Observations
from oddwire.site.folder import Site
from oddwire.site.lessons import Lessons
from oddwire.synthetic import changes
from oddwire.synthetic.network import MONDAY

START = pl.col("start")


def at(day, hour):
    return MONDAY + timedelta(days=day, hours=hour)


def sweep(host, start):
    rows = changes.logins(host, start, [f"10.9.0.{number}" for number in range(1, 250)], 445)
    nothing = dict.fromkeys(("dst_bytes", "dst_packets", "src_payload_bytes", "dst_payload_bytes"), pl.lit(0, pl.Int64))
    state = pl.lit("S0", rows["state"].dtype)
    return rows.with_columns(start=start, end=start, state=state, **nothing)


def learnt_hours(site):
    with Site(site).reading() as database:
        hours = Observations.merged([lesson.seen for lesson in Lessons(database).remembered(24)]).hours
    return hours.select("host", "window", "connections", "upload_bytes")


def test_a_day_counts_once_however_it_is_cut(office, table, tmp_path):
    day, cut = office.flows([0]), at(0, 10.5)
    halves = [table(day.filter(cut <= START)), table(day.filter(cut > START))]
    whole = oddwire.learn(table(day), site=tmp_path / "whole").status
    for piece in (*halves, halves[0]):
        pieces = oddwire.learn(piece, site=tmp_path / "pieces").status
    assert pieces.promise.learnt_days == whole.promise.learnt_days == 1
    assert_frame_equal(learnt_hours(tmp_path / "pieces"), learnt_hours(tmp_path / "whole"))


def test_days_count_observed_time_and_too_little_leaves_the_defaults(office, table, tmp_path):
    flows = office.flows([0, 30]).filter(START.dt.hour().is_between(9, 11))
    learnt = oddwire.learn(table(flows.filter(src_ip=office.workstations[0])), site=tmp_path).status.promise
    assert learnt.learnt_days <= 6 / 24
    assert set(learnt.support.values()) == {"unsupported"}
    [alert] = oddwire.scan(table(office.flows([31]), sweep(office.workstations[0], at(31, 9))), site=tmp_path).alerts
    assert (alert.kind, alert.p_value) == ("host_sweep", None)


def test_an_attack_is_listed_and_not_learnt(office, table, site):
    host = office.workstations[0]
    learnt = oddwire.learn(
        table(office.flows(range(7, 11)), *(sweep(host, at(day, 9)) for day in range(7, 11))), site=site
    )
    assert [incident.kind for incident in learnt.screened] == ["host_sweep"] * 4
    [alert] = oddwire.scan(table(sweep(host, at(11, 9))), site=site).alerts
    assert alert.kind == "host_sweep"
    assert alert.p_value < 0.001


def test_a_baseline_that_is_all_screened_out_supports_nothing(office, table, tmp_path):
    attack = sweep(host := office.workstations[0], at(0, 9))
    with pytest.raises(oddwire.OddwireError, match="anything but attack"):
        oddwire.learn(table(attack), site=tmp_path)
    learnt = oddwire.learn(table(attack, changes.upload(host, at(0, 9), "99.0.0.1", 1e5)), site=tmp_path)
    assert learnt.status.promise.learnt_days == 0
    assert [alert.kind for alert in oddwire.scan(table(office.flows([0]), attack), site=tmp_path).alerts] == [
        "host_sweep"
    ]


def test_input_without_flows_is_scanned_but_not_learnt(site, save):
    line = "2025-03-10T09:00:{:02}+00:00 gate sshd[7]: Failed password for root from 99.0.0.1 port 4000 ssh2\n"
    log = save("".join(map(line.format, range(60))))
    with pytest.raises(oddwire.OddwireError, match="has none"):
        oddwire.learn(log, site=site)
    assert [alert.kind for alert in oddwire.scan(log, site=site).alerts] == ["password_guessing"]


def test_rolling_back_and_forward(office, table, site):
    oddwire.learn(table(office.flows([7])), site=site)
    assert [oddwire.roll_back(site, number).promise.learnt_days for number in (1, 2)] == [7, 8]
    assert oddwire.roll_back(site, 0).promise is None
    with pytest.raises(oddwire.OddwireError, match="no baseline 3"):
        oddwire.roll_back(site, 3)


def test_an_update_that_would_hide_a_confirmed_attack_is_refused(office, table, fresh):
    def uploads(hosts, days):
        return [changes.upload(host, at(day, 3), "99.0.0.1", 4e6) for host in hosts for day in days]

    oddwire.learn(table(office.flows(range(4))), site=fresh)
    [attack] = oddwire.scan(table(*uploads(office.workstations[:1], [4])), site=fresh).alerts
    oddwire.label(fresh, attack.id, "attack")
    with pytest.raises(oddwire.OddwireError, match=f"miss the confirmed attack {attack.id}"):
        oddwire.learn(table(office.flows(range(5, 12)), *uploads(office.workstations, range(5, 12))), site=fresh)
    assert len(oddwire.status(fresh).lessons) == 1
    assert oddwire.learn(table(office.flows([5])), site=fresh).status.promise.learnt_days == 5
