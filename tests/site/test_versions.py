"""A site that an earlier release stored must open whole. Never make these folders anew."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import oddwire


@pytest.mark.parametrize("refitted", [False, True])
def test_version_3(tmp_path, refitted):
    site = shutil.copytree(Path(__file__).with_name("version_3"), tmp_path / "site")
    if refitted:
        with closing(sqlite3.connect(site / "site.db")) as database, database:
            database.execute("DELETE FROM fit")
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
