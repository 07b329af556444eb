import random
import shutil
import stat
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from threading import Event, Thread

import polars as pl
import pytest

import oddwire
from oddwire.records.tables import FLOWS
from oddwire.site.folder import Site
from oddwire.site.history import room, upkeep
from oddwire.site.history.parts import STORED, all_parts, folder_of
from oddwire.site.history.reader import History
from oddwire.site.history.writer import DAMAGED, NOT_KEPT, HistoryWriter

START = datetime(2025, 1, 6, tzinfo=UTC)


def flows(ids, final=True, start=START, size=None):
    """A flow's id is also its client's port, and the minute in which it starts."""
    number = pl.col("flow_id")
    rows = pl.DataFrame({"flow_id": ids}, {"flow_id": pl.Int64}).with_columns(
        start=start + pl.duration(minutes=number),
        end=start + pl.duration(minutes=number, seconds=30),
        src_ip=pl.format("10.0.0.{}", number % 3),
        dst_ip=pl.format("192.0.2.{}", number % 5),
        src_port=number,
        dst_port=80 + number % 2,
        proto=6,
        src_bytes=size or number.hash() % 100_000,
        dst_bytes=7,
        dst_name=pl.format("n{}.example", number % 7),
    )
    return pl.concat([FLOWS.to_frame(), rows], how="diagonal_relaxed").cast(FLOWS).with_columns(final=final)


def kept(site, **query):
    return oddwire.search(site.folder, **query)["src_port"].to_list()[::-1]


def write(site, *batches, first=1, now=None):
    """One run of a sensor."""
    writer = HistoryWriter(site)
    writer.rewind(first - 1)
    for number, batch in enumerate(batches, first):
        writer.add(batch)
        writer.flush(number, now)
    writer.close()
    return writer


def scan(site, rows, name="flows.parquet"):
    rows.drop("final").write_parquet(path := site.folder.parent / name)
    oddwire.scan(path, site=site.folder)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(room, "MOST_ROWS", 40)
    monkeypatch.setattr(upkeep, "MOST_SMALL_PARTS", 3)
    return Site(tmp_path / "site", create=True)


@pytest.mark.parametrize("seed", range(3))
def test_rewinding_loses_and_doubles_nothing(site, seed):
    rng, done = random.Random(seed), 0
    rounds = [
        pl.concat([flows(range(10 * at, 10 * at + 10)), flows(range(10 * at + 10, 10 * at + 13), False)])
        for at in range(16)
    ]
    while done < len(rounds):
        write(site, *(run := rounds[done : done + rng.randint(1, 5)]), first=done + 1)
        done += len(run) - rng.randint(0, 1)  # its last flush may not have been committed
        write(site, first=done + 1)
        assert kept(site) == [*range(10 * done + 3 * bool(done))]


