"""Uses an `Interface` on the loopback of a private network namespace, and prints what it saw."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from itertools import islice
from threading import Event

from oddwire import FlowSettings, OddwireError
from oddwire.readers.contract import Reading
from oddwire.readers.live import sniffer
from oddwire.readers.live.interface import Interface

KILLED = """
import os, runpy, sys
child = runpy.run_path(sys.argv[1])["Sniffer"](sys.argv[2], "lo", "port 83")._child
print(child.pid, flush=True)
sys.stdin.read()
"""


def opened(name, capture_filter):
    source, stop = Interface(name, capture_filter, Reading(FlowSettings(max_flows=1000))), Event()
    deliveries = islice(source.deliveries({}, stop), 400)
    next(deliveries)
    return source, deliveries, stop


def rows(deliveries):
    for delivery in deliveries:
        if "flows" in delivery.batch:
            yield delivery.batch["flows"].filter(proto=6).select("dst_port", "state", "final").rows()


seen = {}
for case, arguments in {"bad interface": ("nowhere0", None), "bad filter": ("lo", "port (")}.items():
    try:
        opened(*arguments)
    except OddwireError as error:
        seen[case] = str(error)

sniffer.BUFFER_MIB = 1
source, deliveries, stop = opened("lo", "port 81")
for port in (82, 81):
    socket.socket().connect_ex(("127.0.0.1", port))
seen["refused"] = next(rows(deliveries))

tool = source._sniffer
os.kill(tool._child.pid, signal.SIGSTOP)
sender = socket.socket(type=socket.SOCK_DGRAM)
for _ in range(3000):
    sender.sendto(bytes(1400), ("127.0.0.1", 81))
os.kill(tool._child.pid, signal.SIGCONT)
if tool.tool == "tcpdump":
    next(delivery for delivery in deliveries if any(source.lost().values()))
stop.set()
seen["finished"] = [row for batch in rows(deliveries) for row in batch]
seen["dropped"] = source.lost()["packets dropped by the kernel"]

command = [sys.executable, "-c", KILLED, sniffer.__file__, tool.tool]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
    orphan = os.pidfd_open(int(parent.stdout.readline()))
    parent.kill()
seen["outlived us"] = not select.select([orphan], [], [], 10)[0]
print(json.dumps(seen))
