import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

import oddwire
from oddwire.detectors.signatures import HITS
from oddwire.engine.fold import Fold
from oddwire.readers.text import lines

START = datetime(2024, 5, 1, tzinfo=UTC)


def alert(name, priority, source="10.0.0.1", target="192.0.2.1", minute=0):
    rule = {"signature_id": sum(name.encode()), "signature": name, "severity": priority}
    ends = {"src_ip": source, "src_port": 40000 + minute, "dest_ip": target, "dest_port": 80, "proto": "TCP"}
    stamp = (START + timedelta(minutes=minute)).isoformat()
    return json.dumps({"timestamp": stamp, "event_type": "alert", **ends, "alert": rule}) + "\n"


@pytest.mark.parametrize("chunk_size", [4000, 1 << 20])
def test_a_hosts_hits_are_one_incident_until_a_quiet_gap(save, monkeypatch, chunk_size):
    monkeypatch.setattr(lines, "CHUNK_SIZE", chunk_size)
    hits = [alert("Odd agent", 2, minute=minute) for minute in range(100)]
    first, later = oddwire.scan(save("".join([*hits, alert("Trojan", 1), alert("Odd agent", 2, minute=2000)])))
    assert (first.kind, first.severity, first.source, first.port) == ("signature", "high", "10.0.0.1", 80)
    assert (first.flow_count, later.flow_count, later.severity) == (100, 1, "medium")
    assert '"Trojan" and 1 other rule 101 times' in first.summary
    assert [rule["hits"] for rule in first.findings[0].evidence["signatures"]] == [1, 100]


@pytest.mark.parametrize(
    ("name", "priority", "severity"),
    [("x", 3, "low"), ("x", 255, "info"), ("x", None, "low"), ("ET POLICY curl", 1, "low"), ("ET INFO x", 2, "low")],
)
def test_informational_rules_are_not_alerts(save, name, priority, severity):
    assert [incident.severity for incident in oddwire.scan(save(alert(name, priority)))] == [severity]


def test_what_the_whole_internet_trips_is_context(save):
    noise = [alert("Listed host", 2, f"198.51.100.{n}", "10.0.0.1") for n in range(1, 50)]
    scan = oddwire.scan(save("".join([*noise, alert("Exploit", 2, "203.0.113.9", "10.0.0.1")])))
    assert [(it.severity, it.source_count, it.target) for it in scan] == [
        ("medium", 1, "10.0.0.1"),
        ("low", 49, "10.0.0.1"),
    ]


def test_hits_on_frames_without_addresses_make_no_incident(save):
    assert not oddwire.scan(save(alert("SURICATA short frame", 3, None, None)))


def test_a_storm_pushes_out_no_other_rule(save):
    storm = [alert("Storm", 1, target=f"192.0.2.{n}", minute=5) for n in range(200)]
    fold = Fold(replace(HITS, cap=20))
    fold.add(fold.reduction.summarise(oddwire.flows(save("".join([alert("Rare", 2), *storm])), table="alerts")))
    assert "Rare" in fold.summary()["signature"]
    assert fold.evicted == 191
