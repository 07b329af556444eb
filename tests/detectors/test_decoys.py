import json
import shutil

import pytest
from honeypots import log_of, session
from ruled import suricatas_hits

import oddwire
from oddwire.records.protocols import ACK, RST
from oddwire.site.folder import Site
from oddwire.synthetic import frames
from oddwire.synthetic.stories.names import look_up
from oddwire.synthetic.traffic import Traffic

DECOY, NAME, RESOLVER, ROUTER = "10.0.0.250", "vault.example.org", "10.0.0.53", "10.0.0.1"
SETTINGS = f"""
history_days = 0
[decoys]
addresses = ["{DECOY}", "10.0.9.0/24", "fd00::dead"]
ports = [23, "10.0.0.10:161/udp", "[fd00::1]:50000"]
names = ["Vault.Example.org."]
"""


@pytest.fixture
def site(tmp_path):
    Site(tmp_path / "site", create=True).settings_file.write_text(SETTINGS)
    return tmp_path / "site"


def solicit(traffic, time, source, group):
    traffic.send(time, frames.icmp(source, f"ff02::1:ff00:{group}", 135))


def alerts(scan):
    return sorted((alert.source, alert.kind, alert.severity) for alert in scan.alerts)


@pytest.mark.parametrize("answered", [False, True])
def test_a_solicitation_touches_an_unused_decoy_on_its_own_link(site, save, answered):
    solicit(traffic := Traffic(), 0, "fd00::5", "dead")
    solicit(traffic, 100, "fd00::6", "beef")
    solicit(traffic, 200, "fe80::7", "dead")
    if answered:
        traffic.send(0.001, frames.icmp("fd00::dead", "fd00::5", 136))
    assert alerts(oddwire.scan(save(traffic.pcap()), site=site)) == [("fd00::5", "decoy", "high")] * (not answered)


def test_each_inside_host_gives_one_high_incident_and_the_innocent_none(site, save):
    traffic = Traffic()
    traffic.knock(0, "10.0.0.101", DECOY, 445, None)
    look_up(traffic, 1, "10.0.0.101", NAME, None, server=RESOLVER)
    traffic.knock(10, "10.0.0.102", "10.0.0.11", 23, RST | ACK)
    traffic.ask(20, "10.0.0.103", "10.0.0.10", 161)
    traffic.ping(30, "fd00::104", "fd00::dead", False)
    traffic.resolve(40, "10.0.0.105", "10.0.9.1", False)
    traffic.connect(50, "10.0.0.106", "10.0.0.11", 80, b"GET / HTTP/1.1\r\nHost: VAULT.example.org:80\r\n\r\n")
    for port in range(1, 60):
        traffic.knock(60 + port, "10.0.0.107", "10.0.0.12", port, RST | ACK)
    look_up(traffic, 200, "10.0.0.108", f"a.{NAME}", None, server=RESOLVER)
    look_up(traffic, 200.001, RESOLVER, f"a.{NAME}", None, server="10.0.1.53")
    look_up(traffic, 200.002, "10.0.2.53", f"a.{NAME}", None, server="192.0.2.53")
    traffic.knock(300, "10.0.0.109", "10.0.9.2", 22, None)
    traffic.resolve(300.001, ROUTER, "10.0.9.2", False)

    traffic.connect(400, "10.0.0.20", "192.0.2.1", 23)
    traffic.connect(400, "10.0.0.20", "10.0.0.10", 161)
    look_up(traffic, 400, "10.0.0.20", f"my{NAME}", None, server=RESOLVER)
    look_up(traffic, 400, "10.0.0.20", f"{NAME}.example.net", None, server=RESOLVER)
    traffic.ask(500, DECOY, "10.0.0.21", 123, answer=b"time")
    traffic.resolve(500, "10.0.0.21", DECOY, True)
    traffic.send(600, frames.tcp("10.0.0.22", 4444, DECOY, 5555, RST, 1, 0, b""), frames.icmp("10.0.0.22", DECOY, 0))
    traffic.send(700, frames.udp("10.0.0.23", 53, DECOY, 40000, b"an answer"))

    found = oddwire.scan(save(traffic.pcap()), site=site)
    culprits = sorted(["fd00::104", *(f"10.0.0.{host}" for host in (101, 102, 103, 105, 106, 107, 108, 109))])
    assert alerts(found) == [(host, "decoy", "high") for host in culprits]
    scanner = next(alert for alert in found if alert.source == "10.0.0.107")
    assert [finding.kind for finding in scanner.findings] == ["decoy", "port_scan"]
    oddwire.allow(site, scanner.id, reason="our scanner")
    assert len(oddwire.history(site)) == len(culprits) - 1


