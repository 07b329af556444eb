import json
from dataclasses import replace

import pytest
from findings import found

import oddwire
from oddwire.incidents.grouping import group
from oddwire.site.folder import Site
from oddwire.site.store import Store
from oddwire.synthetic.stories import capture_of, control, scans


def keep(site, *findings):
    with Site(site, create=True).writing() as database:
        Store(database).add(incidents := group(findings))
    return incidents[0].id


def shown(site, identity):
    (incident,) = oddwire.history(site, identity)
    return incident


def anomaly(hour, lead="sent_bytes", amount=1e9, new=(), **more):
    evidence = {"most_unusual": lead, "observed": {lead: amount}, "new": list(new)}
    return found("anomaly", hours=[hour], evidence=evidence, **more)


def test_a_verdict_shows_in_history_and_the_next_scan_until_it_is_undone(cli, save, tmp_path):
    capture, site = save(capture_of([scans.scan, control.udp_beacon])), tmp_path / "site"
    before = oddwire.scan(capture, site=site).incidents
    scan = next(incident for incident in before if incident.kind == "port_scan")
    assert "will still alert" in cli("label", scan.id[:6], "--benign", "--who", "ana\x1b[2J", "--site", site).stderr
    for incidents in (oddwire.scan(capture, site=site), oddwire.history(site)):
        assert [(one.kind, one.severity.is_alert) for one in incidents] == [("beacon", True), ("port_scan", False)]
        assert (incidents[1].verdict.who, incidents[1].verdict.when) == ("ana\x1b[2J", oddwire.verdicts(site)[0].when)
    text = cli("history", "--site", site).stdout
    assert (f"{scan.id} is benign, said ana" in text, "\x1b" in text) == (True, False)
    oddwire.unlabel(site, scan.id)
    assert [(one.id, one.severity, one.verdict) for one in oddwire.history(site)] == [
        (one.id, one.severity, None) for one in before
    ]


@pytest.mark.parametrize(
    ("known", "later"),
    [
        (found(), found(hours=[48], strength=1.5)),
        (found(), found(source="10.0.0.6")),
        (anomaly(0), anomaly(48, amount=1.5e9)),
    ],
)
def test_the_like_of_a_benign_incident_follows(tmp_path, known, later):
    oddwire.label(tmp_path, first := keep(tmp_path, known), "benign")
    incident = shown(tmp_path, keep(tmp_path, later))
    assert (incident.severity, incident.verdict.incident) == ("info", first)


def hit(rule):
    return found("signature", unmistakable=True, evidence={"signatures": [{"signature_id": rule}]})


@pytest.mark.parametrize(
    ("known", "later"),
    [
        (found(), found(hours=[48], strength=3)),
        (found(), found(hours=[48], severity="high")),
        (found(), found(hours=[48], unmistakable=True)),
        (found(), found(hours=[48], port=4444)),
        (found(), found("exfiltration", hours=[48])),
        (found(), found(targets=["192.0.2.2"])),
        (found("exfiltration"), found("exfiltration", source="10.0.0.6")),
        (found("exfiltration", evidence={"bytes_sent": 1e7}), found("exfiltration", evidence={"bytes_sent": 1e9})),
        (found("password_guessing"), found("password_guessing", hours=[1], evidence={"got_in": ["10.0.0.5"]})),
        (anomaly(0), anomaly(48, amount=1e10)),
        (anomaly(0), anomaly(48, targets=["192.0.2.2"])),
        (anomaly(0, "domains", 1, ["a.example"]), anomaly(48, "domains", 1, ["b.example"])),
        (hit(1), hit(2)),
    ],
)
def test_a_benign_verdict_hides_nothing_different_or_much_stronger(tmp_path, known, later):
    oddwire.label(tmp_path, keep(tmp_path, known), "benign")
    assert shown(tmp_path, keep(tmp_path, later)).severity == later.severity


def test_an_attack_raises_its_like_and_for_a_week_all_that_its_source_does(tmp_path):
    oddwire.label(tmp_path, keep(tmp_path, found()), "attack")
    later = [found(source="10.0.0.6", hours=[999]), found("port_scan", hours=[48]), found("port_scan", hours=[999])]
    ids = [keep(tmp_path, replace(one, severity=oddwire.Severity.LOW)) for one in later]
    assert [shown(tmp_path, one).severity for one in ids] == ["medium", "medium", "low"]
    oddwire.label(tmp_path, ids[0], "benign")
    assert shown(tmp_path, ids[0]).severity == "info"
    assert shown(tmp_path, keep(tmp_path, found(source="10.0.0.7"))).severity == "medium"


def test_merging_with_a_benign_incident_loses_no_attack_and_undoing_brings_back_what_was_replaced(tmp_path):
    first, second = keep(tmp_path, found()), keep(tmp_path, found(hours=[10], port=80))
    oddwire.label(tmp_path, first, "attack")
    oddwire.label(tmp_path, second, "benign")
    keep(tmp_path, found(hours=[5]))
    assert shown(tmp_path, second).verdict.attack
    oddwire.label(tmp_path, second, "Benign")
    assert (shown(tmp_path, first).severity, len(oddwire.verdicts(tmp_path))) == ("info", 1)
    oddwire.unlabel(tmp_path, first)
    assert [verdict.attack for verdict in oddwire.verdicts(tmp_path)] == [True, False]


def sweeper(number, strength):
    return found("host_sweep", f"10.0.1.{number}", strength=strength, severity="low" if strength < 1 else "medium")


def test_proposals_start_at_the_threshold_and_leave_out_what_is_settled(cli, tmp_path):
    keep(tmp_path, *(sweeper(number, strength) for number, strength in enumerate([0.2, 0.9, 1.3, 5, 9])))
    ((nearest, reason),) = oddwire.proposals(tmp_path, 1)
    assert reason == "its evidence is 0.9 times what an alert takes"
    oddwire.label(tmp_path, nearest.id, "benign")
    lines = [*map(json.loads, cli("label", "--site", tmp_path, "--format", "json").stdout.splitlines())]
    assert (len(lines), nearest.id in [line["id"] for line in lines]) == (4, False)
    assert "at random" in lines[-1]["reason"]


def test_with_verdicts_of_both_sides_the_case_between_them_is_proposed(tmp_path):
    ids = [keep(tmp_path, sweeper(number, strength)) for number, strength in enumerate([1, 1.2, 30, 35, 1.1, 8, 33])]
    for identity, verdict in zip(ids, ["benign", "benign", "attack", "attack"], strict=False):
        oddwire.label(tmp_path, identity, verdict)
    assert [incident.id for incident, _ in oddwire.proposals(tmp_path, 1)] == [ids[5]]


def test_each_site_draws_its_own_random_share_and_keeps_to_it(tmp_path):
    drawn = []
    for site in (tmp_path / "one", tmp_path / "other"):
        keep(site, *(sweeper(number, 1 + number) for number in range(60)))
        drawn.append([incident.id for incident, _ in oddwire.proposals(site, 60)[-6:]])
    assert drawn[0] != drawn[1] == [incident.id for incident, _ in oddwire.proposals(site, 60)[-6:]]


@pytest.mark.parametrize("words", [["benign", "--attack"], ["maybe"]])
def test_an_unclear_verdict_is_refused(cli, tmp_path, words):
    result = cli("label", keep(tmp_path, found()), *words, "--site", tmp_path)
    assert (result.returncode, "Traceback" in result.stderr, oddwire.verdicts(tmp_path)) == (2, False, ())
