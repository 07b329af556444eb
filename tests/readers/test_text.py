"""The plumbing that all readers of text share."""

import lzma
import os
from datetime import UTC, datetime

import polars as pl
import pytest

from oddwire.errors import OddwireError
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import find_inputs, head_of
from oddwire.readers.text import lines, values
from oddwire.readers.text.delimited import find_layout, read_table
from oddwire.readers.text.jsonlines import first_objects, json_chunks, read_objects
from oddwire.readers.text.times import Clock
from oddwire.records.settings import LogSettings


@pytest.fixture
def source(tmp_path):
    def write(content=b"", changed="2024-06-01"):
        path = tmp_path / "log"
        path.write_bytes(content)
        os.utime(path, (0, datetime.fromisoformat(changed).replace(tzinfo=UTC).timestamp()))
        return find_inputs(path)[0]

    return write


def table(source):
    reading, found = Reading(), []
    layout = find_layout(head_of(source), lambda names: "srcip" in names)
    for rows in read_table(source, reading, layout, {"srcip": pl.String, "port": pl.Int64}):
        rows.addresses("srcip")
        rows.ports("port")
        found += rows.frame.select("srcip", "port").rows()
    ledger = reading.ledger
    assert ledger.records == len(found) + ledger.skipped.total()
    return found, {reason: int(where.rpartition(":")[2]) for reason, where in ledger.first_skipped.items()}


@pytest.mark.parametrize("chunk_size", [17, 1 << 20])
@pytest.mark.parametrize(
    "content",
    [
        b"src_ip,port,note\n10.0.0.1,80,a\n::1,443,b",
        b"\xef\xbb\xbfSrc IP;Port;Note\r\n10.0.0.1;80;\xff\r\n;;\r\n\r\n0:0::1;0x1bb;b\r\n",
        b'Flows, May\n\n"SRC_IP","port","note"\n"10.0.0.1","80","a, ""b"""\n"::1","443.0",""\n',
        b"a,src_ip,port\r1,10.0.0.1,80\r2,::1,443\r",
        b"src_ip  port note\n 10.0.0.1   80 a\nsrc_ip  port note\n::1 443 b\n",
        b"src_ip, port, port\n::ffff:10.0.0.1 , 80 , 1,,\n[::1], 443, 2\n",
    ],
)
def test_spellings_of_one_table(source, monkeypatch, content, chunk_size):
    monkeypatch.setattr(lines, "CHUNK_SIZE", chunk_size)
    assert table(source(content)) == ([("10.0.0.1", 80), ("::1", 443)], {})


def test_bad_rows_are_placed_and_lose_no_others(source):
    rows = [b"src_ip,port,note", b'10.0.0.1,1,"a', b"10.0.0.256,2,a", b"10.0.0.3,65536,a", b"x" * (3 << 20)]
    found, bad = table(source(b"\n".join([*rows, b"10.0.0.4,4,a,b", b"10.0.0.5,5,a", b"10.0.0.6,6"])))
    assert found == [("10.0.0.5", 5)]
    reasons = ["stray_quote", "bad_address", "bad_port", lines.TOO_LONG, "wrong_number_of_fields"]
    assert bad == {**{reason: line for line, reason in enumerate(reasons, 2)}, lines.CUT_OFF: 8}


def test_a_line_that_compression_cut_is_not_trusted(source):
    ports = range(10_000, 20_000)
    packed = lzma.compress(b"src_ip,port\n" + b"".join(b"10.0.0.1,%d\n" % port for port in ports))
    found, bad = table(source(packed[:-200]))
    assert [port for _, port in found] == list(ports[: len(found)])
    assert bad == {lines.CUT_OFF: len(found) + 2}


@pytest.mark.parametrize(
    "text",
    [
        *("1707833045.5", "1707833045500", "1707833045500000", "1707833045500000000", "1707833045,5"),
        *("2024-02-13T14:04:05.5Z", "2024-02-13T16:04:05.500+0200", "2024-02-13 09:04:05,5 -05:00"),
        *("2024/02/13 15:04:05.5", "2024-02-13+15:04:05.5", "13.02.2024 15:04:05.5", "2/13/24 3:04:05.5 PM"),
        *("13/02/2024 15:04:05.5", "Feb 13, 2024 15:04:05.500000000 CET", "Tue Feb 13 15:04:05.5 2024"),
        *("Feb 13 15:04:05.5", "02/13.15:04:05.5", "13/Feb/2024:14:04:05.5 +0000", "2024-02-13T15:04:05.5"),
    ],
)
def test_spellings_of_one_time(source, text):
    clock = Clock(source(), LogSettings(timezone="Europe/Prague"))
    times = clock.parse(pl.Series([text, "soon", None, "2024-02-30 10:00:00", "nan", "-1"]))
    assert times.to_list() == [datetime(2024, 2, 13, 14, 4, 5, 500000, UTC), *[None] * 5]


