import struct
from operator import call

import polars as pl
import pytest
from wire import CLIENT, CLIENT6, SERVER, SERVER6, capture

import oddwire
from oddwire import FlowSettings, OddwireWarning
from oddwire.packets.framer import Framer
from oddwire.packets.meter import Decoder, Meter
from oddwire.records.protocols import ACK, FIN, PSH, RST, SYN
from oddwire.synthetic import frames
from oddwire.synthetic.traffic import START, Traffic

LETTERS = {"s": SYN, "h": SYN | ACK, "a": ACK, "d": PSH | ACK, "f": FIN | ACK, "r": RST | ACK}


def segments(history, port=80, first_seq=1000):
    """Spell a connection as Zeek's history does, with the client in capitals."""
    for letter in history:
        ends = [(CLIENT, 50000, first_seq), (SERVER, port, 9000)]
        (src, sport, seq), (dst, dport, ack) = ends if letter.isupper() else ends[::-1]
        flags = LETTERS[letter.lower()]
        data = b"data" if letter in "Dd" else b""
        yield frames.tcp(src, sport, dst, dport, flags, seq + (not flags & SYN), ack + 1, data)


@pytest.mark.parametrize(
    ("history", "state"),
    [
        *[("S", "S0"), ("SSS", "S0"), ("Sr", "REJ"), ("SrSrSr", "REJ"), ("ShADd", "S1"), ("ShADdFfA", "SF")],
        *[("ShAFfR", "SF"), ("ShAF", "S2"), ("ShAf", "S3"), ("ShR", "RSTO"), ("ShADr", "RSTR"), ("SR", "RSTOS0")],
        *[("hr", "RSTRH"), ("SF", "SH"), ("hf", "SHR"), ("dA", "OTH"), ("hSADd", "S1"), ("dAFf", "SF")],
    ],
)
def test_states_and_originator(save, history, state):
    flows = oddwire.flows(save(capture(*segments(history))))
    sent = sum(map(str.isupper, history))
    assert flows.select("src_ip", "state", "src_packets", "dst_packets").rows() == [
        (CLIENT, state, sent, len(history) - sent)
    ]


@pytest.mark.parametrize(
    "first",
    [
        frames.tcp(SERVER, 60000, CLIENT, 22, SYN | ACK),
        frames.tcp(SERVER, 8080, CLIENT, 1100, ACK),
        frames.tcp(SERVER, 12345, CLIENT, 50000, ACK),
        frames.tcp(CLIENT, 20, SERVER, 50000, SYN),
        frames.tcp(CLIENT, 53, SERVER, 50000, FIN),
        frames.udp(SERVER, 53, CLIENT, 50000),
        frames.udp(CLIENT, 137, "255.255.255.255", 50000),
        frames.icmp(SERVER, CLIENT, 0),
    ],
)
def test_the_first_packet_seen_need_not_be_the_originators(save, first):
    assert oddwire.flows(save(capture(first)))["src_ip"].to_list() == [CLIENT]


def test_a_late_syn_corrects_the_guess(save):
    flows = oddwire.flows(save(capture(*segments("aSh", port=60000))))
    assert flows.select("src_ip", "first_sizes").rows() == [(CLIENT, [-40, 40, -40])]


@pytest.mark.parametrize("before", ["ShADdFfA", "ShADd", "Sr", "S", "dA"])
def test_a_new_syn_on_the_same_ports_is_a_new_flow(save, before):
    flows = oddwire.flows(save(capture(*segments(before), *segments("ShA", first_seq=777_000))))
    assert (flows["src_packets"] + flows["dst_packets"]).to_list() == [len(before), 3]


def test_timeouts(save):
    datagram, (syn, accept, data) = frames.udp(CLIENT, 50000, SERVER, 53), segments("ShD")
    quiet = save(capture((0, datagram), (0, syn), (0, accept), (50, datagram), (120, datagram), (1700, data)))
    assert oddwire.flows(quiet)["src_packets"].to_list() == [2, 2, 1]
    assert oddwire.flows(quiet, idle_timeout=80, tcp_timeout=600)["src_packets"].to_list() == [3, 1, 1]
    backing_off = save(capture(*((2**turn - 1, syn) for turn in range(8))))
    assert oddwire.flows(backing_off)["src_packets"].to_list() == [8]


