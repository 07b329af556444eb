"""Everyday attacks and their look-alikes, in a conn.log with nothing else to go by."""

import pytest

import oddwire
from oddwire.synthetic.traffic import START

HOST, SERVER, OUTSIDE = "10.1.0.5", "10.1.1.9", "203.0.113.7"
FIELDS = (
    "ts id.orig_h id.orig_p id.resp_h id.resp_p proto duration orig_bytes resp_bytes conn_state orig_pkts resp_pkts"
)


def calls(count, gap, *, source=HOST, target=OUTSIDE, port=443, sent=900, received=(4000,), state="SF", lasts=0.3):
    packets = "1 0" if state == "S0" else "9 9"
    return [
        f"{START + turn * gap} {source} {20000 + turn} {target} {port} tcp {lasts} {sent} "
        f"{received[turn % len(received)]} {state} {packets}"
        for turn in range(count)
    ]


def unanswered(count, gap, **details):
    return calls(count, gap, sent=0, received=[0], state="S0", lasts=0, **details)


def syn_floods(victims):
    return [row for number in range(victims) for row in unanswered(1100, 0.001, target=f"203.0.{number}.7")]


def datagrams(size):
    return [f"{START} {HOST} 40000 {OUTSIDE} 5376 udp 20 {size * 15000} 0 S0 15000 0"]


CASES = {
    "a timer of a minute": (calls(40, 60), ["beacon"]),
    "from a public address": (calls(40, 60, source="198.51.100.4"), ["beacon"]),
    "an updater": (calls(90, 900), []),
    "an agent that reports": (calls(90, 60, sent=9000), []),
    "a mail client": (calls(90, 60, port=993), []),
    "a large upload": (calls(1, 0, sent=10**9, lasts=300), ["exfiltration"]),
    "a dead server": (unanswered(400, 20, port=8080), ["remote_control"]),
    "a session on a tool's port": (calls(1, 0, port=4444, received=[9000], lasts=2000), ["remote_control"]),
    "guessing at IMAP": (calls(60, 1, target=SERVER, port=143, sent=40, received=[170]), ["password_guessing"]),
    "a lasting flood of pages": (calls(3600, 0.2, target=SERVER, port=80, received=[4000, 30000]), ["flood"]),
    "health checks": (calls(3600, 0.2, target=SERVER, port=80, received=[200]), []),
    "a proxy": (calls(3600, 0.2, target=SERVER, port=80, received=range(3000, 90000, 997)), []),
    "two victims": (syn_floods(2), ["flood", "flood"]),
    "a bot's many victims": (syn_floods(5), ["flood"]),
    "fragmented datagrams": (datagrams(4096), ["flood"]),
    "video": (datagrams(1316), []),
}


@pytest.mark.parametrize("case", CASES)
def test_alerts_and_their_pictures(save, case):
    rows, kinds = CASES[case]
    alerts = oddwire.scan(save("\n".join([FIELDS, *rows, ""]).replace(" ", "\t").encode())).alerts
    assert [alert.kind for alert in alerts] == kinds
    pictured = (alert.findings[0] for alert in alerts if alert.kind in ("flood", "password_guessing"))
    assert all(len(finding.picture.y) > 1 for finding in pictured)


def test_a_long_connection_keeps_its_episode_going(save):
    rows = calls(2, 40_000, port=4444, received=[9000], lasts=39_000)
    (alert,) = oddwire.scan(save("\n".join([FIELDS, *rows, ""]).replace(" ", "\t").encode())).alerts
    assert [finding.flow_count for finding in alert.findings] == [2]
