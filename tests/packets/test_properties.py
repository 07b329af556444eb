"""Hostile bytes and odd chunk sizes, on the project's own fixtures."""

import random
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from wire import WRAPPED, capture, everything, interface, packet_block, section

import oddwire
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import find_inputs
from oddwire.readers.packets import read_packets
from oddwire.synthetic.demo import demo_capture
from oddwire.synthetic.traffic import pcap

pytestmark = pytest.mark.filterwarnings("ignore::oddwire.OddwireWarning")

FIXTURES = {"pcapng": everything(), "pcap": pcap((1, frame) for link, frame in WRAPPED.values() if link == 1)}


def flows_in_chunks(path, size):
    return pl.concat(batch["flows"] for batch in read_packets(find_inputs(path), Reading(), chunk_size=size))


@pytest.mark.parametrize("name", FIXTURES)
@pytest.mark.parametrize("size", [1, 2, 3, 7, 16, 61, 1000])
def test_a_chunk_may_end_at_any_byte(save, name, size):
    path = save(FIXTURES[name])
    assert_frame_equal(flows_in_chunks(path, size), flows_in_chunks(path, 1 << 20))


def test_expiry_does_not_depend_on_the_chunk_size(save):
    path = save(demo_capture())
    assert_frame_equal(flows_in_chunks(path, 4099), flows_in_chunks(path, 1 << 22))


@pytest.mark.parametrize("name", FIXTURES)
@given(data=st.data())
def test_a_file_may_end_at_any_byte(save, name, data):
    whole = FIXTURES[name]
    read = oddwire.inspect(save(whole[: data.draw(st.integers(28, len(whole)))]))
    assert read.records == read.used + sum(read.skipped.values()) <= oddwire.inspect(save(whole)).records


@pytest.mark.parametrize("name", FIXTURES)
@given(changes=st.lists(st.tuples(st.integers(0, 10_000), st.binary(min_size=1, max_size=4)), min_size=1, max_size=12))
def test_a_damaged_file_is_read_or_refused(save, name, changes):
    content = bytearray(FIXTURES[name])
    for at, new in changes:
        at %= len(content)
        content[at : at + len(new)] = new
    with suppress(oddwire.OddwireError):
        read = oddwire.scan(save(bytes(content))).inspection
        assert read.records >= read.used >= 0


@pytest.mark.parametrize("seed", range(3))
def test_no_frame_is_fatal_however_it_is_cut_or_changed(save, seed):
    rng, samples = random.Random(seed), list(WRAPPED.values())
    blocks = [section(), *(interface(link) for link, _ in samples)]
    for number, (_, frame) in enumerate(samples):
        blocks += [packet_block(frame[:size], number=number) for size in range(len(frame))]
        for turn in range(1500):
            changed = bytearray(frame)
            for _ in range(rng.randint(1, 4)):
                changed[rng.randrange(len(frame))] = rng.choice([0, 1, 0x20, 0x2C, 0x60, 0xFF, rng.randrange(256)])
            blocks.append(packet_block(bytes(changed[: rng.randint(len(frame) // 2, 2 * len(frame))]), turn, number))
    path = save(b"".join(blocks) + capture())
    read, flows = oddwire.scan(path).inspection, oddwire.flows(path)
    assert read.records == len(blocks) - len(samples) - 1
    assert 0 < flows["src_packets"].sum() + flows["dst_packets"].sum() <= read.used
    assert flows["src_payload_bytes"].min() >= 0
    assert len(oddwire.payloads(path)) == len(flows)
