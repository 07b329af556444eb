import os
import threading

import pytest
from polars.testing import assert_frame_equal
from xopen import xopen

import oddwire
from oddwire import OddwireError, OddwireWarning
from oddwire.synthetic.traffic import Traffic, pcap

TRAFFIC = Traffic()
for turn in range(300):
    TRAFFIC.connect(turn / 200, "10.0.0.1", "10.0.0.2", 80, response=TRAFFIC.random.randbytes(4000))
CAPTURE = TRAFFIC.pcap()


def compressed(tmp_path, kind):
    with xopen(tmp_path / f"scratch.{kind}", "wb", threads=0, compresslevel=1) as file:
        file.write(CAPTURE)
    return (tmp_path / f"scratch.{kind}").read_bytes()


@pytest.mark.parametrize("kind", ["gz", "zst", "xz", "bz2", "plain"])
def test_compression_is_recognised_by_content(save, tmp_path, kind):
    assert_frame_equal(oddwire.flows(save(compressed(tmp_path, kind), "wrong.xz")), oddwire.flows(save(CAPTURE)))


@pytest.mark.parametrize("kind", ["gz", "zst", "xz", "bz2"])
def test_cut_off_compression_gives_what_it_has(save, tmp_path, kind):
    content = compressed(tmp_path, kind)
    with pytest.warns(OddwireWarning, match="cut off"):
        assert oddwire.inspect(save(content[:-3])).flows >= (250 if kind == "zst" else 299)  # a block is all or none
    with pytest.warns(OddwireWarning, match="cut off"):
        assert 100 < oddwire.inspect(save(content[: len(content) // 2])).flows < 200


@pytest.mark.parametrize("kind", ["gz", "xz", "bz2"])
def test_damaged_compression_is_an_error(save, tmp_path, kind):
    content = compressed(tmp_path, kind)
    with pytest.raises(OddwireError, match=r"cannot be read|damaged"):
        oddwire.inspect(save(content[:5000] + bytes(100) + content[5100:]))


def test_connections_carry_across_rotated_files_whatever_their_names(save, tmp_path):
    records = sorted(TRAFFIC.records, key=lambda record: record[0])
    for name, start in zip(["b/ring9", "ring10", "a/ring0", "ring1"], range(0, 4000, 1000), strict=True):
        save(pcap(records[start : start + 1000]), f"ring/{name}")
    save("Notes on these files.", "ring/README")
    save(CAPTURE[:10], "ring/just-begun"), save("BZh, but no bzip2", "ring/note")
    with pytest.warns(OddwireWarning, match="README"):
        assert_frame_equal(oddwire.flows(tmp_path / "ring"), oddwire.flows(save(CAPTURE)))


def test_a_file_given_twice_or_copied_counts_once(save, tmp_path):
    path = save(CAPTURE)
    assert oddwire.inspect([path, str(path), tmp_path]).records == len(TRAFFIC.records)
    with pytest.warns(OddwireWarning, match="copy"):
        assert oddwire.inspect([path, save(compressed(tmp_path, "gz"), "copy")]).records == len(TRAFFIC.records)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CAPTURE], daemon=True).start()
    assert oddwire.inspect(pipe).flows == 300


def test_nothing_readable_is_an_error(save, tmp_path):
    with pytest.raises(OddwireError, match="no files"):
        oddwire.scan(tmp_path)
    with pytest.raises(OddwireError, match="No such file"):
        oddwire.scan(tmp_path / "absent")
    save("words", "one"), save("more words", "two")
    with pytest.raises(OddwireError, match="none of the 2 files"):
        oddwire.scan(tmp_path)