def test_statistics(save):
    sent = [(time, frames.udp(CLIENT, 50000, SERVER, 53, bytes(size))) for time, size in [(0, 2), (1, 22), (4, 42)]]
    flow = oddwire.flows(save(capture(*sent, (5, frames.udp(SERVER, 53, CLIENT, 50000))))).row(0, named=True)
    assert [flow[f"src_size_{name}"] for name in ("min", "max", "mean")] == [30, 70, 50]
    assert flow["src_size_std"] == pytest.approx((800 / 3) ** 0.5)
    assert [flow[f"src_gap_{name}"] for name in ("min", "max", "mean", "std")] == [1, 3, 2, 1]
    assert (flow["first_sizes"], flow["state"]) == ([30, 50, 70, -28], "SF")
    assert flow["dst_gap_mean"] is flow["src_syn"] is None


def test_icmp_arp_and_sctp(save):
    traffic = Traffic()
    traffic.ping(0, CLIENT6, SERVER6, answered=True)
    traffic.resolve(1, CLIENT, SERVER, answered=True)
    traffic.send(2, frames.icmp(SERVER, CLIENT, 3, 1), frames.icmp(CLIENT, SERVER, 1, 3))
    init, abort = struct.pack("!HH8xB3x", 50000, 2905, 1), struct.pack("!HH8xB3x", 2905, 50000, 6)
    traffic.send(3, frames.ip(CLIENT, SERVER, 132, init), frames.ip(SERVER, CLIENT, 132, abort))
    assert oddwire.flows(save(traffic.pcap())).select(
        "proto", "src_port", "dst_port", "dst_packets", "state"
    ).rows() == [
        (58, 128, 129, 1, "OTH"),
        (None, None, None, 1, "OTH"),
        (1, 3, 1, 0, "OTH"),
        (1, 1, 3, 0, "OTH"),
        (132, 50000, 2905, 1, "REJ"),
    ]


def test_payloads_follow_sequence_numbers_and_reach_no_flow_table(save):
    def data(at, text):
        return frames.tcp(CLIENT, 50000, SERVER, 80, ACK, 2**32 - 2 + at, 0, text)

    syn = frames.tcp(CLIENT, 50000, SERVER, 80, SYN, 2**32 - 3)
    path = save(capture(syn, data(6, b"world"), data(0, b"hel"), data(0, b"XXXlo "), data(11, b"!" * 900)))
    assert oddwire.payloads(path).rows() == [(0, b"hello world".ljust(256, b"!"), b"")]
    assert pl.Binary not in oddwire.flows(path).dtypes


@pytest.mark.parametrize("delay", [0.00001, 0.05])
def test_one_probe_is_one_flow_under_a_flood(save, delay):
    traffic = Traffic()
    for number in range(6000):
        traffic.send(number / 5000, frames.tcp(f"11.0.{number >> 8}.{number & 255}", 999, "10.9.9.9", 80, SYN))
    for port in range(1, 101):
        traffic.send(port / 100, frames.tcp(CLIENT, 50000, SERVER, port, SYN))
        traffic.send(port / 100 + delay, frames.tcp(SERVER, port, CLIENT, 50000, RST | ACK))
    traffic.send(0, *segments("ShA", port=443))
    traffic.send(1.3, *segments("Dd", port=443))
    path = save(traffic.pcap())
    with pytest.warns(OddwireWarning, match="evicted"):
        flows, read = oddwire.flows(path, max_flows=64), oddwire.inspect(path, max_flows=64)
    assert sorted(flows.filter(src_ip=CLIENT)["dst_port"]) == [*range(1, 101), 443]
    assert read.evicted == {"flows": len(flows) - 64}
    assert read.used == flows["src_packets"].sum() + flows["dst_packets"].sum()


def test_slots_are_reused_as_time_passes(save):
    packets = (frames.udp(CLIENT, 1024 + number, SERVER, 53) for number in range(30_000))
    read = oddwire.inspect(save(capture(*packets, gap=0.1)), max_flows=6000)
    assert (read.flows, read.evicted) == (30_000, {})


def test_interim_records_supersede_each_other_under_one_id(save):
    meter, (syn, accept, data) = Meter(FlowSettings(), interim=True), segments("ShD")

    def records(now, *packets):
        with save(capture(*packets)).open("rb", 0) as file:
            batches = [build() for part in Decoder().packets(Framer().chunks(file, "")) for build in meter.add(part)]
        table = pl.concat(batch["flows"] for batch in [*batches, *map(call, meter.advance((START + now) * 10**6))])
        return table.select("flow_id", "revision", "final", "state", "src_packets").rows()

    assert records(1, (0, syn)) == []
    assert records(3) == [(0, 0, False, "S0", 1)]
    assert records(70, (4, accept), (30, data), (65, data)) == [(0, 1, False, "S1", 3)]
    assert records(5000) == [(0, 2, True, "S1", 3)]
