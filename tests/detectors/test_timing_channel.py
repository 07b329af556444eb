import sys
from itertools import accumulate

import numpy as np
import pytest

import oddwire
from oddwire.detectors.timing import shapes
from oddwire.records.severity import Severity
from oddwire.synthetic.stories import timing
from oddwire.synthetic.stories.timing import GAP_COUNT, LEAKER, LISTENER, jitterbug, on_off, stream, two_levels
from oddwire.synthetic.traffic import Traffic

CALL = [0.02] * GAP_COUNT
SENDER = """
import random, socket, time
listener = socket.create_server(("127.0.0.1", 7000))
channel = socket.create_connection(("127.0.0.1", 7000))
channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
receiver, rng = listener.accept()[0], random.Random(0)
for _ in range(760):
    channel.send(b"x")
    receiver.recv(1)
    time.sleep(rng.choice((0.005, 0.029)))
"""


@pytest.fixture
def traffic():
    return Traffic(100)


@pytest.fixture
def found(save, traffic):
    def scan():
        findings = (one for incident in oddwire.scan(save(traffic.pcap())) for one in incident.findings)
        return [one for one in findings if one.kind == "timing_channel"]

    return scan


def calls(traffic, count):
    for number in range(count):
        stream(traffic, f"10.8.19.{100 + number}", LISTENER, 5004, CALL)


def text(rng):
    bits = np.unpackbits(np.frombuffer(b"The quarterly figures are attached; do not forward them to anyone.", np.uint8))
    return (0.1 + 0.1 * bits[:GAP_COUNT]).tolist()


def typing(rng):
    return jitterbug(rng, (rng.lognormvariate(-1.8, 0.6) for _ in range(GAP_COUNT)), 0.01)


def short_or_long(rng):
    return rng.choices((0.01, 1), k=GAP_COUNT)


@pytest.mark.parametrize("gaps", [short_or_long, lambda rng: on_off(rng, 4), text, typing])
def test_a_channel_needs_no_like_flows(traffic, found, gaps):
    stream(traffic, LEAKER, LISTENER, 443, gaps(traffic.random), jitter=0.0005)
    (finding,) = found()
    assert (finding.severity, finding.source, finding.target) == (Severity.MEDIUM, LEAKER, LISTENER)
    assert finding.flow_count == 1
    assert len(finding.picture.y) == 240


def test_the_look_alikes_are_not_even_context(traffic, found):
    for story in timing.LOOK_ALIKES:
        story(traffic)
    assert found() == []


def test_skipped_ticks_alert_only_if_they_are_as_many_as_in_data_and_leave_home(traffic, found):
    rng = np.random.default_rng(0)
    for port, (server, used) in enumerate([(LISTENER, 0.7), (LISTENER, 0.15), (timing.SERVER, 0.5)], 5000):
        stream(traffic, LEAKER, server, port, 0.1 * rng.geometric(used, 2000))
    assert [(one.target, one.severity) for one in found()] == [(timing.SERVER, Severity.LOW)]


def test_a_host_cannot_vouch_for_itself(traffic, found):
    for number in range(4):
        stream(traffic, LEAKER, f"203.0.113.{number}", 443, two_levels(traffic.random, 0.05))
    assert len(found()) == 4


def test_a_server_that_signals_is_named_and_its_echo_is_no_second_finding(traffic, found):
    traffic.converse(0, LEAKER, LISTENER, 443, [(1, gap, b"x") for gap in two_levels(traffic.random, 0.05)])
    for time in accumulate(two_levels(traffic.random, 0.2)):
        traffic.ping(time, LEAKER, LISTENER, answered=True)
    assert {(one.port, one.flow_count) for one in found()} == {(443, 1), (None, 1)}
    assert [one.evidence["sender"] for one in found() if one.port] == [LISTENER]


@pytest.mark.parametrize(("others", "alerts"), [(0, 0), (3, 1)])
def test_delays_on_a_clocked_flow_need_like_flows(traffic, found, others, alerts):
    calls(traffic, others)
    stream(traffic, LEAKER, LISTENER, 5004, jitterbug(traffic.random, [0.04] * GAP_COUNT, 0.01), jitter=0.0005)
    assert [one.source for one in found()] == [LEAKER] * alerts


def test_random_gaps_without_levels_are_context_among_flows_of_another_kind(traffic, found):
    calls(traffic, 8)
    stream(traffic, LEAKER, LISTENER, 5004, (traffic.random.uniform(0.01, 0.1) for _ in range(GAP_COUNT)))
    assert [(one.source, one.severity) for one in found()] == [(LEAKER, Severity.LOW)]


def test_independent_gaps_vary_alike_at_all_scales_and_a_clock_fades():
    noise = np.random.default_rng(0).normal(size=(1, 50_000))
    assert shapes.variability(noise)[0] == pytest.approx([1] * 4, rel=0.05)
    assert shapes.variability(np.diff(noise))[0] == pytest.approx([3 / scale for scale in shapes.SCALES], rel=0.05)


@pytest.mark.slow
def test_a_real_sender(recorded, tmp_path):
    (tmp_path / "sender.py").write_text(SENDER)
    (alert,) = oddwire.scan(recorded(f"{sys.executable} sender.py")).alerts
    assert (alert.kind, alert.port) == ("timing_channel", 7000)
