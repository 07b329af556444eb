"""Odd rhythms and odd paths."""

from datetime import timedelta
from functools import cache
from statistics import NormalDist

import numpy as np
import polars as pl
import pytest

import oddwire
from oddwire.baseline.courses import COURSES, odd_path, odd_rhythm
from oddwire.baseline.courses.tracks import Track
from oddwire.detectors.contract import Scene
from oddwire.outputs.pictures import plot_of
from oddwire.records.networks import PRIVATE
from oddwire.site.folder import Site
from oddwire.site.knowledge import consulting
from oddwire.synthetic import changes
from oddwire.synthetic.network import MONDAY, Network

OFFICE = Network(12, 100)
HOST, DAY = OFFICE.workstations[1], MONDAY + timedelta(days=8)
TARGET = OFFICE.flows([0]).filter(~pl.col("dst_ip").str.starts_with("10."), dst_port=443)["dst_ip"].mode().min()
ATTACKS = {
    "odd_rhythm": changes.trickle(HOST, DAY + timedelta(hours=16), TARGET, 40, np.random.default_rng(0)),
    "odd_path": changes.theft(HOST, DAY + timedelta(hours=9), OFFICE.servers, TARGET, 3e8),
}
each_course = pytest.mark.parametrize("kind", COURSES)


@cache
def days(first, end):
    return OFFICE.flows(range(first, end))


def saved(folder, *flows):
    pl.concat(flows, how="diagonal").write_parquet(path := folder / "flows.parquet")
    return path


def found(incidents, kind):
    return [one for incident in incidents for one in incident.findings if one.kind == kind and one.severity.is_alert]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("courses")
    oddwire.learn(saved(folder, days(0, 8)), site=folder / "site", detect=[*COURSES])
    return folder / "site"


def random_track(seed, measures, days=6):
    rng = np.random.default_rng(seed)
    hours = np.flatnonzero(rng.random(24 * days) < 0.5) + 24
    return Track(np.zeros_like(hours), hours, rng.lognormal(6, 5, (len(hours), measures)).astype(np.float32))


@pytest.mark.parametrize("seed", range(3))
def test_a_discord_is_the_distance_to_the_nearest_word_that_does_not_overlap(seed):
    track, series = random_track(seed, 2), np.zeros((24 * 9, 2))
    series[track.hours] = np.log1p(track.amounts / [*odd_rhythm.TRIFLES.values()])
    series = (series - series[24:168].mean(0)) / series[24:168].std(0)
    cuts = np.array([-np.inf, *(NormalDist().inv_cdf(number / 16) for number in range(1, 16)), np.inf])

    def word(end):
        return np.digitize(series[end - 11 : end + 1].reshape(6, 2, 2).mean(1), cuts[1:-1])

    def discord(end):
        ends = [24 * day + end % 24 + shift for day in range(1, 8) for shift in (-1, 0, 1)]
        gaps = [(cuts[word(end)] - cuts[word(other) + 1]).clip(0) for other in ends if abs(other - end) >= 12]
        return np.sqrt(2 * np.square(gaps).sum(1)).min(0).max()

    assert odd_rhythm.departure(track, track, track).distance == pytest.approx([*map(discord, track.hours)], abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_path_is_judged_by_the_directed_hausdorff_distance_of_what_has_come_so_far(seed):
    track = random_track(seed, len(odd_path.SPACE))
    points = odd_path.WEIGHTS * np.log1p(track.amounts / odd_path.TRIFLES)
    distance = odd_path.departure(track, track, track).distance
    for row, day in enumerate(track.days):
        so_far = (track.days == day) & (track.hours <= track.hours[row])
        others = (points[track.days == other] for other in {*track.days} - {day})
        apart = [np.linalg.norm((points[so_far][:, None] - one).clip(0), axis=2).min(1).max() for one in others]
        assert distance[so_far].max() == pytest.approx(np.mean(sorted(apart)[:2]), abs=1e-4)


@each_course
def test_with_no_site_the_inputs_own_days_vouch(kind, tmp_path):
    [finding] = found(oddwire.scan(flows := saved(tmp_path, days(0, 9), ATTACKS[kind]), detect=kind), kind)
    assert (finding.source, finding.p_value, finding.first_seen.date()) == (HOST, None, DAY.date())
    assert TARGET in finding.activity["target"]
    assert HOST in finding.summary
    assert max(finding.picture.y) > 0
    assert plot_of(finding).url
    assert not found(oddwire.scan(flows), kind)


@each_course
def test_too_few_days_give_nothing(kind, tmp_path):
    assert not found(scan := oddwire.scan(saved(tmp_path, days(7, 9), ATTACKS[kind]), detect=kind), kind)
    assert f"{kind.replace('_', ' ')}s, for lack of 4 other days to compare with" in scan.inspection.blind_spots
    assert not [*COURSES[kind].detector.score(Scene(PRIVATE, {}))]


@each_course
def test_with_a_site_one_day_is_enough_and_gives_one_alert(kind, site, tmp_path):
    scan = oddwire.scan(saved(tmp_path, days(8, 9), ATTACKS[kind]), site=site, detect=kind)
    [alert] = [alert for alert in scan.alerts if any(one.source == HOST for one in alert.findings)]
    [finding] = found([alert], kind)
    assert finding.p_value < 0.01
    assert not any("other days" in spot for spot in scan.inspection.blind_spots)


def test_a_short_baseline_gives_nothing(tmp_path):
    oddwire.learn(saved(tmp_path, days(7, 8)), site=tmp_path / "site")
    scan = oddwire.scan(saved(tmp_path, days(8, 9), *ATTACKS.values()), site=tmp_path / "site", detect=[*COURSES])
    assert scan.promise.scanned_days == 1
    assert sum("other days" in spot for spot in scan.inspection.blind_spots) == 2
    assert not any(found(scan, kind) for kind in COURSES)


def test_the_learnt_hours_are_ranked_by_the_courses_that_a_scan_names(site):
    with consulting(Site(site)) as knowledge:
        plain, full = (knowledge.judge(1, detect).calibration.thresholds[-1].scores for detect in ([], [*COURSES]))
    assert np.quantile(full, 0.98) > np.quantile(plain, 0.98)


@pytest.mark.slow
def test_a_sensor_reports_a_day_that_is_not_over(tmp_path):
    (site := Site(tmp_path / "site", create=True)).settings_file.write_text(f"detect = {[*COURSES]}")
    oddwire.learn(saved(tmp_path, days(0, 8)), site=site.folder)
    flows = pl.concat([days(8, 9), *ATTACKS.values()], how="diagonal").filter(pl.col("start").dt.hour() < 21)
    flows.sort("start").write_csv(log := tmp_path / "flows.csv")
    incidents = [update.incident for update in oddwire.watch(log, site=site.folder, once=True)]
    assert all(HOST in {one.source for one in found(incidents, kind)} for kind in COURSES)
