import numpy as np
import pytest

from oddwire.detectors.together import spectrum
from oddwire.records.protocols import ACK, RST
from oddwire.synthetic.stories.together import MOMENTS, SCANNED, botnet, call_together, hosts, shared_scan

OFFICE = hosts(40, 36)
SERVER, PORTAL = "203.0.113.9", "198.51.100.9"


@pytest.fixture
def scan(traffic, scan):
    """Everyone visits one site now and then, for three hours."""
    for host in OFFICE:
        for _ in range(3):
            traffic.connect(traffic.random.uniform(0, 10_800), host, PORTAL, 443)
    return scan


def members_of_the_only_alert(result):
    [alert] = result.alerts
    assert alert.kind == "coordinated_hosts"
    return {*alert.findings[0].evidence["members"]}


def test_bots_are_one_alert_that_names_them(traffic, scan):
    botnet(traffic)
    assert members_of_the_only_alert(scan()) == {*hosts(30)}


def test_bots_need_not_share_a_server(traffic, scan):
    for turn, moment in enumerate(MOMENTS):
        for place, host in enumerate(OFFICE[:8]):
            traffic.connect(moment + place / 2, host, f"192.0.2.{8 * turn + place + 1}", 443)
    assert members_of_the_only_alert(scan()) == {*OFFICE[:8]}


def test_bots_that_run_past_midnight_are_still_one_alert(traffic, scan):
    call_together(traffic, OFFICE[:8], SERVER, [start + moment for start in (43_000, 54_000) for moment in MOMENTS])
    assert members_of_the_only_alert(scan()) == {*OFFICE[:8]}


@pytest.mark.parametrize(
    ("sources", "ports"),
    [(hosts(34, 50), 150), (hosts(34, 12), 240), ([f"2001:db8::{n}" for n in range(1, 51)], 150)],
    ids=["inside", "each a scanner itself", "outside"],
)
def test_a_shared_scan_is_one_alert_that_names_its_sources(traffic, scan, sources, ports):
    shared_scan(traffic, sources, ports, "fd00::5" if ":" in sources[0] else SCANNED)
    assert members_of_the_only_alert(scan()) == {*sources}


def timers_that_began_together(traffic):
    call_together(traffic, OFFICE[:8], SERVER, range(300, 10_800, 1130))


def updates_for_everyone(traffic):
    call_together(traffic, OFFICE, SERVER)


def a_link_that_keeps_failing(traffic):
    for server in (SERVER, PORTAL):
        call_together(traffic, OFFICE[:8], server)


def servers_that_follow_their_client(traffic):
    for server in OFFICE[:8]:
        call_together(traffic, OFFICE[-1:], server)
    call_together(traffic, OFFICE[:8], SERVER)


def steady_probing(traffic):
    for port in range(1, 400):
        traffic.knock(traffic.random.uniform(0, 10_800), f"192.0.2.{port % 60 + 1}", SCANNED, port, RST | ACK)


def a_wave_at_the_same_ports(traffic):
    for source in range(1, 31):
        for port in traffic.random.sample(range(1, 80), 8):
            traffic.knock(traffic.random.uniform(2410, 2450), f"192.0.2.{source}", SCANNED, port, None)


def a_call_that_tries_every_path(traffic):
    for number, host in enumerate(OFFICE):
        for path in range(8):
            traffic.ask(2410 + path, host, SCANNED, 20_000 + 8 * number + path)


@pytest.mark.parametrize(
    "story",
    [
        timers_that_began_together,
        updates_for_everyone,
        a_link_that_keeps_failing,
        servers_that_follow_their_client,
        steady_probing,
        a_wave_at_the_same_ports,
        a_call_that_tries_every_path,
    ],
)
def test_harmless_company_is_no_group(traffic, scan, story):
    story(traffic)
    assert "coordinated_hosts" not in {finding.kind for incident in scan() for finding in incident.findings}


@pytest.mark.parametrize("seed", range(3))
def test_a_daily_rhythm_stays_under_the_bound_and_a_group_does_not(seed):
    rng = np.random.default_rng(seed)
    rates = 0.02 + 0.2 * np.sin(np.linspace(0, np.pi, 1440)) ** 4
    marks = rng.random((200, 1440)) < rates * rng.uniform(0.5, 2, (200, 1))

    def groups():
        rest = spectrum.without_rhythm(marks.astype(np.float32), np.ones(1440, bool), np.zeros(1440, np.float32))
        return [{*mode.members} for mode in spectrum.modes(rest)]

    assert groups() == []
    marks[:10, rng.choice(1440, 100)] = True
    assert groups() == [{*range(10)}]
