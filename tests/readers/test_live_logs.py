"""Logs that grow and rotate give the rows of the finished files, however the reading is interrupted."""

import gzip
import json
import os
import random
import re
import shutil
from datetime import UTC, datetime
from threading import Event

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import oddwire
from oddwire.readers.contract import Reading
from oddwire.readers.live import tail
from oddwire.readers.live.folder import Folder
from oddwire.records.settings import LogSettings
from oddwire.records.tables import joined

ZEEK = (
    "#separator \\x09\n#path\tconn\n#fields\tts\tuid\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\tconn_state\n"
)
SSHD = ("Invalid user x from {} port 4000", "Failed password for invalid user x from {} port 4000 ssh2")


def conn(n):
    return f"{1700000000 + n}\tC{n}\t10.0.0.1\t{2000 + n}\t10.0.0.2\t80\ttcp\tSF\n"


def one_way(n):
    ends = [f"10.0.0.1,{2000 + n // 2}", "10.0.0.2,80"][:: -1 if n % 2 else 1]
    start = f"2023-11-14 {n // 60:02}:{n % 60:02}:00"
    return f"{start},{start},{ends[0]},{ends[1]},TCP,...AP.SF,5,500\n"


def sshd(n):
    return f"2023-11-14T{n // 60:02}:{n % 60:02}:00Z gate sshd[{n // 2 + 1}]: {SSHD[n % 2].format('192.0.2.7')}\n"


LOGS = {
    "zeek": (ZEEK, conn, "flows"),
    "nfdump": ("ts,te,sa,sp,da,dp,pr,flg,ipkt,ibyt\n", one_way, "flows"),
    "sshd": ("", sshd, "logins"),
}


class Runs:
    """Each run is killed at a position, and the next resumes there."""

    def __init__(self, *paths, **settings):
        self.paths, self.position, self.batches, self.settings = paths, {}, [], settings

    def source(self, follow):
        reading = Reading(log_settings=LogSettings(**self.settings))
        return Folder([*map(str, self.paths)], reading, follow, leave_out=self.paths[0] / "site")

    def run(self, positions=1000, follow=True):
        unsaved, stop = [], Event()
        for delivery in (source := self.source(follow)).deliveries(self.position, stop):
            unsaved.append(delivery.batch)
            if delivery.position is not None:
                self.position, self.batches, unsaved = delivery.position, self.batches + unsaved, []
                if not (positions := positions - 1) or (follow and not delivery.behind):
                    break
        return source

    def append(self, *pieces):
        """Give each piece a run of its own, and return the last source."""
        for piece in pieces:
            with self.paths[0].open("a", encoding="utf-8") as file:
                file.write(piece)
            source = self.run()
        return source

    def rows(self, table):
        self.run(follow=False)
        return joined(self.batches)[table]


