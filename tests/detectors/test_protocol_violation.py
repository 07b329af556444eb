import pytest

import oddwire
from oddwire.detectors.protocol_violation import NUMBERS
from oddwire.packets.conformance.runner import VIOLATIONS
from oddwire.records.protocols import ACK, FIN, PSH, RST, SYN, URG
from oddwire.records.techniques import TECHNIQUES
from oddwire.synthetic.stories import scans, violations
from oddwire.synthetic.stories.violations import CLIENT, PROBER, SERVER, talk


def test_every_judged_violation_is_one_that_a_machine_reports():
    assert NUMBERS.keys() <= {name for _, name in VIOLATIONS}


@pytest.mark.parametrize("story", violations.ATTACKS)
def test_each_attack_is_one_alert(traffic, scan, story):
    story(traffic)
    (alert,) = scan()
    assert (alert.kind, alert.severity) == ("protocol_violation", "medium")
    assert alert.technique in TECHNIQUES


@pytest.mark.parametrize("story", violations.LOOK_ALIKES)
def test_oddities_are_not_even_context(traffic, scan, story):
    story(traffic)
    assert not scan()


def test_a_wrong_order_is_context(traffic, scan):
    talk(traffic, 0, CLIENT, 25, b"220 Hi", b"HELO me", b"250 OK", b"DATA", b"503 No")
    assert [(item.severity, item.summary) for item in scan()] == [
        ("low", f"Traffic between {CLIENT} and {SERVER} broke its protocol 1 time: SMTP's DATA before RCPT.")
    ]


@pytest.mark.parametrize("flags", [0, FIN | PSH | URG])
def test_a_stealth_scan_stays_one_alert(traffic, scan, flags):
    for port in range(1, 100):
        traffic.knock(port, PROBER, SERVER, port, RST | ACK, flags)
    (alert,) = scan()
    assert [finding.kind for finding in alert.findings] == ["port_scan", "protocol_violation"]
    assert alert.flow_count == 99


def test_odd_flags_are_part_of_the_internets_probing(traffic, scan):
    scans.internet_probing(traffic)
    for port in (22, 23, 80):
        traffic.knock(port, "203.0.113.5", SERVER, port, None, SYN | FIN)
    assert not scan().alerts


def test_real_clients_keep_the_rules_and_nmap_does_not(recorded):
    capture = recorded(
        """
        python3 -m http.server 8000 2>/dev/null >&2 &
        curl -so /dev/null --retry 20 --retry-delay 1 --retry-connrefused http://127.0.0.1:8000/
        curl -so /dev/null -H 'Transfer-Encoding: chunked' -d hello http://127.0.0.1:8000/ || true
        nmap -n -Pn --scanflags SYNFIN -p 21,22,23 127.0.0.2 >/dev/null
        """,
        needs=["curl", "nmap", "python3"],
    )
    assert set(oddwire.flows(capture, table="violations")["violation"]) == {"syn_with_fin"}
    assert [alert.kind for alert in oddwire.scan(capture).alerts] == ["protocol_violation"]
