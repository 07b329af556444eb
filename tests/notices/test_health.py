import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import urllib3
from prometheus_client.parser import text_string_to_metric_families

import oddwire
from oddwire.notices.metrics import serving_metrics
from oddwire.records.checkup import checkup
from oddwire.records.sensor import Health
from oddwire.site.health import report_health

NOW = datetime(2030, 1, 1, tzinfo=UTC)
WELL = Health(source="eth0\x1b[2J", started=NOW - timedelta(days=1), reported=NOW, last_input=NOW, records=900)


def samples(text):
    families = text_string_to_metric_families(text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


@pytest.mark.parametrize(
    ("change", "faults"),
    [
        ({"lost": {"drops": 1}}, []),
        ({"lost": {"drops": 100}}, ["10.0% of this run's input was lost"]),
        ({"stopped": True}, ["the sensor stopped under a second ago"]),
        ({"reported": NOW - timedelta(minutes=5)}, ["the sensor last reported 5 minutes ago"]),
        ({"last_input": None}, ["no input has come for 24 hours"]),
        ({"behind": True, "problems": ("the disk is full",)}, ["the disk is full", "the sensor is behind its input"]),
    ],
)
def test_what_counts_as_a_fault(change, faults):
    result = checkup(replace(WELL, **change), NOW)
    assert ([*result.faults], result.healthy) == (faults, not faults)


def test_the_command_answers_by_status_and_starts_without_polars(post, cli):
    never = cli("health", "--site", post.site.folder, "--format", "json")
    assert (never.returncode, json.loads(never.stdout)["faults"]) == (1, ["no sensor has run here"])
    report_health(post.site, replace(WELL, reported=(now := datetime.now(UTC)), last_input=now))
    well = cli("health", "--site", post.site.folder, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert (well.returncode, well.stdout.split()[:4]) == (0, ["Sensor", "healthy", "Source", r"eth0\x1b[2J"])
    assert "polars" not in well.stderr
    metrics = cli("health", "--site", post.site.folder, "--format", "prometheus")
    assert samples(metrics.stdout)["oddwire_records_total",] == 900


def test_metrics_are_served_without_addresses():
    skipped = {"from 192.0.2.1": 1, "from 2001:db8::1": 2, 'a "quote"\n': 4}
    with serving_metrics("0", lambda: replace(WELL, skipped=skipped, undelivered={"pager": 5})) as port:
        with urllib3.PoolManager() as pool:
            found = samples(pool.request("GET", f"http://127.0.0.1:{port}/metrics").data.decode())
        with pytest.raises(oddwire.OddwireError, match="already in use"), serving_metrics(port, lambda: None):
            pass
    assert found["oddwire_skipped_total", "from an address"] == 3
    assert found["oddwire_skipped_total", 'a "quote"\n'] == 4
    assert found["oddwire_undelivered_notices", "pager"] == 5


@pytest.mark.parametrize("address", ["", "localhost", "70000", "127.0.0.1:", "::1"])
def test_a_bad_address_for_metrics_is_refused(address):
    with pytest.raises(oddwire.OddwireError, match="no place for metrics"), serving_metrics(address, lambda: None):
        pass


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_units(tmp_path):
    for unit in (Path(__file__).parents[2] / "systemd").glob("*.service"):
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/oddwire/bin/oddwire", sys.executable))
    result = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert (result.returncode, "oddwire" in result.stderr) == (0, False), result.stderr
