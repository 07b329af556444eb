"""The real `nft` and `ip` run, but only in a network namespace that has no way out."""

import json
import logging
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import polars as pl
import pytest
from made_up import scan_of, seen

import oddwire
from oddwire.incidents.grouping import incident_of
from oddwire.notices import lifelines
from oddwire.notices.firewall import enforce
from oddwire.records.protocols import ACK, RST, SYN
from oddwire.records.sensor import News
from oddwire.synthetic.frames import tcp
from oddwire.synthetic.traffic import Traffic

NETWORK = """
ip link set lo up
ip link add near type veth peer name far
ip address add 198.51.100.2/24 dev near
ip link set near up
ip link set far up
ip route add 192.0.2.0/24 via 198.51.100.77
nft add table inet mine
echo; cat
"""
ON = 'home_networks = ["10.0.0.0/24"]\n[blocking]\nenabled = true\n'
GUESSER, OTHER = "203.0.113.2", "203.0.113.3"


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    """Put an `nft` and an `ip` on the path that enter the namespace, and return a way to run any command there."""
    if not all(map(shutil.which, ("nft", "ip", "unshare", "nsenter"))):
        pytest.skip("nft or ip is not installed")
    if subprocess.run(["unshare", "-n", "true"], capture_output=True).returncode:
        pytest.skip("no right to make a network namespace")
    with subprocess.Popen(
        ["unshare", "-n", "sh", "-ec", NETWORK], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as own:
        assert own.stdout.readline()
        enter = ["nsenter", f"--net=/proc/{own.pid}/ns/net"]
        for tool in ("nft", "ip"):
            (tmp_path / tool).write_text(f'#!/bin/sh\nexec {" ".join(enter)} {shutil.which(tool)} "$@"\n')
            (tmp_path / tool).chmod(0o700)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        (tmp_path / "resolv.conf").write_text("nameserver 203.0.113.53\nnameserver fe80::1%near\n")
        monkeypatch.setattr(lifelines, "RESOLVER_FILES", [tmp_path / "resolv.conf"])
        yield lambda *command: subprocess.run([*enter, *command], capture_output=True, text=True)


def ruleset(part):
    listing = json.loads(subprocess.check_output(["nft", "-j", "list", "ruleset"]))["nftables"]
    return [entry[part] for entry in listing if part in entry]


def blocked():
    return {one["elem"]["val"]: one["elem"]["timeout"] for group in ruleset("set") for one in group.get("elem", ())}


def lately(*findings, ago=timedelta()):
    time = datetime.now(UTC) - ago
    moved = [replace(one, activity=one.activity.with_columns(last_seen=time)) for one in findings]
    return [incident_of(incident.id, incident.findings) for incident in scan_of(*moved)]


def show(post, traffic):
    (path := post.site.folder / "traffic.pcap").write_bytes(traffic.pcap())
    with post.courier() as running:
        running.see({"flows": oddwire.flows(path)})


def converse(post, *sources):
    with post.courier() as running:
        running.see({"http": pl.DataFrame({"src_ip": sources, "proto": 6, "status": 401})})


def guess(source, **more):
    return seen("password_guessing", source, "10.0.0.22", 22, **more)


def test_it_is_off_by_default_and_a_dry_run_only_tells(post, caplog):
    caplog.set_level(logging.INFO)
    for settings in ("", ON + "dry_run = true"):
        post.configure(settings)
        converse(post, GUESSER, OTHER, "10.0.0.66")
        post.tell(*lately(guess(GUESSER)))
        post.deliver()
    assert [table["name"] for table in ruleset("table")] == ["mine"]
    assert caplog.messages == [f"Would block {GUESSER} for incident 000000000000"]


def test_only_those_beyond_doubt_are_blocked(post):
    post.configure(ON + 'home_hosts = true\nnever = ["203.0.113.128/25"]')
    oddwire.allow(post.site.folder, kind="port_scan", source="203.0.113.7", reason="our scanner")
    crowd = seen("signature", "203.0.113.10", "10.0.0.80")
    crowd = replace(crowd, activity=pl.concat([crowd.activity, guess("203.0.113.11").activity]))
    datagrams = guess("203.0.113.12")
    listed = {"evidence": {"indicators": [{"indicator": "203.0.113.0/24"}]}}
    lifeline = (
        "198.51.100.2",
        "198.51.100.77",
        "203.0.113.53",
        "10.0.0.1",
        "10.0.0.53",
        "203.0.113.200",
        "203.0.113.7",
    )
    incidents = lately(
        *map(guess, (GUESSER, "10.0.0.66", *lifeline)),
        seen("beacon", "10.0.0.5", "2001:db8::1"),
        seen("port_scan", "203.0.113.4", "10.0.0.66", forgeable=True),
        seen("indicator", "203.0.113.5", "10.0.0.80", forgeable=True, **listed),
        seen("indicator", "10.0.0.7", "203.0.113.6", 53, **listed),
        crowd,
        replace(datagrams, activity=datagrams.activity.with_columns(proto=pl.lit(17, pl.Int64))),
    )
    converse(post, *(source for incident in incidents for source in incident.findings[0].activity["source"]))
    (traffic := Traffic()).ask(0, "10.0.0.5", "10.0.0.53", 53, answer=b"!")
    traffic.ask(1, "10.0.0.5", GUESSER, 53)
    show(post, traffic)
    post.tell(*incidents)
    assert post.deliver().problems == ()
    assert blocked().keys() == {GUESSER, "10.0.0.66", "2001:db8::1"}
    assert all(0 < timeout <= 3600 for timeout in blocked().values())
    assert [table["name"] for table in ruleset("table")] == ["mine", "oddwire_blocks"]


def test_a_source_is_blocked_once_a_server_has_spoken_to_it(post):
    post.configure(ON)
    post.tell(*lately(guess(GUESSER), seen("web_attack", OTHER, "10.0.0.80")))
    assert (post.deliver().problems, blocked()) == ((), {})
    blind, answer = partial(tcp, OTHER, 40000, "10.0.0.80", 80), partial(tcp, "10.0.0.80", 80, OTHER, 40000)
    (traffic := Traffic()).send(0, blind(SYN), answer(SYN | ACK, 999, 1), blind(ACK, 1, 5, b"GET / "), answer(RST, 5))
    traffic.converse(1, GUESSER, "10.0.0.22", 22, [(0, 0, b"hello"), (1, 0, b"hello")])
    show(post, traffic)
    assert blocked().keys() == {GUESSER}


def test_home_hosts_and_old_traffic_block_nothing(post):
    post.configure(ON)
    converse(post, GUESSER, OTHER, "10.0.0.66")
    post.tell(lately(guess("10.0.0.66"))[0], lately(guess(OTHER), guess(GUESSER), ago=timedelta(hours=2))[1])
    assert (post.deliver().problems, blocked()) == ((), {})


def test_a_block_ends_with_its_reason(post):
    post.configure(ON)
    converse(post, GUESSER, OTHER, "10.0.0.66")
    post.tell(*(incidents := lately(guess(GUESSER), seen("web_attack", OTHER, "10.0.0.80"))))

    def expect(*addresses):
        post.wait(lambda: blocked().keys() == {*addresses})

    with post.courier():
        expect(GUESSER, OTHER)
        oddwire.label(post.site.folder, incidents[0].id, "benign", who="tester")
        expect(OTHER)
        oddwire.unlabel(post.site.folder, incidents[0].id)
        expect(GUESSER, OTHER)
        oddwire.allow(post.site.folder, incidents[0].id, reason="a drill")
        expect(OTHER)
        post.tell(incidents[1], news=News.WITHDRAWN)
        expect()


def test_a_benign_incident_that_goes_on_stays_unblocked(post):
    post.configure(ON)
    converse(post, GUESSER)
    post.tell(*(incidents := lately(guess(GUESSER, strength=2))))
    oddwire.label(post.site.folder, incidents[0].id, "benign", who="tester")
    post.tell(*lately(guess(GUESSER, strength=20)), news=News.UPDATED)
    assert oddwire.history(post.site.folder)[0].severity.is_alert
    assert (post.deliver().problems, blocked()) == ((), {})


@pytest.mark.parametrize("edited", ["", ON + "dry_run = true"])
def test_turning_it_off_needs_no_restart(post, edited):
    post.configure(ON)
    converse(post, GUESSER)
    post.tell(*lately(guess(GUESSER)))
    with post.courier():
        post.wait(blocked)
        post.site.settings_file.write_text(edited)
        post.wait(lambda: not blocked())


def test_the_cap_holds_and_is_reported(post):
    post.configure(ON + "most = 1")
    converse(post, GUESSER, OTHER, "10.0.0.66")
    post.tell(*lately(guess(GUESSER), guess(OTHER)))
    assert post.deliver().problems == ("blocking is full, and leaves out 1 address",)
    assert len(blocked()) == 1


def test_packets_are_dropped_until_the_kernel_lifts_the_block(post, inside):
    def is_reached():
        send = f"import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'', ('{GUESSER}', 9))"
        return inside(sys.executable, "-Sc", send).returncode == 0

    post.configure(ON)
    converse(post, GUESSER, OTHER, "10.0.0.66")
    post.tell(*lately(guess(GUESSER)))
    post.deliver()
    inside("ip", "address", "add", GUESSER, "dev", "lo")
    assert not is_reached()
    enforce({GUESSER: 0})
    assert blocked().get(GUESSER, 1) == 1
    post.wait(lambda: not blocked())
    assert is_reached()
