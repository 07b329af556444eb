from itertools import accumulate

import pytest

import oddwire
from oddwire.packets import gaps, meter
from oddwire.records.tables import GAPS, GAPS_IN_BLOCK
from oddwire.synthetic import frames
from oddwire.synthetic.traffic import Traffic

CLIENT, SERVER = "2001:db8::1", "2001:db8::2"


@pytest.fixture
def traffic():
    return Traffic()


def datagram(port=50000):
    return frames.udp(CLIENT, port, SERVER, 53000, b"x")


def test_blocks_hold_each_gap_once_and_leave_out_bursts(save, traffic, monkeypatch):
    monkeypatch.setattr(meter, "BATCH_BLOCKS", 1)
    sent = [traffic.random.choice((0.0002, 0.003, 0.25)) for _ in range(9000)]
    for time in accumulate(sent, initial=0):
        traffic.send(time, datagram())
    table = oddwire.flows(save(traffic.pcap()), table="gaps")
    expected = [gap for gap in sent[gaps.OPENING :] if gap > 0.001]
    assert table.schema == GAPS
    assert len(table) == len(expected) // GAPS_IN_BLOCK
    assert table["gaps"].explode().to_list() == pytest.approx(expected[: len(table) * GAPS_IN_BLOCK], abs=2e-6)
    assert table["since"][1:].equals(table["time"][:-1])


def test_only_the_side_that_sends_data_has_gaps(save, traffic):
    traffic.converse(0, CLIENT, SERVER, 7000, [(1, 0.1, b"x")] * 300)
    table = oddwire.flows(save(traffic.pcap()), table="gaps")
    assert table.select("src_ip", "dst_ip", "dst_port", "by_src").rows() == [(CLIENT, SERVER, 7000, False)]


@pytest.mark.filterwarnings("ignore:.*gaps")
@pytest.mark.parametrize(("pause", "timed"), [(0, {40000}), (600, {40000, 40001})])
def test_a_full_pool_is_counted_and_silent_senders_give_way(save, traffic, pause, timed):
    """The first sender goes on all through a crowd, and the second comes after it."""
    for number in range(2000):
        traffic.send(number / 500, datagram(40000))
        traffic.send(3 + pause + number / 500, datagram(40001))
    for port in range(1024, 1024 + gaps.LOGS):
        traffic.records += [(traffic.records[0][0] + 1, frames.framed(datagram(port)))] * (gaps.OPENING + 1)
    path = save(traffic.pcap())
    assert set(oddwire.flows(path, table="gaps")["src_port"]) == timed
    assert pause or oddwire.inspect(path).evicted["packet gaps"]