@pytest.mark.parametrize(("year", "expected"), [(None, [2023, 2024, 2024]), (2010, [2010, 2011, 2011])])
def test_a_log_crosses_new_year(source, year, expected):
    clock = Clock(source(), LogSettings(year=year))
    parts = (["Dec 31 23:59:59", "Jan  1 00:00:00"], ["Jan  2 00:00:00"])
    assert [time.year for part in parts for time in clock.parse(pl.Series(part))] == expected


@pytest.mark.parametrize(("text", "message"), [("01/02/2024 10:00", "day or the month"), ("May 1 10:00 IST", "zone")])
def test_ambiguous_times_are_refused(source, text, message):
    with pytest.raises(OddwireError, match=message):
        Clock(source(), LogSettings()).parse(pl.Series([text]))


def test_one_ambiguous_time_is_only_a_bad_row(source):
    times = Clock(source(), LogSettings()).parse(pl.Series(["2024-02-13 10:00:00", "01/02/2024 10:00"]))
    assert times.is_null().to_list() == [False, True]


def test_day_first_settles_the_order(source):
    assert Clock(source(), LogSettings(day_first=True)).parse(pl.Series(["01/02/2024 10:00"]))[0].month == 2


def test_values():
    assert values.protocols(pl.Series(["TCP", "17", "IPv6-ICMP", "x", None])).to_list() == [6, 17, 58, None, None]
    assert values.counts(pl.Series(["1,024", "1e3", "1.5", "-1", "inf"])).to_list() == [1024, 1000, None, None, None]
    reals = values.reals(pl.Series(["1,200.5", "1.200,5", "1 200,5", "1200,5", "1,200,500"]))
    assert reals.to_list() == [*[1200.5] * 4, None]
    written = pl.Series(["2001:DB8:0:0:1:0:0:1", "fe80::1%eth0", "1.2.3", "01.2.3.4", "a\0", None])
    assert values.addresses(written).to_list() == ["2001:db8::1:0:0:1", "fe80::1", None, None, None, None]


@pytest.mark.parametrize("chunk_size", [9, 1 << 20])
@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b'{"a":1}\n\n{"a":\n{"a":"2","b":"\xff"}', 3),
        (b'{"a":1}\r\n{"a":1e999}\r\n\0\0{"a":2}\r\n', 2),
        (b'\xef\xbb\xbf{\n  "a": 1,\n  "b": {\n  }\n}\n{\n  "a":\n{\n  "a": 2\n}\n', 6),
        (b'[\n  {\n    "a": 1\n  },\n  {a},\n  {"a": 2}\n]', 5),
    ],
)
def test_json_objects(source, monkeypatch, content, line, chunk_size):
    monkeypatch.setattr(lines, "CHUNK_SIZE", chunk_size)
    reading, found = Reading(), []
    for chunk in json_chunks(source(content), reading):
        rows = read_objects(chunk, reading.ledger, {"a": pl.Int64})
        rows.counts("a")
        found += rows.frame["a"].to_list()
    assert (found, reading.ledger.records, first_objects(content)[0]["a"]) == ([1, 2], 3, 1)
    assert reading.ledger.first_skipped["malformed_line"].endswith(f":{line}")


@pytest.mark.parametrize(
    ("written", "ports"),
    [(["50.000", "80"], [50000, 80]), (["50.000", "1.024"], [50000, 1024]), (["50.000", "8080.000"], [50, 8080])],
)
def test_the_column_shows_what_a_dot_means(source, written, ports):
    found, bad = table(source(b"src_ip;port\n" + "".join(f"::1;{port}\n" for port in written).encode()))
    assert ([port for _, port in found], bad) == (ports, {})


def test_a_dot_that_may_mean_either_is_not_guessed(source):
    assert table(source(b"src_ip;port\n::1;50.000\n")) == ([], {"dot_may_be_decimal_or_thousands": 2})


def test_a_spreadsheets_days_do_not_pass_for_seconds(source):
    times = pl.Series(["45365,5", None, "45365.75"])
    with pytest.raises(OddwireError, match="spreadsheet"):
        Clock(source(), LogSettings()).parse(times)
    assert Clock(source(), LogSettings(year=1970)).parse(times)[0].timestamp() == 45365.5
    assert Clock(source(), LogSettings()).parse(pl.Series([0.0, 45365.5]))[1].timestamp() == 45365.5


@pytest.mark.parametrize(("written", "hour"), [("20240314120000", 12), (202403141200, 12), ("20240314", 0)])
def test_a_date_without_separators(source, written, hour):
    assert Clock(source(), LogSettings()).parse(pl.Series([written]))[0] == datetime(2024, 3, 14, hour, tzinfo=UTC)
