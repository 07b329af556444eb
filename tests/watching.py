"""Sensors for the tests: in a process of their own, or on made-up deliveries."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from threading import Event

import polars as pl
import pytest

import oddwire
from oddwire.detectors import DETECTORS
from oddwire.engine.live.keeper import Keeper
from oddwire.engine.live.pace import Pace
from oddwire.engine.live.sensor import Sensor
from oddwire.notices.courier import Courier
from oddwire.readers.live.contract import Delivery
from oddwire.records.inspection import Inspection
from oddwire.records.tables import FLOW_REVISIONS
from oddwire.site.folder import Site
from oddwire.site.history.writer import HistoryWriter
from oddwire.site.journal import Journal

FIELDS = ("kind", "severity", "source", "target", "port", "first_seen", "last_seen", "flow_count", "summary")


def essence(incidents):
    return sorted((tuple(getattr(incident, name) for name in FIELDS) for incident in incidents), key=repr)


def assert_as_scanned(site, scan):
    """An id was issued on the first evidence, so the scan's may be an alias."""
    assert essence(oddwire.history(site)) == essence(scan)
    for incident in scan:
        assert essence(oddwire.history(site, incident.id)) == essence([incident])


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@contextmanager
def sensor_process(*arguments, within=(), **options):
    command = [*within, sys.executable, "-m", "oddwire", "watch", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGKILL)


@contextmanager
def linked_namespaces():
    """Two network namespaces with a wire between them and no route out. Gives a command prefix for each."""
    with ExitStack() as stack:
        names = [f"oddwire-{os.getpid()}-{number}" for number in (1, 2)]
        for name in names:
            if subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
                pytest.skip("no right to make a network namespace")
            stack.callback(subprocess.run, ["ip", "netns", "delete", name], check=True)
        steps = [f"-n {names[0]} link add wire type veth peer name wire netns {names[1]}"]
        for number, name in enumerate(names, 1):
            steps += [f"-n {name} address add 10.77.0.{number}/24 dev wire", f"-n {name} link set wire up"]
        for step in steps:
            subprocess.run(["ip", *step.split()], check=True)
        yield [("ip", "netns", "exec", name) for name in names]


def as_batch(flows):
    flows = flows.with_columns(revision=0, final=True)
    return {"flows": pl.concat([FLOW_REVISIONS.to_frame(), flows], how="diagonal_relaxed").cast(FLOW_REVISIONS)}


class Replay:
    """A source that can resume at any of its tables of flows."""

    name = "a replay"

    def __init__(self, parts):
        self._parts = parts

    def deliveries(self, resume, stop):
        for number in range(resume.get("next", 0), len(self._parts)):
            part = self._parts[number]
            yield Delivery(as_batch(part), part["start"].max(), {"next": number + 1})

    def inspection(self):
        return Inspection(records=0, bytes=None, used=0, skipped={}, flows=0, first_seen=None, last_seen=None)

    def lost(self):
        return {}


@contextmanager
def sensor_on(folder, source, records=1):
    """It has a round after each delivery."""
    site = Site(folder, create=True)
    with (
        closing(Journal(site)) as journal,
        Courier(site, site.settings()) as courier,
        closing(HistoryWriter(site)) as history,
    ):
        yield Sensor(source, DETECTORS, None, Keeper(site, None, courier), journal, history, Pace(3600, records))


def replayed(folder, parts):
    with sensor_on(folder, Replay(parts)) as sensor:
        return [*sensor.run(Event())]
