"""Real processes on one site: killed at each step of a change, or running at once."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import oddwire
from oddwire.site.folder import Site
from oddwire.synthetic import changes
from oddwire.synthetic.network import MONDAY

# Runs a command, which gets a SIGKILL on reaching some statement in the middle of its change.
INTERRUPTED = """
import os, signal, sqlite3, sys
from oddwire.cli import main

fatal, connect, steps = sys.argv.pop(1), sqlite3.connect, []

def before(statement):
    if statement.startswith(fatal) and any(step.startswith("INSERT") for step in steps):
        os.kill(os.getpid(), signal.SIGKILL)
    steps.append(statement)

def traced(*arguments, **options):
    database = connect(*arguments, **options)
    database.execute("PRAGMA cache_size = 1")  # so that pages reach the file before the commit
    database.set_trace_callback(before)
    return database

sqlite3.connect = traced
main()
"""


def contents(site):
    with Site(site).reading() as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [*database.iterdump()]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize(
    ("command", "moments"),
    [("learn", ["INSERT INTO baselines", "INSERT INTO fit", "COMMIT"]), ("label", ["INSERT INTO verdict_", "COMMIT"])],
)
def test_a_kill_leaves_the_site_as_it_was(office, table, site, command, moments):
    flows = table(changes.upload(office.workstations[0], MONDAY + timedelta(days=7, hours=3), "99.0.0.1", 4e6))
    arguments = [flows] if command == "learn" else [oddwire.scan(flows, site=site).alerts[0].id, "attack"]
    before = contents(site)
    for moment in moments:
        run = subprocess.run([sys.executable, "-c", INTERRUPTED, moment, command, *arguments, "--site", site])
        assert run.returncode == -signal.SIGKILL
        assert contents(site) == before
    assert oddwire.learn(flows, site=site).status.lessons[-1].number == 2


def test_two_processes_learn_into_one_new_site(office, table, cli, tmp_path):
    days = [table(office.flows([day])) for day in (0, 1)]
    with ThreadPoolExecutor() as pool:
        runs = [*pool.map(lambda day: cli("learn", day, "--site", tmp_path / "site"), days)]
    assert [run.returncode for run in runs] == [0, 0]
    assert oddwire.status(tmp_path / "site").promise.learnt_days == 2
