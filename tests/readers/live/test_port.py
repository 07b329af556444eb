import socket
import sys
import time
from datetime import UTC, datetime, timedelta
from itertools import islice
from threading import Event

import msgspec
import pytest
from readers.export_messages import BASIC, CLIENT, SERVER, data_set, message, read, record, run, softflowd, template

import oddwire
from oddwire.readers.contract import Reading
from oddwire.readers.live import listener, port
from oddwire.readers.netflow.sequences import Sequence
from oddwire.records.tables import joined
from oddwire.synthetic.traffic import START

TEMPLATE = template(BASIC)
QUESTION, ANSWER = data_set(BASIC, record()), data_set(BASIC, (SERVER, CLIENT, 80, 50000, 6, 2, 900))


@pytest.fixture(autouse=True)
def _quick_ticks(monkeypatch):
    monkeypatch.setattr(port, "TICK", 0.02)


class Listening:
    def __init__(self, exporters=(), resume=None):
        self.source, self._stop, self.seen = port.Port("0", exporters, Reading()), Event(), []
        self._deliveries = self.source.deliveries(resume or {}, self._stop)

    def send(self, *datagrams, sender=("127.0.0.1", 0)):
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.bind(sender)
            for datagram in datagrams:
                udp.sendto(datagram, ("127.0.0.1", self.source.number))

    def until(self, condition=lambda _: True):
        for delivery in islice(self._deliveries, 500):
            self.seen.append(delivery)
            if condition(delivery):
                return delivery
        raise AssertionError("it never came")

    def flows(self):
        self._stop.set()
        self.seen += self._deliveries
        return joined(delivery.batch for delivery in self.seen).get("flows")


def v9(*sets, **options):
    return message(*sets, version=9, **options)


@pytest.mark.parametrize("version", [5, 9, 10])
def test_softflowd_gives_the_flows_of_its_capture(data, tmp_path, version):
    capture, listening = data / "scenarios" / "connect-scan" / "capture.pcap", Listening()
    target = f"127.0.0.1:{listening.source.number}"
    run("softflowd", "-d", "-a", "-r", capture, "-v", str(version), "-n", target, "-c", "none", "-p", tmp_path / "pid")
    columns = ["src_ip", "src_port", "dst_ip", "dst_port", "src_packets", "dst_packets"]
    flows, expected = listening.flows().filter(proto=6), read(capture)[0].filter(proto=6)
    assert sorted(flows[columns].rows()) == sorted(expected[columns].rows()) != []
    assert abs(flows["start"].min() - expected["start"].min()) < timedelta(seconds=2)
    assert not any(listening.source.lost().values())


def test_directions_pair_across_ticks_and_are_tentative_until_they_time_out():
    listening = Listening()
    listening.send(v9(template(BASIC, version=9), QUESTION))
    assert listening.until(lambda got: got.tentative).tentative["flows"]["flow_id", "dst_packets"].rows() == [(-1, 0)]
    listening.send(v9(ANSWER), v9(template(BASIC, version=9), seconds=START + 3600))
    ended = listening.until(lambda got: got.batch).batch["flows"]
    assert ended["flow_id", "src_packets", "dst_packets"].rows() == [(0, 3, 2)]
    assert len(listening.flows()) == 1


def test_templates_and_open_connections_survive_a_kill():
    first = Listening()
    first.send(v9(template(BASIC, version=9), QUESTION))
    position = dict(first.until(lambda got: got.tentative).position)
    first.flows()
    position["exporters"] = msgspec.msgpack.decode(msgspec.msgpack.encode(position["exporters"]))
    second = Listening(resume=position)
    second.send(v9(ANSWER))
    assert second.flows()["src_packets", "dst_packets"].rows() == [(3, 2)]


def test_records_wait_for_their_template_but_not_for_ever(monkeypatch):
    listening = Listening()
    listening.send(v9(QUESTION), v9(ANSWER, domain=1))
    listening.until()
    listening.send(v9(template(BASIC, version=9)))
    monkeypatch.setattr(port, "TEMPLATE_WAIT", 0.5)
    listening.until(lambda _: listening.source.lost()["sets of records whose template never came"] == 1)
    assert listening.flows()["src_packets", "dst_packets"].rows() == [(3, 0)]


