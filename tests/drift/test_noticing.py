from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from oddwire.baseline.measures import MEASURES
from oddwire.drift.noticing import changes_in, continues, online_p_values
from oddwire.drift.pulse import Pulse, pulse_of
from oddwire.drift.rhythm import Weeks
from oddwire.synthetic.network import MONDAY

DAY, HOST = pl.col("day"), pl.col("host")


def office(days, hosts=30, seed=0):
    """Host-hours with office hours, a busy Friday, and a mood that all hosts share for hours on end."""
    rng, hours = np.random.default_rng(seed), np.arange(24 * days)
    rhythm = 1 + 4 * (abs(hours % 24 - 12) < 5) * np.array([1, 1, 1, 1, 3, 0, 0])[hours // 24 % 7]
    mood = np.exp(0.05 * np.convolve(rng.normal(size=len(hours) + 19), 0.7 ** np.arange(20), "valid"))
    usual = (np.outer(rhythm * mood, rng.lognormal(0, 0.7, hosts))).ravel()
    rows = {name: usual * rng.lognormal(0, 0.4, len(usual)) * (1e5 if "bytes" in name else 5) for name in MEASURES}
    rows = pl.DataFrame({"hour": hours.repeat(hosts), "host": np.tile(np.arange(hosts), len(hours)), **rows})
    return rows.with_columns(window=MONDAY + pl.duration(hours="hour"), day=pl.col("hour") / 24)


def uploading(hours, factor, when=True):
    return hours.with_columns(pl.col("upload_bytes") * pl.when(when).then(factor).otherwise(1))


def changes(hours, timezone="UTC"):
    return [*changes_in(pulse_of(hours), timezone, 0)]


def test_an_unchanged_year_is_quiet_and_its_p_values_are_uncorrelated():
    hours = office(365, hosts=10)
    assert changes(hours) == []
    for p in online_p_values(Weeks(pulse_of(hours), "UTC").surprises()[1], 0):
        assert max(abs(np.corrcoef(p[lag:], p[:-lag])[0, 1]) for lag in (1, 2, 24)) < 0.06


@pytest.mark.parametrize("factor", [0.3, 2, 10])
@pytest.mark.parametrize("day", [14, 40.5])
def test_a_step_is_reported_once_with_its_start_and_size(factor, day):
    (change,) = changes(uploading(office(80), factor, day <= DAY))
    assert abs(change.began - MONDAY - timedelta(day)) <= timedelta(hours=3)
    assert change.noticed - change.began < timedelta(4)
    assert (change.moved, change.abrupt) == ({"upload_bytes": pytest.approx(factor, rel=0.2)}, True)


def test_new_hosts_are_a_change():
    (change,) = changes(office(30).filter((HOST < 15) | (DAY >= 20)))
    assert change.moved["active_hosts"] == 2


def test_a_trend_is_one_gradual_change():
    first, *later = found = changes(uploading(office(140), 1.15 ** ((DAY - 21) / 7), DAY >= 21))
    assert not first.abrupt
    assert later
    assert all(map(continues, later, found))


@pytest.mark.parametrize("hosts", [1, 3, 30])
def test_one_host_is_not_the_site(hosts):
    assert changes(uploading(office(50, hosts), 1e5, (DAY >= 20) & (HOST == 0))) == []
    assert changes(office(50, hosts + 1).filter((DAY < 20) | (HOST > 0))) == []


def test_a_holiday_and_a_gap_are_no_change():
    assert changes(uploading(office(50), 0.1, DAY.floor() == 23).filter(~DAY.is_between(30, 41.3))) == []


def test_the_rhythm_follows_the_local_clock():
    local = pl.col("window").dt.replace_time_zone("Europe/Paris", ambiguous="earliest", non_existent="null")
    hours = office(250, hosts=5).with_columns(local.dt.convert_time_zone("UTC")).drop_nulls()
    spreads = [Weeks(pulse_of(hours), zone).surprises()[1].std() for zone in ("Europe/Paris", "UTC")]
    assert spreads[0] < 0.9 * spreads[1]


def test_looking_every_few_hours_finds_the_same():
    whole = pulse_of(hours := uploading(office(24), 3, DAY >= 20.3))
    parts = ((Pulse(whole.hours[:end], whole.figures[:end]), whole.hours[end - 7]) for end in range(450, 577, 7))
    assert next(change for pulse, fresh in parts for change in changes_in(pulse, "UTC", 0, fresh)) == changes(hours)[0]
