"""Measures the live sources of packets, without detection.

`speed CAPTURE` compares a pipe with scan's reader, `delay` gives how soon attacks show, and `memory` pipes in a week.
"""

import io
import os
import subprocess
import sys
import time
from bisect import bisect_left
from functools import partial
from operator import call
from pathlib import Path
from threading import Event, Thread

import numpy as np

from oddwire.detectors import DETECTORS
from oddwire.engine.analysis import Analysis
from oddwire.packets.layout import SECOND
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import STANDARD_INPUT, find_inputs
from oddwire.readers.intake import Intake
from oddwire.readers.live.pipe import Pipe
from oddwire.readers.packets import Stages
from oddwire.readers.reader import Reader
from oddwire.records.settings import FlowSettings
from oddwire.synthetic import frames
from oddwire.synthetic.stories import capture_of, floods, guessing
from oddwire.synthetic.traffic import START, pcap

FILE_HEADER, SOURCE_AT, DAY = 24, 16 + 14 + 12, 86_400
FLOWS_EACH_SECOND = 5


def speed(path: str) -> None:
    def piped() -> None:
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as writer:
            os.dup2(writer.stdout.fileno(), STANDARD_INPUT)
            sum(1 for _ in Pipe(Reading()).deliveries({}, Event()))

    def scanned() -> None:
        sum(1 for _ in Reader(find_inputs(path), Reading()).batches())

    def timed(run) -> tuple[float, float]:
        wall, cpu = time.perf_counter(), time.process_time()
        run()
        return time.perf_counter() - wall, time.process_time() - cpu

    for run in (scanned, piped):
        wall, cpu = np.min([timed(run) for _ in range(3)], axis=0)
        print(f"{run.__name__}: {wall:.2f} s, {cpu:.2f} s of CPU")


def alerts_after(content: bytes, tentative: bool, seconds: int) -> bool:
    stages, analysis = Stages(Reading(FlowSettings(max_flows=10_000)), interim=True), Analysis(DETECTORS)
    intake, meter, now = Intake(Reading()), stages.meter, None
    for part in stages.decoder.packets(stages.framer.chunks(io.BytesIO(content), "")):
        now = now or int(part.packets["time"][0]) + seconds * SECOND
        analysis.add(intake.take(map(call, meter.add(part._replace(packets=part.packets[part.packets["time"] < now])))))
    analysis.add(intake.take(map(call, meter.advance(now))))
    analysis.add(intake.take([meter.tentative(now)()] if tentative else []))
    return any(
        incident.kind in ("flood", "password_guessing") for incident in analysis.conclude(intake.inspection()).incidents
    )


def delay() -> None:
    """In seconds of the traffic's time from the first packet."""
    for story in (floods.syn_flood, floods.reflection, floods.slowloris, guessing.ssh_guessing):
        shows = (partial(alerts_after, capture_of([story]), tentative) for tentative in (False, True))
        print(
            story.__name__,
            "ended flows only: {} s, with open ones: {} s".format(
                *(bisect_left(range(2048), True, key=key) for key in shows)
            ),
        )


def memory() -> None:
    def write(pipe: int) -> None:
        template = pcap([(START, frames.framed(frames.udp("11.0.0.0", 40000, "10.0.0.80", 9)))])
        with os.fdopen(pipe, "wb") as file:
            file.write(template[:FILE_HEADER])
            for numbers in np.split(np.arange(7 * DAY * FLOWS_EACH_SECOND, dtype=np.uint32), 7 * 24):
                records = np.tile(np.frombuffer(template[FILE_HEADER:], np.uint8), (len(numbers), 1))
                for at, values in ((0, (START + numbers // FLOWS_EACH_SECOND).astype("<u4")), (SOURCE_AT, numbers)):
                    records[:, at : at + 4] = values.view(np.uint8).reshape(-1, 4)
                file.write(records)

    near, far = os.pipe()
    os.dup2(near, STANDARD_INPUT)
    Thread(target=write, args=(far,)).start()
    resident = {}
    for delivery in Pipe(Reading()).deliveries({}, Event()):
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        if delivery.now:
            resident.setdefault(int(delivery.now.timestamp() - START) // DAY, pages * os.sysconf("SC_PAGE_SIZE") >> 20)
    print("MiB at the start of each day:", *resident.values())


if __name__ == "__main__":
    {"speed": speed, "delay": delay, "memory": memory}[sys.argv[1]](*sys.argv[2:])
