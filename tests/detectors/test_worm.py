"""A worm is one incident. Scanners that owe nothing to each other stay apart."""

from oddwire.synthetic.stories import worms


def test_every_generation_joins_one_incident(traffic, scan):
    worms.worm(traffic)
    (incident,) = scan()
    evidence = incident.findings[0].evidence
    assert (incident.kind, incident.severity, incident.port, incident.source_count) == ("worm", "high", 445, 8)
    assert (evidence["first_host"], evidence["hosts_infected"], evidence["generations"]) == (worms.VICTIMS[0], 7, 3)


def test_a_worm_on_its_own_link_misses_by_arp(traffic, scan):
    hosts = worms.VICTIMS[:4]
    for generation, host in enumerate(hosts):
        for turn, target in enumerate(worms.ADDRESSES):
            if target != host:
                traffic.resolve(100 * generation + turn, host, target, target in hosts)
                if target in hosts:
                    traffic.connect(100 * generation + turn + 0.1, host, target, 445)
    assert [(incident.kind, incident.source_count) for incident in scan()] == [("worm", 4)]


def test_scanners_that_were_never_reached_are_no_worm(traffic, scan):
    for number in range(3):
        for turn, target in enumerate(worms.ADDRESSES):
            traffic.knock(100 * number + turn, f"10.1.0.{number + 1}", target, 445, None)
    assert [incident.kind for incident in scan()] == ["host_sweep"] * 3
