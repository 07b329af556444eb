from threading import Event, Timer

import polars as pl
import pytest
from honeypots import HONEYPOT, PASSWORD, log_of, session

import oddwire
from oddwire.records.masking import masked_commands

INSIDER = "10.0.0.7"


def test_sessions_logins_and_commands_get_the_ends_of_their_connection(save):
    log = save(log_of(session(INSIDER, commands=["uname -a"]), session("203.0.113.5", 5)[:-1]))
    flows, logins, visits = (oddwire.flows(log, table=name) for name in ("flows", "logins", "honeypot"))
    assert flows.select("src_ip", "dst_ip", "dst_port", "state").rows() == [
        (INSIDER, HONEYPOT, 2222, "SF"),
        ("203.0.113.5", HONEYPOT, 2222, "S1"),
    ]
    assert logins.select("user", "success", "dst_ip").rows()[:2] == [
        ("root", False, HONEYPOT),
        ("root", True, HONEYPOT),
    ]
    assert visits.filter(src_ip=INSIDER)["event"].to_list() == ["connection", "failed_login", "login", "command"]


def test_a_file_may_hold_only_events_of_no_use(save):
    events = session(INSIDER)
    assert len(oddwire.flows([save(log_of(events[1:2]), "first"), save(log_of(events), "second")])) == 1


def test_a_visitor_cannot_frame_an_inside_host_and_bad_lines_are_counted(save):
    events = session("203.0.113.5")
    forward = events[1] | {"eventid": "cowrie.direct-tcpip.request", "src_ip": INSIDER, "dst_ip": "10.0.0.1"}
    log = save(log_of([forward, *events, events[0] | {"src_ip": "nowhere"}]) + "{broken\n")
    with pytest.warns(oddwire.OddwireWarning):
        found = oddwire.scan(log)
    assert [(one.kind, one.severity, one.source) for one in found] == [("decoy", "low", "203.0.113.5")]
    assert found.inspection.skipped == {"other_honeypot_event": 2, "bad_address": 1, "malformed_line": 1}


def test_no_password_or_command_is_kept(save, tmp_path):
    events = session(INSIDER, commands=["cat made-up-file"], failures=40)
    log = save(log_of(events, [events[2] | {"username": PASSWORD}]))
    (incident,) = oddwire.scan(log, site=tmp_path / "site")
    assert (incident.kind, incident.severity) == ("decoy", "high")
    assert "41 failed logins, 1 login and 1 command" in incident.summary
    oddwire.extract(incident, log, tmp_path / "site.csv")
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and path != log)
    assert PASSWORD.encode() not in kept
    assert b"made-up-file" not in kept


@pytest.mark.parametrize(
    "line",
    [
        "SECRET",
        "echo root:SECRET|chpasswd|bash",
        'echo -e "old\\nSECRET\\nSECRET"|passwd|bash',
        "id; echo 'SECRET;|' | sudo -S sh -c id",
        "chpasswd <<< 'root:SECRET'",
        "sshpass -p SECRET ssh host",
        "mysql -u root -pSECRET",
        "curl -u me:SECRET http://host.example",
        "wget --password=SECRET ftp://host.example",
    ],
)
def test_passwords_in_commands_are_masked(line):
    assert "SECRET" not in pl.select(masked_commands(pl.lit(line))).item()


@pytest.mark.slow
def test_a_growing_log_alerts_at_once_and_its_sessions_outlast_a_restart(save, tmp_path):
    events, site = session(INSIDER, 9, ["uname -a"]), tmp_path / "site"
    log = save(log_of(session("203.0.113.5")), "logs/cowrie.json")

    def append(some):
        with log.open("a") as file:
            file.write(log_of(some))

    (guard := Timer(60, (stop := Event()).set)).start()
    for update in oddwire.watch(log.parent, site=site, stop=stop, batch_seconds=0.1):
        if update.incident.severity.is_alert:
            stop.set()
        elif not stop.is_set() and INSIDER not in log.read_text():
            append(events[:2])
    guard.cancel()
    first = oddwire.history(site)[0]
    append(events[2:])
    [*oddwire.watch(log.parent, site=site, once=True)]
    kept, _ = oddwire.history(site)
    assert (kept.id, kept.severity, kept.target, kept.flow_count) == (first.id, "high", HONEYPOT, 1)
    assert "1 command" in kept.summary
