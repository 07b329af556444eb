import gzip
import json
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import pairwise
from threading import Event

import pytest
from watched import records_of, rows_of, tables_of, until
from wire import CLIENT, SERVER, capture, turns

from oddwire.matching.matcher import RuleMatcher
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import Input, find_inputs
from oddwire.readers.live import captures, metering, trail
from oddwire.readers.live.captures import GrowingCaptures
from oddwire.readers.reader import Reader
from oddwire.records.settings import FlowSettings
from oddwire.synthetic import frames
from oddwire.synthetic.stories import capture_of, floods, guessing, names, scans

SETTINGS = FlowSettings(max_flows=20_000)


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(metering, "TICK", 0)
    monkeypatch.setattr(captures, "TICK", 0.01)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "ring").mkdir()
    return folder


@pytest.fixture(scope="module")
def story():
    return capture_of([*guessing.ATTACKS, floods.slowloris, floods.long_polls, names.ATTACKS[0], scans.ATTACKS[0]])


def watching(folder, follow=True, settings=SETTINGS, **options):
    def listing():
        for path in folder.iterdir():
            with suppress(FileNotFoundError):
                yield Input(path, path.stat())

    return GrowingCaptures(listing, Reading(settings, **options), follow)


def to_the_end(source, position=None):
    deliveries = list(source.deliveries(position or {}, Event()))
    return [delivery.batch for delivery in deliveries], deliveries[-1].position


def until_killed(source, position, is_enough):
    """Give what a sensor has committed by then, and where it resumes."""
    stop = Event()
    with closing(source.deliveries(position, stop)) as deliveries:
        taken = until(deliveries, lambda delivery: delivery.position and is_enough(delivery))
    stop.set()
    return [delivery.batch for delivery in taken], json.loads(json.dumps(taken[-1].position))


def datagrams(ports):
    return capture(*((port, frames.udp(CLIENT, port, SERVER, 9)) for port in ports))


def ports_in(batches):
    return sorted(tables_of(batches)["flows"].filter("final")["src_port"])


@pytest.mark.parametrize("seed", range(3))
def test_kills_rotation_and_compression_change_no_row(story, folder, save, seed):
    chance, (header, records) = random.Random(seed), records_of(story)
    whole = save(story, "whole/all.pcap")
    expected, _ = to_the_end(watching(whole.parent, follow=False))
    cuts = [0, *sorted(chance.sample(range(1, len(records)), 4)), len(records)]
    batches, position = [], {}
    for start, end in pairwise(cuts):
        content, current = header + b"".join(records[start:end]), folder / "current"
        written = chance.randint(1, end - start)
        current.write_bytes(content[: len(header + b"".join(records[start : start + written])) + chance.randrange(20)])
        files, enough = cuts.index(start) + 1, chance.randint(0, written)
        more, position = until_killed(
            watching(folder),
            position,
            lambda got, goal=(files, enough): (len(got.position["files"]), got.position["frames"]) >= goal,
        )
        batches += more
        (folder / f"{chance.random()}").write_bytes(gzip.compress(content, 1) if chance.random() < 0.5 else content)
        current.unlink()
    source = watching(folder, follow=False)
    rest, position = to_the_end(source, position)
    assert rows_of(batches + rest) == rows_of(expected)
    assert rows_of(expected, True) == rows_of(Reader(find_inputs(whole), Reading(SETTINGS)).batches(), True)
    assert not source.lost()

    again = watching(folder, follow=False)
    assert not tables_of(to_the_end(again, position)[0])
    assert again.inspection().records == 0


def test_a_restart_reads_only_so_far_back(folder, save, monkeypatch):
    monkeypatch.setattr(trail, "QUICKLY_READ", 0)
    settings = FlowSettings(max_flows=1000, tcp_timeout=100)
    for first in range(2000, 3000, 50):
        save(datagrams(range(first, first + 50)), f"ring/{first}")
    expected, _ = to_the_end(watching(folder, False, settings))
    batches, position = until_killed(watching(folder, True, settings), {}, lambda got: len(got.position["files"]) > 17)
    for first in range(2000, 2500, 50):
        (folder / str(first)).unlink()
    source = watching(folder, False, settings)
    assert rows_of(batches + to_the_end(source, position)[0]) == rows_of(expected)
    assert not source.lost()


