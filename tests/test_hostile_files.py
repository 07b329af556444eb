"""Files that are made to exhaust memory or time. The long runs would take hours in a pattern that backtracks."""

import gc
import gzip
import io
import shutil
import sqlite3
import subprocess
import sys
import tracemalloc
import zipfile
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from fuzz.captures import YEAR_2200, YEAR_10000, attacks_at
from fuzz.logs import flows_with_attacks
from logfiles import read
from readers.test_flow_tables import USUAL
from wire import INNER, capture

import oddwire
from oddwire import OddwireError
from oddwire.api.model_inputs import Tables
from oddwire.matching.matcher import RuleMatcher
from oddwire.packets.meter import Meter
from oddwire.readers import archives
from oddwire.readers.labelled import tables
from oddwire.site.folder import Site

pytestmark = pytest.mark.filterwarnings("ignore::oddwire.OddwireWarning")

TESTS = Path(__file__).parent
HEADER, ROW = USUAL.splitlines(keepends=True)
ARFF = "@relation r\n@attribute a real\n@data\n1\n"
FLOWS_AS_ARFF = "@relation r\n" + "".join(f"@attribute '{name}' string\n" for name in HEADER[:-1].split(","))


@pytest.mark.parametrize("start", ["a,b\n1,2\n3,4\n", ARFF, '{"a": 1}\n'], ids=["csv", "arff", "json"])
def test_an_endless_line_of_a_table_is_refused(save, monkeypatch, start):
    monkeypatch.setattr(tables, "LONGEST_LINE", 1 << 20)
    with pytest.raises(OddwireError, match="has a line of over 1 MiB"):
        Tables(save(gzip.compress(start.encode() + b"1" * (2 << 20)))).whole()


@pytest.mark.parametrize("open_it", [oddwire.load_model, lambda path: Tables(path).whole()], ids=["model", "workbook"])
def test_an_archive_that_would_grow_too_much_is_not_unpacked(tmp_path, monkeypatch, open_it):
    monkeypatch.setattr(archives, "ALWAYS_UNPACKED", 1 << 20)
    with zipfile.ZipFile(tmp_path / "bomb", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", bytes(3 << 20))
    with pytest.raises(OddwireError, match="would unpack to 3 MiB"):
        open_it(tmp_path / "bomb")


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_model_that_understates_its_size_takes_no_more(tmp_path, request, method):
    with zipfile.ZipFile(tmp_path / "bomb", "w", method) as archive:
        archive.writestr("model.json", bytes(8 << 20))
        archive.getinfo("model.json").file_size = 100
    load = oddwire.load_model
    tracemalloc.start()
    request.addfinalizer(tracemalloc.stop)
    with pytest.raises(OddwireError, match="damaged"):
        load(tmp_path / "bomb")
    assert tracemalloc.get_traced_memory()[1] < 4 << 20


def test_a_far_cell_of_a_workbook_counts_only_if_it_holds_something(save):
    def table_with(value):
        with xlsxwriter.Workbook(file := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["bytes", 1, 2])
            sheet.write("XFD1048576", value, book.add_format({"bold": True}))
        return Tables(save(file.getvalue())).whole()

    assert len(table_with("")) == 2
    with pytest.raises(OddwireError, match="reaches to XFD1048576"):
        table_with("x")


@pytest.mark.parametrize(
    "line",
    ["a " + "->" * 30_000, "alert tcp " + "[a] " * 5000 + "-> " + "[a] " * 5000, "alert tcp" + " " * 500_000 + "x"],
    ids=["arrows", "lists", "blanks"],
)
def test_a_long_run_in_a_rule_is_skipped(save, line):
    with pytest.raises(OddwireError, match="skipped 1 of 1 rule, for bad syntax"):
        RuleMatcher(save(line, "long.rules"), (), {}, None)


@pytest.mark.parametrize("line", ["{" + "1" * 900_000 + "}", "{" + "1" * 5000 + " 2}"], ids=["run", "position"])
def test_a_long_number_in_a_sparse_row(save, line):
    with suppress(OddwireError):
        assert len(Tables(save(ARFF + line)).whole()) == 2


def test_a_long_run_of_escaped_quotes_costs_only_its_row(save):
    flows, account = read(save(f"{FLOWS_AS_ARFF}@data\n{ROW}" + "\\'" * 400_000 + "\n"), "flows")
    assert (len(flows), account.unusable) == (1, 1)


@pytest.mark.parametrize("cell", ['"80"1', '"80" ', '"8"0"', '""80', '"80""', '8"0'])
def test_text_beside_a_quoted_cell_costs_only_its_row(save, cell):
    flows, account = read(save(HEADER + ROW + ROW.replace(",80,", f",{cell},")), "flows")
    assert (len(flows), account.skipped) == (1, {"stray_quote": 1})


def test_the_longest_and_largest_flows_are_scanned(save):
    flows = flows_with_attacks()
    sizes = pl.col("^(src|dst)_(packets|bytes|payload_bytes)$") * 0 + 2**53
    flows.with_columns(sizes, end=datetime(2199, 1, 1, tzinfo=UTC)).write_parquet(path := save(""))
    assert oddwire.scan(path).inspection.used == len(flows)


@pytest.mark.parametrize("second", [YEAR_2200 - 5000, YEAR_10000 - 5000])
def test_a_capture_is_scanned_whatever_its_clock_says(save, second):
    scan = oddwire.scan(save(attacks_at(second)))
    assert scan.alerts
    assert any("the time of" in spot for spot in scan.inspection.blind_spots)


def test_a_refused_capture_leaves_no_tables_for_the_collector(save, request):
    def meters():
        return sum(type(item) is Meter for item in gc.get_objects())

    path = save(capture(INNER) + b"\xff" * 99)
    gc.disable()
    request.addfinalizer(gc.enable)
    before = meters()
    for _ in range(4):
        with suppress(OddwireError):
            oddwire.inspect(path)
            pytest.fail("it was not refused")
    assert meters() <= before + 1  # whose thread may still be ending


@pytest.mark.parametrize("header", [b"{'descr':(", b"{'''", b"\n\t{\n }\n  x"])
def test_a_model_with_a_damaged_array_is_refused(tmp_path, header):
    with zipfile.ZipFile(TESTS / "models/version_1/c45.model") as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"{'descr': ", header.ljust(10)[:10]))
    with pytest.raises(OddwireError, match="damaged"):
        oddwire.load_model(tmp_path / "m")


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE secret SET seed = NULL",
        "UPDATE lessons SET learnt = 'x'",
        "UPDATE verdicts SET given = 1e15",
        "UPDATE findings SET activity = substr(activity, 9)",
        "UPDATE findings SET document = '[]'",
        "UPDATE findings SET incident = 'gone'",
    ],
)
def test_a_site_with_a_damaged_value_is_refused(tmp_path, change):
    site = shutil.copytree(TESTS / "site/version_3", tmp_path / "site")
    with closing(sqlite3.connect(site / "site.db")) as database, database:
        database.execute(change)
    with pytest.raises(OddwireError, match="damaged"):
        oddwire.status(site)


def test_a_site_that_a_full_disk_cut_short_gets_its_settings_later(tmp_path):
    resource = pytest.importorskip("resource")
    command = [sys.executable, "-B", "-c", "import sys, oddwire; oddwire.public_key(sys.argv[1])", tmp_path]
    no_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (0, 0))
    assert b"cannot keep a site" in subprocess.run(command, preexec_fn=no_room, capture_output=True).stderr
    assert "home_networks" in Site(tmp_path, create=True).settings_file.read_text()
