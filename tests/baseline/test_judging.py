import json
from datetime import timedelta

import polars as pl
import pytest

import oddwire
from oddwire.synthetic import changes
from oddwire.synthetic.network import MONDAY

NIGHT, NOON = (MONDAY + timedelta(days=7, hours=hour) for hour in (3, 12))


def leads(scan):
    return {(alert.findings[0].anchor, alert.findings[0].evidence["most_unusual"]) for alert in scan.alerts}


def test_changes_that_no_detector_names_are_found_and_explained(office, table, site, tmp_path):
    server, thief, intruder, *clients = office.workstations[:9]
    flows = table(
        office.flows([7]),
        changes.serving(server, NOON, clients[:3], 4443),
        changes.upload(thief, NIGHT, "99.0.0.1", 4e6),
        changes.logins(intruder, NOON, office.devices + office.servers, 3389),
    )
    assert not oddwire.scan(flows).alerts
    scan = oddwire.scan(flows, site=site, report=tmp_path / "report.html")
    assert leads(scan) >= {(server, "services"), (thief, "one_way_bytes"), (intruder, "login_targets")}
    [theft] = (alert for alert in scan.alerts if alert.source == thief)
    assert theft.target == "99.0.0.1"
    assert "in its like hours" in theft.findings[0].usual
    page = (tmp_path / "report.html").read_text()
    assert "1 false alarm a day" in page
    assert "of a normal host&#39;s hours score as high" in page


def test_false_alerts_follow_the_budget(office, table, site):
    flows = table(office.flows(range(7, 21)))
    few, many = (oddwire.scan(flows, site=site, false_alarms_per_day=budget).promise for budget in (0.5, 4))
    assert few.alerts < many.alerts
    assert 4 / 3 < many.alerts / many.scanned_days < 4 * 1.2


def test_a_newcomer_is_judged_by_its_group(office, table, site):
    ordinary = office.flows([7]).filter(src_ip=office.workstations[0]).with_columns(src_ip=pl.lit("10.1.9.1"))
    scan = oddwire.scan(
        table(ordinary, changes.upload("10.1.9.2", NIGHT, "99.0.0.1", 4e7)), site=site, false_alarms_per_day=5
    )
    [alert] = (alert for alert in scan.alerts if alert.findings[0].anchor.startswith("10.1.9."))
    assert alert.source == "10.1.9.2"
    assert "it is new here" in alert.findings[0].usual


@pytest.mark.parametrize("prefix", ["198.51.100.", "2001:db8::"])
def test_a_learnt_public_host_stays_at_home(office, table, fresh, prefix):
    def renamed(flows):
        outside = (
            pl.col("dst_ip") if "." in prefix else "2a00::" + pl.col("dst_ip").str.replace_all(".", ":", literal=True)
        )
        return flows.filter(src_ip=office.workstations[0]).with_columns(src_ip=pl.lit(f"{prefix}7"), dst_ip=outside)

    oddwire.learn(table(renamed(office.flows(range(7)))), site=fresh, home_net=f"{prefix}7")
    theft = renamed(changes.upload(office.workstations[0], NIGHT, "99.1.1.1", 4e7))
    assert leads(oddwire.scan(table(theft), site=fresh)) == {(f"{prefix}7", "one_way_bytes")}


def test_what_the_learnt_logs_could_not_show_is_not_new(office, table, fresh, save):
    oddwire.learn(table(office.flows(range(4)).drop("src_bytes", "dst_bytes")), site=fresh)
    lookup = {"_path": "dns", "ts": NOON.timestamp(), "id.orig_h": office.workstations[0], "id.resp_h": "10.2.0.1"}
    lookups = (json.dumps({**lookup, "query": f"shop{number}.com", "qtype_name": "A"}) for number in range(400))
    scan = oddwire.scan([table(office.flows([7])), save("\n".join(lookups), "dns.log")], site=fresh)
    assert scan.inspection.tables["dns"] == 400
    assert not [lead for _, lead in leads(scan) if lead.endswith("bytes") or lead == "domains"]


def test_a_group_has_its_own_budget(office, table, site):
    with (site / "settings.toml").open("a") as file:
        file.write('[groups.ward]\nnetworks = ["10.3.0.0/16"]\nfalse_alarms_per_day = 0.9\n')
    assert oddwire.status(site).hosts["ward"] == len(office.devices)
    alerts = oddwire.scan(table(office.flows(range(7, 21))), site=site).alerts
    in_ward = sum(alert.findings[0].anchor in office.devices for alert in alerts)
    assert in_ward > len(alerts) / 2
    with pytest.raises(oddwire.OddwireError, match="leave nothing"):
        oddwire.scan(table(office.flows([7])), site=site, false_alarms_per_day=0.5)
