import csv
import io
import json
import re
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import jsonschema
import pytest
import stix2
from made_up import HOSTILE, NOW, hostile, scan_of, seen

import oddwire
from oddwire import Severity
from oddwire.outputs.formats import MODULES

MIXED = scan_of(
    seen("beacon", "10.0.0.5", "203.0.113.1", technique="T1071.001"),
    seen("exfiltration", "10.0.0.6", "2001:db8::1"),
    seen("password_guessing", "203.0.113.2", "10.0.0.22"),
    seen("web_attack", "203.0.113.3", None),
    seen("password_guessing", "10.0.0.66", "10.0.0.22"),
    seen("port_scan", "203.0.113.4", "10.0.0.66", forgeable=True),
    hostile(),
    seen("indicator", "10.0.0.7", "203.0.113.9", evidence={"indicators": [{"indicator": "203.0.113.8/30"}]}),
    # None of these adds an address.
    seen("flood", "10.0.0.5", "198.51.100.1"),
    seen("flood", "198.51.100.2", "10.0.0.80", forgeable=True),
    seen("flood", "198.51.100.3", "10.0.0.80", technique="T1498.002"),
    seen("generated_domains", "10.0.0.7", "198.51.100.4", 53),
    seen("indicator", "10.0.0.7", "198.51.100.5", evidence={"indicators": [{"indicator": "t13d1516h2_8daaf6152771"}]}),
    seen("signature", "10.0.0.7", "198.51.100.6"),
    seen("beacon", "10.0.0.7", "10.0.0.8"),
    seen("beacon", "10.0.0.7", "224.0.0.1"),
    seen("password_guessing", "198.51.100.7", "10.0.0.22", severity=Severity.LOW),
)
SETS = {
    "offenders_v4": ["203.0.113.1", "203.0.113.2", "203.0.113.3", "203.0.113.9"],
    "offenders_v6": ["2001:db8::1"],
    "insiders_v4": ["10.0.0.66"],
    "unproven_v4": ["203.0.113.4"],
}


@pytest.fixture(scope="module")
def demo():
    return oddwire.demo()


def lines(scan, name):
    return [json.loads(line) for line in oddwire.export(scan, name).splitlines()]


def test_json_follows_the_published_schema(demo):
    schema = json.loads((Path(__file__).parents[2] / "docs" / "incident.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
    validator.check_schema(schema)
    for incident in (*lines(demo, "json"), *lines(MIXED, "json")):
        validator.validate(incident)
        assert not validator.is_valid({**incident, "undocumented": 1})


def test_eve_reads_back_as_suricatas_alerts(save):
    events = lines(MIXED, "eve")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+0000", events[0]["timestamp"])
    assert events[6]["alert"]["metadata"]["summary"] == [HOSTILE]
    assert "dest_ip" not in events[3]
    alerts = oddwire.flows(save(oddwire.export(MIXED, "eve")), table="alerts")
    assert alerts.select("time", "src_ip", "dst_ip", "dst_port", "proto", "priority").rows() == [
        (NOW, one.source, one.target, one.port, 6, 1 if one.severity.is_alert else 3) for one in MIXED
    ]
    assert alerts["signature_id"].n_unique() == len({incident.kind for incident in MIXED})


def test_ecs_has_its_fields_and_types():
    event, *others = lines(MIXED, "ecs")
    assert datetime.fromisoformat(event["@timestamp"]) == NOW
    assert (event["event"]["kind"], event["event"]["duration"]) == ("alert", 5 * 10**9)
    assert (event["source"], event["destination"]) == ({"ip": "10.0.0.5"}, {"ip": "203.0.113.1", "port": 443})
    assert event["network"] == {"iana_number": "6", "transport": "tcp"}
    technique = event["threat"]["technique"]
    assert (technique["id"], technique["subtechnique"]["id"]) == (["T1071"], ["T1071.001"])
    assert others[5]["message"] == HOSTILE
    assert "null" not in oddwire.export(MIXED, "ecs")


def test_csv_has_a_row_for_each_incident_and_no_formula():
    rows = [*csv.DictReader(io.StringIO(oddwire.export(MIXED, "csv")))]
    assert [(row["id"], row["source"]) for row in rows] == [(incident.id, incident.source) for incident in MIXED]
    assert all(rows[6][name].startswith("'=cmd") and rows[6][name].isprintable() for name in ("summary", "usual"))


def test_stix_is_valid_and_indicates_only_what_is_to_blame(demo):
    for scan in (demo, MIXED):
        objects = stix2.parse(oddwire.export(scan, "stix"), allow_custom=False).objects
        ids = {item.id for item in objects}
        assert len(ids) == len(objects)
        assert sum(item.type == "incident" for item in objects) == len(scan)
        assert all({item.source_ref, item.target_ref} <= ids for item in objects if item.type == "relationship")
    assert {item.pattern for item in objects if item.type == "indicator"} == {
        *(f"[ipv4-addr:value = '{address}']" for address in (*SETS["offenders_v4"], *SETS["insiders_v4"])),
        "[ipv6-addr:value = '2001:db8::1']",
        "[domain-name:value = 'tunnel.example']",
    }


def test_stix_is_the_same_in_another_process(cli, demo, tmp_path):
    assert cli("demo", "--format", "STIX", cwd=tmp_path).stdout == oddwire.export(demo, "stix")


def test_nftables_loads_again_and_again_and_blocks_nothing(save):
    if not (shutil.which("nft") and shutil.which("unshare")) or subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("needs nft and a private network namespace")
    files = [save(oddwire.export(scan, "nftables"), name) for name, scan in (("mixed", MIXED), ("empty", scan_of()))]
    script = 'set -e; for file; do nft -c -f "$file"; nft -f "$file"; nft -f "$file"; nft -j list ruleset; done'
    listing = subprocess.run(["unshare", "-rn", "sh", "-c", script, "sh", *files], capture_output=True, check=True)
    for line, expected in zip(listing.stdout.splitlines(), (SETS, {}), strict=True):
        items = json.loads(line)["nftables"]
        assert {kind for item in items for kind in item} == {"metainfo", "table", "set"}
        sets = [item["set"] for item in items if "set" in item]
        assert {one["name"]: one["elem"] for one in sets if "elem" in one} == expected


def test_a_quiet_scan_exports_no_records():
    texts = {name: oddwire.export(scan_of(), name) for name in MODULES}
    assert texts["json"] == texts["eve"] == texts["ecs"] == ""
    assert texts["csv"].count("\n") == 1
    assert "objects" not in stix2.parse(texts["stix"], version="2.1")
    with pytest.raises(oddwire.OddwireError, match="choose from json"):
        oddwire.export(scan_of(), "xml")
