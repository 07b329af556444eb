"""A site that an earlier release stored must open whole. Never make these folders anew."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import oddwire
from oddwire.site.database import STEPS
from oddwire.site.folder import Site
from oddwire.site.history.reader import History
from oddwire.site.index import Index

KEPT = Path(__file__).parent


def copied(name, tmp_path, refitted=False):
    site = shutil.copytree(KEPT / name, tmp_path / "site")
    if refitted:
        with closing(sqlite3.connect(site / "site.db")) as database, database:
            database.execute("DELETE FROM fit")
    return site


def test_todays_version_is_kept():
    assert (KEPT / f"version_{len(STEPS)}").is_dir()


@pytest.mark.parametrize("refitted", [False, True])
def test_version_3(tmp_path, refitted):
    site = copied("version_3", tmp_path, refitted)
    incidents = {(incident.id, incident.kind, incident.flow_count) for incident in oddwire.history(site)}
    assert incidents == {
        ("6bc4b6e1c40d", "beacon", 30),
        ("bb756ff07ebc", "remote_control", 80),
        ("47187542179a", "anomaly", 107),
    }
    assert [incident.id for incident in oddwire.history(site, allowed=True)] == ["6e9ce0c751f9"]
    assert [(one.incident, one.attack, one.who) for one in oddwire.verdicts(site)] == [
        ("6bc4b6e1c40d", True, "analyst")
    ]
    status = oddwire.status(site)
    assert (sum(status.hosts.values()), status.promise.learnt_days) == (5, pytest.approx(71 / 24))


OPEN_SCAN, THEFT, SUSPECT, BENIGN = "640e527e45fd", "b085ada40a55", "77f750e0593c", "69c56f962486"
ALLOWED, WITHDRAWN = "f033ab13a95e", "40808ec08f01"


@pytest.mark.parametrize("refitted", [False, True])
def test_version_4(tmp_path, refitted):
    site = copied("version_4/site", tmp_path, refitted)
    assert [(one.id, one.kind, one.severity, one.flow_count) for one in oddwire.history(site)] == [
        (OPEN_SCAN, "port_scan", "medium", 60),
        (THEFT, "exfiltration", "medium", 4),
        (SUSPECT, "anomaly", "low", 1),
        (BENIGN, "port_scan", "info", 60),
    ]
    assert [one.id for one in oddwire.history(site, allowed=True)] == [ALLOWED]
    assert [one.target for one in oddwire.history(site, WITHDRAWN)] == ["198.51.100.7"]
    assert {(one.incident, one.attack) for one in oddwire.verdicts(site)} == {(THEFT, True), (BENIGN, False)}
    status = oddwire.status(site)
    assert (len(status.lessons), sum(status.hosts.values()), status.promise.learnt_days) == (2, 6, 3)
    flows = oddwire.search(site)
    assert len(flows) == 231
    assert oddwire.search(site, host="203.0.113.80")["src_bytes"].sum() == 4e9
    history, host = History(Site(site)), flows["src_ip"][-1]  # the oldest flows are rolled up
    counts = history.peers(host)["flows"].sum(), history.timeline(host)["flows"].sum()
    assert counts == (len(oddwire.search(site, host=host)),) * 2
    assert [(peer.name, peer.indicators) for peer in oddwire.peers(site)] == [("branch", ("203.0.113.66",))]
    assert oddwire.health(site).sensor.undelivered == {"log": 3}
    with Site(site).reading() as database:
        cards = Index(database).since(0)
    assert {name for name in cards if cards[name]} == {OPEN_SCAN, THEFT, SUSPECT, BENIGN, ALLOWED}


def test_a_sensor_carries_on_in_version_4(tmp_path, save):
    """It had read `flows.csv`, which ends within a port scan, and could not deliver its notices."""
    site = copied("version_4/site", tmp_path)
    log = save(b"".join((KEPT / "version_4" / name).read_bytes() for name in ("flows.csv", "later.csv")))
    told = [(one.news, one.incident.id, one.incident.flow_count) for one in oddwire.watch(log, site=site, once=True)]
    assert told == [("updated", OPEN_SCAN, 100)]
    assert (oddwire.health(site).sensor.records, len(oddwire.search(site))) == (40, 231 + 40)
    notices = map(json.loads, (site / "alerts.jsonl").read_text().splitlines())
    assert [(notice["news"], notice["id"]) for notice in notices] == [
        ("new", WITHDRAWN),
        ("new", OPEN_SCAN),
        ("withdrawn", WITHDRAWN),
        ("updated", OPEN_SCAN),
    ]
