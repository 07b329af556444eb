import struct

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from wire import capture, everything

import oddwire
from oddwire import OddwireError
from oddwire.synthetic import frames


@pytest.fixture
def source(save):
    return save(everything())


def test_parquet_holds_the_whole_table(source, tmp_path):
    count = oddwire.write_flows(source, tmp_path / "flows.parquet")
    assert_frame_equal(pl.read_parquet(tmp_path / "flows.parquet"), oddwire.flows(source))
    assert count == 3


@pytest.mark.parametrize(("name", "read"), [("flows.CSV", pl.read_csv), ("flows.jsonl", pl.read_ndjson)])
def test_text_formats(source, tmp_path, name, read):
    oddwire.write_flows(source, tmp_path / name)
    written, flows = read(tmp_path / name), oddwire.flows(source)
    assert set(written.columns) == set(flows.columns)
    assert written["start"][0] == "2026-01-05T09:00:00.000000Z"
    assert written.select("src_ip", "proto", "src_bytes").rows() == flows.select("src_ip", "proto", "src_bytes").rows()


def test_arff(source, tmp_path):
    oddwire.write_flows(source, tmp_path / "flows.arff")
    header, rows = (tmp_path / "flows.arff").read_text().split("@data\n")
    assert "@attribute state {S0,S1," in header
    assert {row.count(",") + 1 for row in rows.splitlines()} == {header.count("@attribute")}
    assert "'10.0.0.1',?,'10.0.0.2',?,?" in rows


@pytest.mark.parametrize(("name", "read"), [("none.parquet", pl.read_parquet), ("none.csv", pl.read_csv)])
def test_no_flows_still_give_the_columns(save, tmp_path, name, read):
    oddwire.write_flows(save(capture()), tmp_path / name)
    assert read(tmp_path / name).columns[:3] == ["start", "end", "src_ip"]


@pytest.mark.parametrize("name", ["old.parquet", "old.csv"])
def test_a_failure_leaves_the_old_file_and_nothing_else(save, tmp_path, name):
    old, damaged = save("old", name), save(everything() + struct.pack("<3I", 6, 2**30, 0))
    with pytest.raises(OddwireError, match="damaged"):
        oddwire.write_flows(damaged, old)
    assert old.read_text() == "old"
    assert set(tmp_path.iterdir()) == {old, damaged}


def test_an_input_is_never_overwritten(save, tmp_path):
    source = save(everything(), "in/misnamed.csv")
    (link := tmp_path / "link.csv").symlink_to(source)
    for inputs, output in [(source, source), (source, link), (source.parent, source)]:
        with pytest.raises(OddwireError, match="also an input"):
            oddwire.write_flows(inputs, output)
    assert source.read_bytes() == everything()


@pytest.mark.parametrize(("name", "reason"), [("flows.xls", r"\.parquet"), ("absent/flows.csv", "No such file")])
def test_bad_destinations(source, tmp_path, name, reason):
    with pytest.raises(OddwireError, match=reason):
        oddwire.write_flows(source, tmp_path / name)


def test_a_strangers_text_stays_text_in_csv(save, tmp_path):
    request = b"GET / HTTP/1.1\r\nHost: =1+1\r\nUser-Agent: a\xc2\x9b2J\r\n\r\n"
    source = save(capture(frames.tcp("10.0.0.1", 50000, "10.0.0.2", 80, 0x18, data=request)))
    oddwire.write_flows(source, tmp_path / "http.csv", table="http")
    assert pl.read_csv(tmp_path / "http.csv").select("host", "user_agent").row(0) == ("'=1+1", "a\ufffd2J")


def test_kdd_features(source, tmp_path):
    oddwire.write_flows(source, tmp_path / "kdd.csv", features="kdd")
    assert pl.read_csv(tmp_path / "kdd.csv").columns == oddwire.flows(source, features="KDD").columns
    with pytest.raises(OddwireError, match="kdd"):
        oddwire.flows(source, features="kdd", table="dns")