def test_a_file_is_followed_as_it_grows_and_is_replaced(folder):
    content, stop, source = datagrams(range(2000, 2010)), Event(), watching(folder)
    deliveries, taken = source.deliveries({}, stop), []
    for count, size in ((2, 24 + 2 * 58 + 30), (5, 24 + 5 * 58)):
        with (folder / "a").open("ab") as file:
            file.write(content[file.tell() : size])
        taken += until(deliveries, lambda got, count=count: got.position and got.position["frames"] == count)
    (folder.parent / "longer").write_bytes(content)
    (folder.parent / "longer").replace(folder / "a")
    taken += until(deliveries, lambda got: got.position and got.position["frames"] == 10)
    stop.set()
    taken += deliveries
    assert source.inspection().records == 10
    rest, _ = to_the_end(watching(folder, follow=False), taken[-1].position)
    assert ports_in([*(delivery.batch for delivery in taken), *rest]) == [*range(2000, 2010)]


def test_a_file_that_is_overwritten_is_read_once_from_its_new_start(folder, save):
    stop, source = Event(), watching(folder)
    deliveries = source.deliveries({}, stop)
    save(datagrams(range(2000, 2003)), "ring/a")
    until(deliveries, lambda got: got.position and got.position["frames"] == 3)
    save(datagrams(range(2003, 2010)), "ring/a")
    until(deliveries, lambda got: got.position and got.position["frames"] == 7)
    stop.set()
    assert list(deliveries)[-1].position["flows"] == source.inspection().records == 10


def test_damage_and_missing_files_are_told_and_the_rest_is_read(folder, save):
    save(datagrams([2000, 2001])[:-5], "ring/a")
    save(datagrams([2002]), "ring/b")
    source = watching(folder)
    _, position = until_killed(source, {}, lambda got: got.position["flows"] == 2)
    assert source.lost() == {"captures not read to their end": 1}
    assert "a is cut off" in source.inspection().warnings[0]
    (folder / "a").unlink()
    source = watching(folder, follow=False)
    assert ports_in(to_the_end(source, position)[0]) == [2002]
    assert source.lost() == {"captures gone that were needed to rebuild the open flows": 1}


def test_a_rule_hit_comes_before_its_flow_ends_and_only_once(folder, save):
    rules = save('alert tcp any any -> any any (msg:"root"; content:"uid=0(root)"; sid:1;)', "own.rules")
    packets = [packet for turn in turns(b"uid=0(ro", b"ot)") for packet in turn]
    save(capture(*packets), "ring/a")
    source, stop = watching(folder, matcher=RuleMatcher([rules], [], {}, None)), Event()
    deliveries = source.deliveries({}, stop)
    assert len(until(deliveries, lambda got: "alerts" in got.batch)[-1].batch["alerts"]) == 1
    stop.set()
    source = watching(folder, follow=False, matcher=RuleMatcher([rules], [], {}, None))
    assert tables_of(to_the_end(source, list(deliveries)[-1].position)[0]).keys() == {"flows"}


@pytest.mark.skipif(not shutil.which("editcap"), reason="editcap is not installed")
def test_a_ring_of_pcapng_resumes_within_a_file(folder, save):
    subprocess.run(["editcap", "-F", "pcapng", "-c", "4", save(datagrams(range(2000, 2010))), folder / "r"], check=True)
    batches, position = until_killed(watching(folder), {}, lambda got: got.position["flows"] >= 5)
    assert ports_in(batches + to_the_end(watching(folder, follow=False), position)[0]) == [*range(2000, 2010)]


@pytest.mark.parametrize(
    "writer", ["tcpdump -i lo -Z root -G 1 -z gzip -w ring/%s udp", "dumpcap -q -i lo -b packets:7 -w ring/r -f udp"]
)
def test_a_real_ring_is_followed(recorded, folder, writer):
    script = f"""
        timeout 30 {writer} 2>writer.log & writer=$!
        for _ in $(seq 200); do grep -qE 'listening|File:' writer.log && break; sleep 0.05; done
        for port in $(seq 2000 2029); do echo >/dev/udp/127.0.0.1/$port; sleep 0.06; done
        sleep 1.2; kill $writer; wait
    """
    stop, source = Event(), watching(folder)
    with ThreadPoolExecutor() as pool:
        followed = pool.submit(list, source.deliveries({}, stop))
        try:
            recorded(script, [writer.split()[0], "gzip"])
        finally:
            stop.set()
    rest, _ = to_the_end(watching(folder, follow=False), followed.result()[-1].position)
    flows = tables_of([*(delivery.batch for delivery in followed.result()), *rest])["flows"].filter("final")
    assert sorted(flows.select("dst_port", "src_packets").rows()) == [(port, 1) for port in range(2000, 2030)]
    assert source.inspection().files["packet capture"] > 1
    assert not source.lost()
