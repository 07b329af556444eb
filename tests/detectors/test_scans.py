"""Each kind of scan gives its one alert, and its look-alikes give none."""

import ipaddress

import pytest
from wire import fragments

import oddwire
from oddwire.records.protocols import ACK, FIN, PSH, RST, SYN, URG
from oddwire.synthetic import frames

HOST, TARGET, ROUTER = "10.1.0.5", "10.1.1.9", "10.1.1.1"
OPEN, CLOSED = SYN | ACK, RST | ACK
LAN = [f"10.1.1.{number}" for number in range(2, 130)]


def strangers(traffic, count):
    return [str(ipaddress.ip_address(traffic.random.randrange(11 << 24, 99 << 24))) for _ in range(count)]


def outline(incidents):
    return [(item.kind, item.source, item.target, item.port, item.flow_count) for item in incidents]


@pytest.mark.parametrize("ends", [(HOST, TARGET), ("2001:db8:1::5", "2001:db8:2::9"), ("203.0.113.7", TARGET)])
@pytest.mark.parametrize(
    ("flags", "answer"), [(SYN, CLOSED), (SYN, None), (FIN, CLOSED), (0, None), (FIN | PSH | URG, CLOSED), (ACK, RST)]
)
def test_tcp_port_scans(traffic, scan, ends, flags, answer):
    for port in range(20, 60):
        traffic.knock(port / 100, *ends, port, answer, flags)
    assert outline(scan().alerts) == [("port_scan", *ends, None, 40)]


@pytest.mark.parametrize("probe", ["udp", "protocols", "fragmented", "all open", "high ports"])
def test_other_port_scans(traffic, scan, probe):
    for number in range(140, 240):
        match probe:
            case "udp":
                traffic.ask(number, HOST, TARGET, number)
            case "protocols":
                traffic.send(number, frames.ip(HOST, TARGET, number, b""))
            case "fragmented":
                traffic.send(number, *fragments(frames.tcp(HOST, 50000, TARGET, number, SYN), 8, number))
            case "all open":
                traffic.knock(number, HOST, TARGET, number, OPEN)
            case "high ports":
                traffic.knock(number, HOST, TARGET, 50000 + number, CLOSED)
    assert outline(scan()) == [("port_scan", HOST, TARGET, None, 100)]


def test_a_scan_spread_over_a_day_keeps_its_id_as_it_grows(traffic, scan):
    ids = set()
    for port in range(1, 49):
        traffic.knock(port * 1800, HOST, TARGET, port, CLOSED)
        if port % 16 == 0:
            ids |= {incident.id for incident in scan()}
    assert len(ids) == 1


def test_a_quiet_gap_ends_the_episode(traffic, scan):
    for day in range(2):
        for port in range(1, 30):
            traffic.knock(day * 86400 + port, HOST, TARGET, port, CLOSED)
    assert len({incident.id for incident in scan()}) == 2


@pytest.mark.parametrize("pause", [0.01, 240])
@pytest.mark.parametrize("probe", ["ping", "arp", "tcp", "udp", "ping6", "neighbours"])
def test_sweeps(traffic, scan, probe, pause):
    source = "fd00::5" if probe in ("ping6", "neighbours") else HOST
    for turn, number in enumerate(traffic.random.sample(range(10, 110), 100)):
        time, target, alive = turn * pause, f"10.1.1.{number}", number % 9 == 0
        match probe:
            case "ping":
                traffic.ping(time, source, target, alive)
            case "arp":
                traffic.resolve(time, source, target, alive)
            case "tcp":
                traffic.knock(time, source, target, 445, OPEN if alive else None)
            case "udp":
                traffic.ask(time, source, target, 161)
            case "ping6":
                traffic.ping(time, source, f"fd00:1::{number:x}", alive)
            case "neighbours":
                answer = [frames.icmp(f"fd00::{number:x}", source, 136)] * alive
                traffic.send(time, frames.icmp(source, f"ff02::1:ff00:{number:x}", 135), *answer)
    (alert,) = scan()
    assert outline([alert]) == [("host_sweep", source, None, {"tcp": 445, "udp": 161}.get(probe), 100)]
    assert alert.findings[0].evidence["hosts_answered"] == (0 if probe == "udp" else 11)