@pytest.mark.parametrize("error", [86_400 * 365, -86_400 * 365])
def test_a_wrong_clock_is_corrected(error):
    listening, now = Listening(), int(time.time())
    listening.send(message(TEMPLATE, QUESTION, seconds=now), message(TEMPLATE, ANSWER, seconds=now + error, domain=1))
    assert listening.flows()["src_packets", "dst_packets"].rows() == [(3, 2)]
    assert now <= listening.seen[-1].now.timestamp() <= datetime.now(UTC).timestamp()
    assert "clock of 127.0.0.1" in listening.source.inspection().warnings[0]


def test_what_waited_through_a_stall_keeps_its_time(monkeypatch):
    listening, now = Listening(), int(time.time())
    monkeypatch.setattr(time, "time", lambda: now)
    listening.send(message(TEMPLATE, seconds=START))
    listening.until()
    for minute in range(1, 10):
        listening.send(message(TEMPLATE, data_set(BASIC, record(minute)), seconds=START + 60 * minute))
    now += 600
    assert [start.timestamp() for start in listening.flows()["start"].sort()] == [*range(START + 60, START + 600, 60)]
    assert not listening.source.inspection().warnings


def test_a_slow_clock_is_still_known_after_a_restart():
    first, now = Listening(), int(time.time())
    first.send(message(TEMPLATE, seconds=now))
    first.flows()
    second = Listening(resume=first.seen[-1].position)
    second.send(message(TEMPLATE, QUESTION, seconds=now - 3600, domain=1))
    assert second.flows()["start"][0].timestamp() > now - 60


@pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127/8")
def test_strangers_and_junk_are_counted_and_dropped():
    listening = Listening(["127.0.0.2/31"])
    listening.send(message(TEMPLATE, ANSWER))
    listening.send(b"", b"hello", message(TEMPLATE, QUESTION), sender=("127.0.0.3", 0))
    assert listening.flows()["dst_packets"].to_list() == [0]
    assert listening.source.inspection().skipped == {"exporter_not_allowed": 1, "not_an_export": 2}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells")
def test_the_kernels_drops_are_counted(monkeypatch):
    monkeypatch.setattr(listener, "BUFFER_BYTES", 4096)
    listening = Listening()
    listening.send(*[message(TEMPLATE, QUESTION)] * 100)
    listening.flows()
    assert 0 < listening.source.lost()["datagrams dropped by the kernel"] == 100 - listening.source.inspection().records


@pytest.mark.parametrize(("version", "unit"), [(5, "records"), (9, "datagrams"), (10, "records")])
def test_a_gap_in_softflowds_sequence_is_counted(data, tmp_path, version, unit):
    datagrams = softflowd(data / "scenarios" / "connect-scan" / "capture.pcap", version, tmp_path)
    whole, gapped = Listening(), Listening()
    whole.send(*datagrams[:6])
    gapped.send(*datagrams[:3], *datagrams[4:6])
    whole.flows(), gapped.flows()
    gap = 1 if version == 9 else whole.source.inspection().records - gapped.source.inspection().records
    assert gapped.source.lost()[f"{unit} missing from an exporter's sequence"] == gap > 0


@pytest.mark.parametrize(
    ("numbers", "missing"),
    [([0, 10, 30], 10), ([0, 20, 10, 30], 0), ([0, 0, 10], 0), ([5000, 0, 10], 0), ([2**32 - 10, 10], 10)],
)
def test_lateness_restarts_and_wraps_are_no_loss(numbers, missing):
    sequence = Sequence()
    assert sum(sequence.missed(number, 10) for number in numbers) == missing


@pytest.mark.parametrize(
    ("address", "exporters", "complaint"),
    [("0.0.0.0:0", [], "--exporter"), ("flows", [], "no place"), ("70000", [], "no place"), ("0", ["x"], "like 192")],
)
def test_refusals(address, exporters, complaint):
    with pytest.raises(oddwire.OddwireError, match=complaint):
        port.Port(address, exporters, Reading())


def test_a_port_in_use_is_refused():
    first = Listening()
    with pytest.raises(oddwire.OddwireError, match="cannot listen"):
        port.Port(str(first.source.number), [], Reading())
    first.flows()
