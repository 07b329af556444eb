import json
import shutil
from datetime import timedelta
from pathlib import Path

import jsonschema
import polars as pl
import pytest

import oddwire
from oddwire.synthetic.network import MONDAY, Network

CHANGE = MONDAY + timedelta(15)


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    """A site that has learnt two weeks, and four more days, from the second of which all hosts send eightfold."""
    folder, start = tmp_path_factory.mktemp("days"), pl.col("start")
    flows = Network(hosts=30).flows(range(18))
    flows = flows.with_columns(pl.col("src_bytes") * pl.when(start >= CHANGE).then(8).otherwise(1))
    for (day,), rows in flows.group_by((start - MONDAY).dt.total_days().clip(13)):
        rows.write_parquet(folder / f"{day}.parquet")
    assert oddwire.learn(folder / "13.parquet", site=folder / "site").changes == ()
    return [folder / f"{day}.parquet" for day in range(14, 18)]


@pytest.fixture
def site(days, tmp_path):
    return shutil.copytree(days[0].parent / "site", tmp_path / "site")


def test_a_change_is_reported_once_however_the_days_are_scanned(days, site, tmp_path):
    other = shutil.copytree(site, tmp_path / "other")
    scan = oddwire.scan(days, site=site, report=tmp_path / "report.html")
    (change,) = scan.changes
    assert abs(change.began - CHANGE) < timedelta(hours=12)
    assert change.moved["upload_bytes"] > 3
    assert "connections" not in change.moved
    assert [one for day in (*days, days[-2]) for one in oddwire.scan(day, site=other).changes] == [change]
    assert oddwire.status(site).changes == (change,)
    assert "changed abruptly" in (tmp_path / "report.html").read_text()
    line = json.loads(oddwire.export(scan, "json").splitlines()[-1])
    jsonschema.validate(line, json.loads((Path(__file__).parents[2] / "docs" / "incident.schema.json").read_text()))
    assert (line["kind"], line["severity"], line["summary"]) == ("drift", "info", str(change))


def test_later_hours_wait_until_the_change_is_accepted(cli, days, site):
    said = cli("learn", *days, "--site", site).stdout
    assert "changed abruptly" in said
    assert "--accept-change" in said
    status = json.loads(cli("status", "--site", site, "--format", "json").stdout)
    assert status["changes"][0]["held"]
    assert status["promise"]["learnt_days"] == pytest.approx(15, abs=0.5)
    accepted = oddwire.learn(days[-1], site=site, accept_change=True)
    assert (accepted.changes, accepted.status.changes[0].held, accepted.status.promise.learnt_days) == ((), False, 18)


def test_a_baseline_that_starts_after_the_change_is_not_held(days, site):
    assert oddwire.learn(days, site=site).changes[0].held
    oddwire.roll_back(site, 0)
    assert oddwire.learn(days[-1], site=site).status.promise.learnt_days == 1