def test_a_quick_sweep_that_every_host_answers(traffic, scan):
    for turn, target in enumerate(LAN[:40]):
        traffic.resolve(turn / 100, HOST, target, answered=True)
    assert outline(scan()) == [("host_sweep", HOST, None, None, 40)]


@pytest.mark.parametrize("port", [23, 37215])
def test_a_worm_that_tries_the_whole_internet(traffic, scan, port):
    for turn, target in enumerate(strangers(traffic, 120)):
        traffic.knock(turn, HOST, target, port, OPEN if turn % 40 == 0 else None)
    assert outline(scan()) == [("host_sweep", HOST, None, port, 120)]


def test_browsing_does_not_hide_a_sweep_on_the_same_port(traffic, scan):
    for turn, site in enumerate(strangers(traffic, 300)):
        traffic.connect(turn, HOST, site, 443)
    for turn, target in enumerate(LAN[::4]):
        traffic.knock(turn, HOST, target, 443, None)
    assert outline(scan()) == [("host_sweep", HOST, None, 443, 32)]


def test_many_ports_of_many_hosts_are_one_incident_with_each_flow_once(traffic, scan):
    for turn, target in enumerate(LAN[:30]):
        for port in range(20, 45):
            traffic.knock(turn + port / 100, HOST, target, port, CLOSED)
    (alert,) = scan()
    assert ({finding.kind for finding in alert.findings}, alert.flow_count) == ({"port_scan", "host_sweep"}, 750)


def test_the_router_is_not_blamed_for_a_sweep_through_it(traffic, scan):
    for turn, target in enumerate(LAN):
        traffic.ping(turn / 10, HOST, target, answered=False)
        traffic.resolve(turn / 10 + 0.001, ROUTER, target, answered=False)
    assert [incident.source for incident in scan()] == [HOST]


