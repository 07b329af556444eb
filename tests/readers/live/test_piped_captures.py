import gzip
import os
from datetime import timedelta
from threading import Event, Thread

import pytest
from watched import records_of, rows_of, tables_of, until
from wire import CLIENT, SERVER, capture, turns

from oddwire import OddwireError
from oddwire.readers import inputs
from oddwire.readers.contract import Reading
from oddwire.readers.live import clock, pipe, streaming
from oddwire.readers.live.pipe import Pipe
from oddwire.readers.reader import Reader
from oddwire.records.protocols import ACK, RST, SYN
from oddwire.records.settings import FlowSettings
from oddwire.synthetic import frames
from oddwire.synthetic.stories import capture_of, floods, guessing

SETTINGS = FlowSettings(max_flows=20_000)


@pytest.fixture
def writer(monkeypatch):
    """The far end of standard input."""
    near, far = os.pipe()
    for module in (inputs, pipe, streaming):
        monkeypatch.setattr(module, "STANDARD_INPUT", near)
    with open(far, "wb", 0) as file:  # noqa: PTH123
        yield file
    os.close(near)


def piped(writer, content):
    def write():
        with writer:
            writer.write(content)

    Thread(target=write, daemon=True).start()
    return Pipe(Reading(SETTINGS))


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_a_piped_capture_gives_the_tables_of_a_file(writer, save, packed):
    content = capture_of([*guessing.ATTACKS, floods.syn_flood])
    source, reader = piped(writer, packed(content)), Reader(inputs.find_inputs(save(content)), Reading(SETTINGS))
    assert rows_of((got.batch for got in source.deliveries({}, Event())), True) == rows_of(reader.batches(), True)
    assert source.inspection() == reader.inspection()


def test_attempts_and_requests_show_in_a_silence_which_splits_no_flow(writer, monkeypatch):
    request, response = b"GET /a HTTP/1.1\r\n\r\n", [b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"]
    talk = [packet for turn in turns(request, response, port=80) for packet in turn]
    refused = [frames.tcp(CLIENT, 1, SERVER, 81, SYN), frames.tcp(SERVER, 81, CLIENT, 1, RST | ACK)]
    header, records = records_of(capture(*refused, frames.tcp(CLIENT, 1, SERVER, 82, SYN), *talk))
    stop = Event()
    deliveries = Pipe(Reading(SETTINGS)).deliveries({}, stop)
    assert next(deliveries).now is None
    writer.write(header + b"".join(records[:-1]) + records[-1][:9])
    taken = until(deliveries, lambda got: "flows" in got.batch)
    assert taken[-1].batch["flows"].select("dst_port", "state", "final").rows() == [(81, "REJ", False)]

    monkeypatch.setattr(clock, "SECOND", clock.SECOND * 10_000)
    taken += until(deliveries, lambda got: got.tentative and "http" in got.tentative)
    assert taken[-1].tentative["http"].select("uri", "status").rows() == [("/a", None)]
    assert taken[-1].tentative["flows"].select("dst_port", "final").rows() == [(81, True), (82, True), (80, True)]
    taken += until(deliveries, lambda got: got.now - taken[0].now > timedelta(hours=1) if taken[0].now else True)
    assert tables_of(got.batch for got in taken)["flows"]["dst_port"].to_list() == [81, 82]

    writer.write(records[-1][9:])
    taken += until(deliveries, lambda got: "http" in got.batch)
    stop.set()
    tables = tables_of(got.batch for got in [*taken, *deliveries])
    assert tables["http"].select("uri", "status").rows() == [("/a", 200)]
    assert tables["flows"].filter("final")["dst_port"].to_list() == [81, 82, 80]


def test_one_wild_time_does_not_move_the_clock():
    own = clock.Clock()
    own.follow(10**15, 10**15 + 5)
    own.follow(10**15 + 5, 4 * 10**15)
    assert 10**15 < own.now() < 2 * 10**15


def test_what_came_before_damage_is_delivered(writer):
    deliveries, batches = Pipe(Reading(SETTINGS)).deliveries({}, Event()), []
    writer.write(capture(frames.udp(CLIENT, 1, SERVER, 9)))
    until(deliveries, lambda got: got.now)
    writer.write(b"\xff" * 100)
    with pytest.raises(OddwireError, match="standard input is damaged"):
        batches.extend(got.batch for got in deliveries)
    assert tables_of(batches)["flows"]["final"].sum() == 1
