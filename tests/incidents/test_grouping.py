from findings import found

from oddwire.incidents.grouping import group


def kinds(*findings):
    return [[finding.kind for finding in incident.findings] for incident in group(findings)]


def test_two_accounts_of_the_same_traffic_are_one_incident():
    (incident,) = group([found("beacon"), found("password_guessing")])
    assert (incident.kind, incident.flow_count) == ("password_guessing", 10)


def test_a_little_shared_traffic_joins_nothing():
    assert len(kinds(found("beacon", hours=range(5)), found("port_scan"))) == 2


def test_a_hit_joins_the_behaviour_between_the_same_hosts_and_leaves_it_its_id():
    beacon = found(severity="low")
    (incident,) = group([beacon, found("signature", "192.0.2.1", ["10.0.0.5"], port=80, severity="high")])
    assert (incident.id, incident.severity) == (group([beacon])[0].id, "high")


def test_hits_join_each_other_but_not_other_hosts_or_other_days():
    assert kinds(found("signature"), found("indicator")) == [["signature", "indicator"]]
    assert len(kinds(found(), found("signature", targets=["192.0.2.2"]), found("indicator", hours=[30]))) == 3


def test_an_alerting_hit_is_not_lost_among_wide_context():
    assert len(kinds(found("port_scan", targets=["10.0.0.1", "192.0.2.1"], severity="low"), found("signature"))) == 2
