import re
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


def test_a_nightly_job_is_listed_once_and_sinks_when_it_is_called_benign(office, table, site, cli):
    def job(day):
        return changes.upload(office.servers[0], at(day, 1), "99.0.0.1", 3e9)

    said = cli("learn", table(*map(job, (4, 5, 6)), office.flows([6])), "--site", site).stdout
    assert said.count("exfiltration") == 1
    [alert] = oddwire.scan(tonight := table(job(7)), site=site).alerts
    assert "label one benign" in alert.findings[0].usual
    oddwire.label(site, re.search(r"(\w+) +\w+ +exfiltration", said)[1], "benign")
    assert not oddwire.scan(tonight, site=site).alerts


def test_a_learnt_anomaly_is_listed_and_can_be_labelled(office, table, fresh):
    host, *clients = office.workstations[:4]
    flows = table(office.flows(range(4)), changes.serving(host, at(2, 11), clients, 4443))
    [suspect] = (one for one in oddwire.learn(flows, site=fresh).suspects if one.port == 4443)
    assert not suspect.severity.is_alert
    oddwire.label(fresh, suspect.id, "attack")
    assert suspect.id not in [one.id for one in oddwire.learn(flows, site=fresh).suspects]


def test_an_hour_far_beyond_the_rest_does_not_take_the_only_rank(office, table, fresh):
    steady = [changes.upload("10.1.0.1", at(0, hour), "99.0.0.1", 2e5 + 4e3 * hour) for hour in range(0, 24, 2)]
    poison, attack = (changes.upload("10.1.0.1", at(day, 4), "99.0.0.1", size) for day, size in ((0, 2e7), (1, 4e6)))
    (fresh / "settings.toml").write_text("false_alarms_per_day = 3")
    assert [one.first_seen.hour for one in oddwire.learn(table(*steady, poison), site=fresh).suspects] == [4]
    assert oddwire.scan(table(attack), site=fresh).alerts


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
