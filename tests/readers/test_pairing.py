from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddwire.readers.contract import Reading
from oddwire.readers.pairing import Pairing
from oddwire.records.protocols import ACK, FIN, ICMP, PSH, RST, SYN, TCP, UDP
from oddwire.records.settings import FlowSettings

CLIENT, SERVER = "10.0.0.9", "10.0.0.2"
WHOLE = SYN | ACK | PSH | FIN


def there(flags=None, start=0.0, end=None, ports=(50000, 80), proto=TCP, packets=2, hosts=(CLIENT, SERVER)):
    times = (datetime.fromtimestamp(1e9 + time, UTC) for time in (start, start if end is None else end))
    names = ("start", "end", "src_ip", "dst_ip", "src_port", "dst_port", "proto", "src_packets", "src_flags")
    return dict(zip(names, (*times, *hosts, *ports, proto, packets, flags), strict=True), dst_packets=0)


def back(*arguments, ports=(50000, 80), **options):
    return there(*arguments, ports=ports[::-1], hosts=(SERVER, CLIENT), **options)


def pair(records, batch=1000, block=1000, reading=None):
    pairing = Pairing(reading or Reading(), block)
    batches = [made for rows in pl.DataFrame(records).iter_slices(batch) for made in pairing.add(rows)]
    return pl.concat(made["flows"] for made in [*batches, *pairing.finish()])


@pytest.mark.parametrize(
    ("sent", "answer", "state"),
    [
        (SYN, None, "S0"),
        (SYN, RST | ACK, "REJ"),
        (SYN | RST, SYN | ACK, "RSTO"),
        (SYN | RST, None, "RSTOS0"),
        (SYN | ACK | PSH, SYN | ACK | RST, "RSTR"),
        (SYN | ACK, SYN | ACK, "S1"),
        (WHOLE, WHOLE, "SF"),
        (WHOLE, SYN | ACK, "S2"),
        (SYN | ACK, WHOLE, "S3"),
        (FIN, None, "SH"),
        (ACK, RST, "RSTRH"),
        (ACK | PSH, ACK, "OTH"),
        (0, 0, None),
    ],
)
def test_states_when_both_directions_share_a_timestamp(sent, answer, state):
    flows = pair([*([] if answer is None else [back(answer)]), there(sent)])
    assert flows.select("src_ip", "dst_port", "state").rows() == [(CLIENT, 80, state)]


@pytest.mark.parametrize(
    "records",
    [
        [back(RST | ACK, ports=(53, 40000)), there(SYN, ports=(53, 40000))],
        [back(WHOLE, 0.1, 1, ports=(20, 40000)), there(WHOLE, 0, 1, ports=(20, 40000))],
        [back(RST, ports=(40000, 50000)), there(ACK, ports=(40000, 50000))],
        [back(SYN | ACK, ports=(40000, 50000))],
        [back(ACK | PSH), there(ACK, 1)],
        [back(proto=UDP, ports=(50000, 53))],
        [back(None, 1, proto=UDP, ports=(5000, 50000)), there(proto=UDP, ports=(5000, 50000))],
        [there(proto=UDP, ports=(53, 50000), hosts=(CLIENT, "224.0.0.251"))],
        [back(proto=ICMP, ports=(0, 0)), there(proto=ICMP, ports=(8, 0))],
    ],
)
def test_originator(records):
    assert pair(records)["src_ip"].to_list() == [CLIENT]


def test_icmp_errors_in_both_directions_stay_apart():
    flows = pair([there(proto=ICMP, ports=(3, 3)), back(proto=ICMP, ports=(3, 3))])
    assert flows.select("src_port", "dst_port", "dst_packets").rows() == [(3, 3, 0)] * 2


def test_flag_counts_are_given_only_where_certain():
    flows = pair([there(SYN, packets=3), back(RST | ACK, packets=1)])
    assert flows.select("src_syn", "src_ack", "dst_rst", "dst_syn").row(0) == (None, 0, 1, 0)


def test_an_active_timeout_splits_nothing_and_reused_ports_do():
    parts = [(SYN | ACK, 0, 60), (ACK, 300, 360), (ACK | FIN, 900, 910), (WHOLE, 915, 916)]
    flows = pair([side(*part) for part in reversed(parts) for side in (back, there)])
    assert flows.select("src_packets", "dst_packets", "state").rows() == [(6, 6, "SF"), (2, 2, "SF")]


def test_silence_ends_a_flow():
    assert pair([there(None, time, proto=UDP) for time in (0, 59, 120)])["src_packets"].to_list() == [4, 2]


def test_a_full_table_lets_finished_connections_go_first():
    closed = [side(WHOLE, port, ports=(50000, port)) for port in range(1, 100) for side in (there, back)]
    reading = Reading(FlowSettings(max_flows=16))
    flows = pair([there(SYN | ACK, ports=(50000, 443)), *closed, back(SYN | ACK, ports=(50000, 443))], 7, 9, reading)
    assert (len(flows), +reading.ledger.evicted) == (100, {})
    flood = [there(SYN, ports=(50000, port)) for port in range(1, 101)]
    assert (len(pair(flood, 7, 10, reading)), reading.ledger.evicted["flows"]) == (100, 84)


SIDE = st.sampled_from([there, back])
RECORDS = st.lists(st.tuples(SIDE, st.integers(0, 63), st.integers(0, 300), st.integers(1, 3)), min_size=1, max_size=30)


@given(RECORDS, st.integers(1, 9))
def test_batch_size_changes_nothing_and_no_packet_is_lost(made_up, batch):
    records = [side(flags, time, ports=(50000, port)) for side, flags, time, port in made_up]
    flows = pair(records, batch, 8)
    assert flows.equals(pair(records, 1000, 8))
    assert flows["src_packets"].sum() + flows["dst_packets"].sum() == 2 * len(records)