def test_a_kill_at_any_moment_leaves_what_was_committed(site, tmp_path):
    flows(range(5000)).write_parquet(tmp_path / "all.parquet")
    sensor = """
import sys, polars as pl
from oddwire.site.folder import Site
from oddwire.site.history import room, writer
room.MOST_ROWS = 20
history = writer.HistoryWriter(Site("site"))
for number, batch in enumerate(pl.read_parquet("all.parquet").iter_slices(10), 1):
    history.add(batch)
    history.flush(number)
    print(number, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", sensor], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        lines = [process.stdout.readline() for _ in range(15)]
        process.kill()
        committed = int([*lines, *process.stdout][-1])
    write(site, first=committed + 1)
    assert kept(site) == [*range(10 * committed)]


def test_an_open_flow_counts_once(site):
    write(site, flows([1, 2], False, size=5), flows([1], False, size=6))
    assert oddwire.search(site.folder).select("src_bytes", "open").rows() == [(5, True), (6, True)]
    write(site, flows([1], size=9).with_columns(flow_id=pl.lit(77, pl.Int64)), first=3)
    assert oddwire.search(site.folder).select("src_bytes", "open").rows() == [(5, True), (9, False)]
    write(site, flows([]), first=4, now=START + timedelta(days=2))
    assert oddwire.search(site.folder).select("src_bytes", "open").rows() == [(5, False), (9, False)]


def test_a_reader_beside_merges_sees_each_flow_once(site):
    answers, done = [], Event()

    def read():
        while not done.is_set():
            answers.append(None)  # stays if the search fails
            answers[-1] = kept(site)

    (reader := Thread(target=read)).start()
    try:
        write(site, *flows(range(400)).iter_slices(8))
    finally:
        done.set()
        reader.join()
    assert all(answer == [*range(len(answer))] for answer in answers)
    assert kept(site) == [*range(400)]
    assert len(all_parts(folder_of(site))) < 50


def test_roll_ups_change_no_answer(site):
    write(site, *(rows := flows(range(130))).iter_slices(40))
    history, mine = History(site), rows.filter(src_ip="10.0.0.1")
    sum(upkeep.roll_up_steps(room.Room(site)))
    assert [part.is_rolled_up for part in all_parts(folder_of(site))] == [True, True, True, False]
    peers = mine.group_by("dst_ip").agg(pl.len(), pl.sum("src_bytes"), total=5)
    expected = peers.sort("len", "dst_ip", descending=[True, False]).rows()[:3]
    assert history.peers("10.0.0.1", 3).select("peer", "flows", "sent", "total").rows() == expected
    assert history.timeline("192.0.2.0").select("flows", "sent").rows() == [(12, 84), (12, 84), (2, 14)]
    assert kept(site, host="192.0.2.0", peer="10.0.0.1") == [*range(10, 130, 15)]
    assert kept(site, host="10.0.0.0/31", port=81, limit=3) == [123, 127, 129]
    assert kept(site, name="N3.example.") == [*range(3, 130, 7)]
    assert kept(site, host="10.0.0.1", since="2025-01-06 01:37:10+01:00", until="2025-01-06T00:46") == [37, 40, 43]


def test_old_flows_expire_by_the_traffics_time_but_not_by_a_wild_clock(site):
    recently = datetime.now(UTC) - timedelta(days=1)
    write(site, flows([1]), now=START)
    write(site, flows([]), first=2, now=START + timedelta(days=29))
    assert kept(site) == [1]
    write(site, flows([2], start=recently), first=3, now=recently)
    scan(site, flows([3], start=recently + timedelta(days=9000)))
    assert kept(site) == [2, 3]


def test_the_oldest_flows_make_room(site):
    site.settings_file.write_text("history_gigabytes = 0.00005")
    write(site, *flows(range(800)).iter_slices(40))
    assert sum(path.stat().st_size for path in folder_of(site).iterdir()) <= 50_000
    assert 0 < (left := kept(site))[0] == 800 - len(left)


def test_it_can_be_turned_off(site):
    site.settings_file.write_text("history_days = 0")
    write(site, flows([1]))
    scan(site, flows([2]))
    assert not folder_of(site).exists()


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("cannot mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_costs_only_the_flows_that_came_meanwhile(small_disk):
    write(site := Site(small_disk / "site", create=True), flows([1]))
    (filler := small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free))
    writer = write(site, flows([2, 3]), first=2)
    assert (writer.lost, "nearly full" in writer.problem, kept(site)) == ({NOT_KEPT: 2}, True, [1])
    filler.unlink()
    assert (write(site, flows([4]), first=3).problem, kept(site)) == (None, [1, 4])


def test_a_damaged_file_is_named_and_a_merge_drops_it(site):
    write(site, flows([1]))
    (path := all_parts(folder_of(site))[0].path).write_bytes(b"junk" * 9)
    with pytest.raises(oddwire.OddwireError, match=path.name):
        kept(site)
    writer = HistoryWriter(site)
    for number in range(2, 500):
        writer.add(flows([number]))
        writer.flush(number)
        if writer.lost:
            break
    writer.close()
    assert (writer.lost, kept(site)) == ({DAMAGED: 1}, [*range(2, number + 1)])


def test_no_changed_bit_stops_a_search_or_a_merge(site):
    write(site, flows([1]))
    whole, refusals = (part := all_parts(folder_of(site))[0]).path.read_bytes(), 0
    for at in range(0, len(whole), 29):
        part.path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            kept(site)
        except oddwire.OddwireError:
            refusals += 1
        tables, lost = upkeep._read([part])
        assert [table.schema for table in tables] == [STORED] * (1 - lost)
    assert refusals


def test_inputs_may_overlap_or_be_read_again(site):
    scan(site, flows(range(60)))
    scan(site, flows(range(30, 90)), "later.parquet")
    with pytest.warns(oddwire.OddwireWarning, match="skipped"):
        assert oddwire.scan(site.folder.parent, site=site.folder).inspection.tables["flows"] == 120
    write(site, flows(range(80, 100)))
    scan(site, flows(range(100)))
    assert kept(site) == [*range(100)]
    assert {stat.S_IMODE(path.stat().st_mode) for path in site.folder.rglob("*")} == {0o700, 0o600}


def test_the_command(cli, site, tmp_path):
    write(site, flows(range(120)).with_columns(dst_name=pl.lit("=\x1b[2J[red]")))
    shown = cli("search", "--site", site.folder)
    assert (len(shown.stdout.splitlines()), "\x1b" in shown.stdout, "earlier" in shown.stderr) == (101, False, True)
    assert "10.0.0.2:119  192.0.2.4:81" in shown.stdout
    assert len(cli("search", "--site", site.folder, "-o", "-").stdout.splitlines()) == 121
    cli("search", "--site", site.folder, "--port", 80, "-o", tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(oddwire.search(site.folder, port=80))


@pytest.mark.parametrize(
    "query",
    [{"host": "nobody"}, {"port": 70_000}, {"since": "soon"}, {"limit": 0}, {"since": START, "until": "2020-01-01"}],
)
def test_a_bad_query_is_refused(site, query):
    with pytest.raises(oddwire.OddwireError):
        kept(site, **query)
