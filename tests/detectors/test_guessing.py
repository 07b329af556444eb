"""Guessing is found in verdicts, requests and flows; forgetful people and stale jobs are left alone."""

from datetime import UTC, datetime

import pytest

import oddwire
from oddwire.synthetic.pacing import paced
from oddwire.synthetic.stories import guessing
from oddwire.synthetic.stories.guessing import ftp_login, ssh_session, web_request
from oddwire.synthetic.traffic import START

HOST, SERVER, OUTSIDE = "10.1.0.5", "10.1.1.9", "203.0.113.7"


def outline(incidents):
    return [(item.kind, item.severity, item.source) for item in incidents]


def found(severity, source):
    return [("password_guessing", severity, source)]


@pytest.fixture
def scan_log(save):
    def scan(tries):
        lines = (
            f"{datetime.fromtimestamp(START + time, UTC).isoformat()} host sshd[{100 + number}]: "
            f"{'Accepted' if accepted else 'Failed'} password for {user} from {source} port 50000 ssh2\n"
            for number, (time, source, user, accepted) in enumerate(sorted(tries))
        )
        return oddwire.scan(save("".join(lines)))

    return scan


@pytest.mark.parametrize(
    ("story", "severity", "source", "technique"),
    [
        (guessing.ssh_guessing, "medium", guessing.GUESSER, "T1110.001"),
        (guessing.ftp_guessing, "high", guessing.GUESSER, "T1110.001"),
        (guessing.spraying, "medium", guessing.SPRAYER, "T1110.003"),
        (guessing.form_guessing, "medium", guessing.FORM_GUESSER, "T1110.001"),
    ],
)
def test_stories(traffic, scan, story, severity, source, technique):
    story(traffic)
    incidents = scan()
    assert (outline(incidents), incidents[0].technique) == (found(severity, source), technique)


@pytest.mark.parametrize("ends", [(OUTSIDE, SERVER), ("fd00::5", "fd00::9")])
def test_a_long_session_after_the_short_ones_is_a_break_in(traffic, scan, ends):
    for turn in range(30):
        ssh_session(traffic, 3 * turn, *ends)
    ssh_session(traffic, 200, *ends, received=60_000)
    assert outline(scan()) == found("high", ends[0])


@pytest.mark.parametrize(("line", "refusal", "welcome"), [("GET /admin/", 401, 200), ("POST /wp-login.php", 200, 302)])
def test_a_fast_web_guesser_that_gets_in_is_no_flood(traffic, scan, line, refusal, welcome):
    for turn in range(1100):
        web_request(traffic, turn / 50, HOST, SERVER, line, refusal if turn < 1099 else welcome)
    (incident,) = scan()
    assert (outline([incident]), len(incident.findings)) == (found("high", HOST), 1)


def test_one_password_at_many_hosts(traffic, scan):
    for turn in range(12):
        ftp_login(traffic, turn * 100, HOST, f"10.1.1.{turn * 9 + 1}", "admin")
    assert outline(scan()) == found("medium", HOST)


def test_the_internets_guessing_is_one_incident_that_a_break_in_raises(scan_log):
    tries = [(turn * 900, f"198.51.100.{turn % 60}", "root", False) for turn in range(240)]
    tries += [(5000, "192.0.2.9", "ann", False), (5005, "192.0.2.9", "ann", True)]
    (incident,) = scan_log(tries)
    assert (incident.severity, incident.source_count) == ("low", 60)
    (incident,) = scan_log(tries + [(9000 + 60 * turn, OUTSIDE, "git", turn == 20) for turn in range(21)])
    assert (incident.severity, incident.findings[0].evidence["got_in"]) == ("high", [OUTSIDE])


def test_slow_guessing_shows_by_keeping_no_schedule(traffic, scan_log):
    assert outline(scan_log((time, HOST, "root", False) for time in paced(traffic, 0, 50, 600, 0.8))) == found(
        "medium", HOST
    )


@pytest.mark.parametrize(
    "tries",
    [
        [(60 * turn + again, HOST, "backup", turn > 200) for turn in range(210) for again in range(3)],
        [(300 * turn + 58 + again, OUTSIDE, "backup", False) for turn in range(100) for again in range(3)],
        [(5 * turn, HOST, "ann", turn == 8) for turn in range(9)],
        [(10 * turn, HOST, f"user{turn % 31}", turn % 4 > 0) for turn in range(300)],
    ],
    ids=["stale job that is mended", "stale job outside", "forgetful person", "jump host"],
)
def test_innocent_failures(scan_log, tries):
    assert outline(scan_log(tries)) == []


def windows_authentication(traffic):
    for turn in range(300):
        web_request(traffic, turn / 3, HOST, SERVER, "GET /intranet", 200 if turn % 3 == 2 else 401)


def telemetry(traffic):
    for turn in range(200):
        web_request(traffic, turn, HOST, SERVER, "POST /api/events", 200)


def checks_over_ssh(traffic):
    for turn in range(6 * 6 * 5):
        ssh_session(traffic, 600 * (turn // 5) + turn % 5, HOST, SERVER)


def queries(traffic):
    for turn in range(200):
        traffic.connect(turn / 2, HOST, SERVER, 3306, bytes(200), bytes(traffic.random.randrange(150, 3000)))


@pytest.mark.parametrize("story", [windows_authentication, telemetry, checks_over_ssh, queries])
def test_look_alikes_stay_quiet(traffic, scan, story):
    story(traffic)
    assert outline(scan()) == []


@pytest.mark.parametrize(
    ("passwords", "expected"), [("$(seq 60) right", ["high"]), ("1 2 $(yes right | head -60)", [])]
)
def test_a_real_client_and_server(recorded, passwords, expected):
    capture = recorded(
        f"""
        echo /:ann:right >httpd.conf && touch index.html
        busybox httpd -p 127.0.0.2:80 -h . -c $PWD/httpd.conf
        for word in {passwords}; do curl -s --retry 3 --retry-connrefused -u ann:$word 127.0.0.2; done >/dev/null
        """,
        needs=["busybox", "curl"],
    )
    assert [alert.severity for alert in oddwire.scan(capture).alerts] == expected