def test_a_resolver_is_named_only_where_its_client_is_unseen(site, save):
    look_up(traffic := Traffic(), 0, RESOLVER, NAME, None, server="192.0.2.53")
    (incident,) = oddwire.scan(save(traffic.pcap()), site=site)
    assert incident.source == RESOLVER
    assert "resolver" in incident.findings[0].could_be


def test_outsiders_are_background_unless_they_know_a_name_or_get_into_a_real_server(site, save):
    traffic = Traffic()
    for port in range(1, 600):
        traffic.knock(port / 10, "198.51.100.1", DECOY, port, RST | ACK)
    look_up(traffic, 0, "198.51.100.2", NAME, None, server=RESOLVER)
    visits = (session(f"203.0.113.{host}", host, ["uname -a"], failures=50) for host in (1, 2, 3))
    real = "2026-01-05T09:30:00Z web sshd[7]: Accepted password for deploy from 203.0.113.3 port 4000 ssh2\n"
    found = oddwire.scan([save(traffic.pcap()), save(log_of(*visits), "cowrie"), save(real, "auth")], site=site)
    assert alerts(found) == [("198.51.100.2", "decoy", "medium"), ("203.0.113.3", "decoy", "high")]
    assert len(found) == 3


def test_a_log_of_logins_is_enough(site, save):
    line = {"ts": 1767603600, "uid": "C1", "id.orig_h": "10.0.0.7", "id.orig_p": 40000, "id.resp_h": DECOY}
    log = save(json.dumps(line | {"id.resp_p": 22, "version": 2, "auth_success": False, "auth_attempts": 1}) + "\n")
    assert alerts(oddwire.scan(log, site=site)) == [("10.0.0.7", "decoy", "high")]


@pytest.mark.parametrize("line", ['addresses = ["trap"]', "ports = [70000]", 'ports = ["22/sctp"]', 'names = ["a b"]'])
def test_a_bad_decoy_is_refused(site, line):
    Site(site).settings_file.write_text(f"[decoys]\n{line}")
    with pytest.raises(oddwire.OddwireError, match="write one like"):
        Site(site).settings()


def exploit(host, number):
    return f"GET /cgi-bin/made-up.cgi?run=;fetch+stage{number} HTTP/1.1\r\nHost: {host}\r\nAccept: */*\r\n\r\n".encode()


def dropper(number):
    return ["cd /tmp", f"/bin/busybox echo made-up-marker-of-a-test > .probe{number}", "echo root:SECRET | chpasswd"]


@pytest.mark.skipif(not shutil.which("suricata"), reason="needs Suricata")
def test_what_was_sent_to_decoys_becomes_rules_that_suricata_matches_elsewhere(site, save, cli, tmp_path):
    lured, later = Traffic(), Traffic(1)
    for number in range(4):
        lured.connect(number, f"203.0.113.{number}", DECOY, 80, exploit(DECOY, number))
        page = f"GET /cgi-bin/page{number} HTTP/1.1\r\nHost: 10.0.0.11\r\nAccept: */*\r\n\r\n".encode()
        for traffic in (lured, later):
            traffic.connect(number, "10.0.0.20", "10.0.0.11", 80, page)
    log = save(log_of(*(session("203.0.113.9", number, dropper(number)) for number in range(3))), "cowrie.json")
    made = cli("cluster", save(lured.pcap(), "lured.pcap"), log, "--site", site, "--format", "suricata")
    assert made.returncode == 0, made.stderr
    assert "SECRET" not in made.stdout + str(oddwire.cluster(log).samples["content"].to_list())
    later.connect(10, "198.51.100.1", "10.0.0.11", 80, exploit("10.0.0.11", 77))
    later.connect(11, "198.51.100.2", "10.0.0.12", 23, "\r\n".join(dropper(77)).encode())
    later.connect(12, "10.0.0.20", "10.0.0.12", 23, b"cd /tmp\r\n/bin/busybox ls\r\n")
    hits = suricatas_hits(save(later.pcap(), "later.pcap"), save(made.stdout, "decoys.rules"), tmp_path)
    assert sorted(stranger for _, _, (stranger, _) in hits) == ["198.51.100.1", "198.51.100.2"]