def assert_same(found, expected):
    expected = expected.drop("flow_id", strict=False)
    assert_frame_equal(found.select(expected.columns), expected, check_row_order=False)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("oddwire.readers.live.folder.TICK", 0)


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", LOGS)
def test_no_line_is_lost_or_doubled(name, seed, save, tmp_path, monkeypatch):
    monkeypatch.setattr(tail, "SLICE_SIZE", 2000)
    (header, line, table), chance = LOGS[name], random.Random(seed)
    log = save(header, "logs/current.log")
    runs = Runs(log.parent)
    for step in range(6):
        text = "".join(map(line, range(25 * step, 25 * step + 25)))
        for part in (text[: (cut := chance.randrange(len(text)))], text[cut:]):
            with log.open("a") as file:
                file.write(part)
            runs.run(chance.randrange(1, 3))
        old = log.with_name(f"old.{step}")
        match chance.choice(["rename", "copy", "compress", "none"]):
            case "rename":
                log.rename(old)
            case "copy":
                shutil.copy(log, old)
            case "compress":
                old.write_bytes((packed := gzip.compress(log.read_bytes()))[: len(packed) * 2 // 3])
                runs.run(2)
                old.write_bytes(packed)
                log.unlink()
            case _:
                continue
        log.write_text(header)
    assert_same(runs.rows(table), oddwire.flows(save(header + "".join(map(line, range(150)))), table=table))


def test_a_new_header_in_the_middle_holds_after_a_restart(save):
    swapped = ZEEK.replace("orig", "xxxx").replace("resp", "orig").replace("xxxx", "resp")
    runs = Runs((log := save(ZEEK + conn(0) + swapped + conn(1), "logs/conn.log")).parent)
    runs.run()
    log.write_text(log.read_text() + conn(2))
    assert runs.rows("flows")["src_ip"].to_list() == ["10.0.0.1", "10.0.0.2", "10.0.0.2"]


def test_a_named_file_is_followed_into_its_rotations_and_no_further(save):
    save(ZEEK + conn(0), "logs/conn.log.1")
    save(ZEEK + conn(1), "logs/conn.log.other")
    assert Runs(save(ZEEK + conn(2), "logs/conn.log")).rows("flows")["src_port"].to_list() == [2000, 2002]


def test_a_whole_file_is_read_once_and_the_site_and_junk_are_left_out(save, tmp_path):
    flows = oddwire.flows(save(ZEEK + conn(0) + conn(1)))
    junk = save("Dear reader,\n", "logs/notes.txt")
    save(ZEEK + conn(5), "logs/site/conn.log")
    flows.write_parquet(junk.with_name("flows.parquet"))
    runs = Runs(junk.parent)
    assert [*runs.run(follow=False).inspection().skipped_files] == [str(junk)]
    junk.with_name("flows.parquet").rename(junk.with_name("renamed"))
    assert_same(runs.rows("flows"), flows)


def test_a_backlog_comes_in_time_order_whatever_the_names(save):
    for name, first in (("a", 200), ("b", 0), ("c", 100)):
        folder = save(ZEEK + "".join(map(conn, range(first, first + 100))), f"logs/{name}").parent
    deliveries = [*Runs(folder).source(follow=False).deliveries({}, Event())]
    assert joined(one.batch for one in deliveries)["flows"].select(pl.col("start").diff().min()).item().seconds == 1
    assert (times := [one.now for one in deliveries if one.now]) == sorted(times)


def test_a_log_on_standard_input(cli, tmp_path):
    text = re.sub(r"T(..:..):00Z", r"T00:\1Z", "".join(map(sshd, range(80))))
    assert cli("watch", "-", "--site", tmp_path, stdin=text.encode()).returncode == 0
    assert [(one.kind, one.flow_count) for one in oddwire.history(tmp_path)] == [("password_guessing", 40)]


TABLE = "time,src_ip,src_port,dst_ip,dst_port,proto,packets,bytes\n"


def row(time="2024-03-14 12:00:00", port=2000, back=False):
    ends = [f"10.0.0.1,{port}", "10.0.0.2,80"][:: -1 if back else 1]
    return f"{time},{ends[0]},{ends[1]},tcp,9,900\n"


def zeek_json(n):
    ends = {"id.orig_h": "10.0.0.1", "id.orig_p": 2000 + n, "id.resp_h": "10.0.0.2", "id.resp_p": 80}
    return json.dumps({"ts": 1700000000 + n, "uid": f"C{n}", **ends, "proto": "tcp", "conn_state": "SF"}) + "\n"


NEWER = ZEEK.replace("\tconn_state", "\tservice\tconn_state")
PIECES = {
    "one way": (TABLE + row() + row(back=True), row(port=2001), row(port=2001, back=True)),
    "day order": (TABLE + row("31/01/2024 23:59"), row("01/02/2024 00:01", 2001)),
    "junk first": (zeek_json(0), "\0\0 junk\n" * 70 + zeek_json(1)),
    "title with an address": ("\ufeffExport from 10.9.9.9\n\n", TABLE, row(), row(port=2001) + row(port=2002)),
    "split header": (ZEEK + conn(0), NEWER[:20], NEWER[20:40], NEWER[40:], conn(1).replace("SF", "http\tREJ")),
    "false header": (ZEEK + conn(0), NEWER + conn(1).replace("SF", "#separator\tSF"), conn(2).replace("SF", "-\tS0")),
    "explained later": (TABLE + row("12/02/2024 23:59"), row("13/02/2024 00:01", 2001)),
}


@pytest.mark.filterwarnings("ignore::oddwire.errors.OddwireWarning")
@pytest.mark.parametrize("name", PIECES)
def test_a_slice_is_read_in_the_light_of_its_whole_file(name, save):
    (runs := Runs(log := save("", "logs/flows"))).append(*PIECES[name])
    assert_same(runs.rows("flows"), oddwire.flows(log))


def test_a_log_that_begins_with_a_long_flow_keeps_its_turn(save):
    header = ZEEK.replace("conn_state", "conn_state\tduration")
    for name, seconds in enumerate(([0, 0], [9000, 0], [0, 0])):
        rows = (conn(10 * name + n).replace("SF", f"SF\t{lasting}") for n, lasting in enumerate(seconds))
        folder = save(header + "".join(rows), f"logs/{name}").parent
    assert Runs(folder).rows("flows")["start"].is_sorted()


def test_a_given_year_runs_on_into_the_next_log(save):
    runs, line = Runs(log := save("", "logs/auth.log"), year=2020), "{} gate sshd[1]: " + SSHD[1].format("192.0.2.7")
    runs.append(line.format("Dec 31 23:00:00") + "\n")
    log.rename(f"{log}.1")
    runs.append(line.format("Jan  1 01:00:00") + "\n")
    assert runs.rows("logins")["time"].dt.year().sort().to_list() == [2020, 2021]


def test_times_of_day_pass_midnight(save):
    header, line = "StartTime,Proto,SrcAddr,Sport,Dir,DstAddr,Dport\n", "{},udp,10.0.0.1,{},->,10.0.0.2,53\n"
    log = save(header + line.format("23:59:00", 2000) + line.format("00:01:00", 2001), "logs/ra.csv")
    os.utime(log, (changed := datetime(2024, 3, 15, 0, 2, tzinfo=UTC).timestamp(), changed))
    assert Runs(log).rows("flows")["start"].dt.day().to_list() == [14, 15]


def test_a_refused_log_waits_for_the_option_that_it_needs(save):
    runs = Runs(save(TABLE + row("01/02/2024 00:01"), "logs/flows.csv"))
    runs.run()
    with pytest.raises(oddwire.OddwireError, match=r"flows.csv cannot be read: .* give --day-first"):
        runs.run(follow=False)
    runs.settings = {"day_first": True}
    assert runs.rows("flows")["start"].dt.month().to_list() == [2]


def test_lines_that_are_refused_later_are_counted_as_lost(save):
    source = Runs(save("", "logs/flows.csv")).append(TABLE + row("01/01/2024 00:01"), 3 * row("02/01/2024 00:01"))
    assert source.lost() == {"log lines that could not be read": 3}


def test_a_whole_file_that_grows_is_not_read_twice(save):
    attributes = "".join(f"@attribute {name} string\n" for name in TABLE.strip().split(","))
    runs = Runs(log := save(f"@relation flows\n{attributes}@data\n{row('2024-03-14')}", "logs/flows.arff"))
    runs.run(follow=False)
    log.write_text(log.read_text() + row("2024-03-15"))
    assert runs.run(follow=False).lost() == {"files that grew after they were read whole": 1}
    assert len(runs.rows("flows")) == 1