def test_the_internets_probing_is_one_low_incident_but_a_full_scan_stands_out(traffic, scan):
    for turn, stranger in enumerate(strangers(traffic, 60)):
        for port in traffic.random.sample(range(1, 1024), 1 + turn // 2):
            traffic.knock(turn * 600 + port / 100, stranger, "198.51.100.4", port, None)
    assert [(item.severity, item.source_count, item.target) for item in scan()] == [("low", 60, "198.51.100.4")]
    for port in range(1, 1000):
        traffic.knock(port / 100, "203.0.113.7", "198.51.100.4", port, CLOSED)
    assert [alert.source for alert in scan().alerts] == ["203.0.113.7"]


def test_a_host_far_from_the_range_does_not_hide_it(traffic, scan):
    for turn, target in enumerate([*LAN[:60], "10.1.1.254"]):
        traffic.resolve(turn * 20, HOST, target, answered=turn % 10 == 0)
    assert outline(scan()) == [("host_sweep", HOST, None, None, 60)]


def test_a_worm_on_several_uncommon_ports(traffic, scan):
    for turn, target in enumerate(strangers(traffic, 300)):
        traffic.knock(turn, HOST, target, (37215, 52869, 7547)[turn % 3], None)
    assert outline(scan()) == [("host_sweep", HOST, None, None, 300)]


def test_a_few_ports_of_a_few_hosts(traffic, scan):
    for turn, target in enumerate(LAN[::12]):
        for port in (21, 22, 23, 80, 443, 445):
            traffic.knock(turn + port / 1000, HOST, target, port, CLOSED)
    assert outline(scan()) == [("port_scan", HOST, None, None, 66)]


@pytest.mark.parametrize("connects", [False, True])
def test_a_scan_says_what_is_usual_and_whether_its_source_is_proven(traffic, scan, connects):
    for port in range(20, 60):
        traffic.knock(port, HOST, TARGET, port, CLOSED)
    for port in (80, 443):
        traffic.knock(port, ROUTER, TARGET, port, CLOSED)
    if connects:
        traffic.connect(30, HOST, TARGET, 80)
    (finding,) = scan()[0].findings
    assert (finding.forgeable, finding.usual) == (not connects, "no other host fails on more than 2 ports of any host")


def test_a_scan_in_a_log_without_durations(save):
    rows = "".join(f"{1767603600 + port}.5,{HOST},50000,{TARGET},{port},tcp,REJ\n" for port in range(20, 60))
    log = save("ts,id.orig_h,id.orig_p,id.resp_h,id.resp_p,proto,conn_state\n" + rows)
    assert outline(oddwire.scan(log)) == [("port_scan", HOST, TARGET, None, 40)]


def replies_to_discovery(traffic):
    for turn in range(200):
        traffic.send(turn * 60, frames.udp(TARGET, 3702, HOST, 50000 + turn))


def router_of_a_full_pool(traffic):
    for target in LAN[:40] * 10:
        traffic.resolve(traffic.random.uniform(0, 9000), ROUTER, target, answered=False)


def dhcp_server(traffic):
    for turn, target in enumerate(LAN[:30]):
        traffic.ping(turn * 300, ROUTER, target, answered=False)
        traffic.send(turn * 300 + 1, frames.udp(ROUTER, 67, target, 68))


def browser(traffic):
    for turn, site in enumerate([*strangers(traffic, 300), *(f"203.0.113.{number}" for number in range(200))]):
        if turn % 5:
            traffic.connect(turn / 50, HOST, site, 443)
        else:
            traffic.knock(turn / 50, HOST, site, 443, None)


def outage(traffic):
    for turn, site in enumerate(strangers(traffic, 200)):
        traffic.knock(turn, HOST, site, 443, None)


def swarm(traffic):
    for turn, peer in enumerate(strangers(traffic, 1500)):
        port = 6881 if turn % 4 == 0 else traffic.random.randrange(1025, 65535)
        traffic.ask(turn / 10, HOST, peer, port, answer=b"nodes" if turn % 7 == 0 else None)


def passive_ftp(traffic):
    for port in range(30000, 30300):
        if port % 4:
            traffic.connect(port - 30000, HOST, TARGET, port, request=b"")
        else:
            traffic.knock(port - 30000, HOST, TARGET, port, CLOSED)


def traceroute(traffic):
    for turn in range(90):
        traffic.ask(turn / 10, HOST, TARGET, 33434 + turn)


def monitor(traffic):
    for time in range(0, 600, 30):
        for turn, target in enumerate(LAN):
            traffic.ping(time + turn / 100, HOST, target, answered=turn % 20 > 0)


def router_seen_from_a_switch_port(traffic):
    for target in traffic.random.sample(LAN, 70):
        traffic.resolve(traffic.random.uniform(0, 5), ROUTER, target, answered=False)


def replies_only(traffic):
    for port in range(50000, 50200):
        traffic.send(0, frames.udp(TARGET, 53, HOST, port), frames.tcp(TARGET, 80, HOST, port, OPEN))
        traffic.send(1, frames.icmp(TARGET, f"10.1.2.{port % 250}", 3, 3))


def one_direction_only(traffic):
    for target in LAN:
        traffic.send(0, *(frames.tcp(HOST, 50000, target, 22, flags, seq) for flags, seq in [(SYN, 0), (ACK, 1)]))


@pytest.mark.parametrize(
    "story",
    [
        replies_to_discovery,
        router_of_a_full_pool,
        dhcp_server,
        browser,
        outage,
        swarm,
        passive_ftp,
        traceroute,
        monitor,
        router_seen_from_a_switch_port,
        replies_only,
        one_direction_only,
    ],
)
def test_look_alikes_stay_quiet(traffic, scan, story):
    story(traffic)
    assert outline(scan()) == []
