"""Times Oddwire on NetFlow v5, v9 and IPFIX: the decoder alone, and whole processes beside nfdump's collector.

    uv run python benchmarks/netflow.py [--records N]

The records are made up: both directions of short TCP connections between random hosts, in datagrams of 30.
"""

import argparse
import resource
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from packets import ODDWIRE, medians, show

from oddwire.readers.contract import Ledger
from oddwire.readers.netflow.collector import Collector

PER_MESSAGE = 30
PER_SECOND = 2000
BOOT = 1_767_600_000
BURST = 64  # datagrams that a socket's buffer surely holds

# NetFlow v5's record, with the element that each field is in the later versions.
FIELDS = {
    **{"src": (8, ">u4"), "dst": (12, ">u4"), "next_hop": (15, ">u4"), "input": (10, ">u2"), "output": (14, ">u2")},
    **{"packets": (2, ">u4"), "bytes": (1, ">u4"), "first": (22, ">u4"), "last": (21, ">u4")},
    **{"src_port": (7, ">u2"), "dst_port": (11, ">u2"), "direction": (61, "u1"), "flags": (6, "u1")},
    **{"proto": (4, "u1"), "tos": (5, "u1"), "src_as": (16, ">u2"), "dst_as": (17, ">u2")},
    **{"src_mask": (9, "u1"), "dst_mask": (13, "u1"), "padding": (210, ">u2")},
}
RECORD = np.dtype([(name, kind) for name, (_, kind) in FIELDS.items()])


def made_up_records(count: int, seed: int | np.random.Generator = 0) -> np.ndarray:
    random, pairs = np.random.default_rng(seed), count // 2
    rows = np.zeros((pairs, 2), RECORD)
    hosts = np.stack([10 << 24 | random.integers(1, 5000, pairs), 100 << 24 | random.integers(1, 200_000, pairs)], 1)
    ports = np.stack([random.integers(32768, 65536, pairs), random.choice([22, 80, 443], pairs)], 1)
    rows["src"], rows["dst"], rows["src_port"], rows["dst_port"] = hosts, hosts[:, ::-1], ports, ports[:, ::-1]
    rows["packets"] = random.integers(4, 100, (pairs, 2))
    rows["bytes"], rows["proto"], rows["flags"] = rows["packets"] * 600, 6, 0x1B
    rows["first"] = np.arange(2 * pairs).reshape(pairs, 2) * 1000 // PER_SECOND
    rows["last"] = rows["first"] + 500
    return rows.ravel()


def messages(records: np.ndarray, version: int) -> Iterator[bytes]:
    fields = b"".join(struct.pack("!HH", number, np.dtype(kind).itemsize) for number, kind in FIELDS.values())
    template = struct.pack("!HHHH", 0 if version == 9 else 2, 8 + len(fields), 256, len(FIELDS)) + fields
    for done in range(0, len(records), PER_MESSAGE):
        part, seconds = records[done : done + PER_MESSAGE], done // PER_SECOND + 2
        sets = template * (done % 3000 == 0) + struct.pack("!HH", 256, 4 + part.nbytes) + part.tobytes()
        if version == 5:
            yield struct.pack("!HHIIIII", 5, len(part), seconds * 1000, BOOT + seconds, 0, done, 0) + part.tobytes()
        elif version == 9:
            yield struct.pack("!HHIIII", 9, len(part), seconds * 1000, BOOT + seconds, done // PER_MESSAGE, 0) + sets
        else:
            yield struct.pack("!HHIII", 10, 16 + len(sets), BOOT + seconds, done, 0) + sets


def decoding_rate(datagrams: list[bytes]) -> float:
    """Records a second, from datagrams to columns with addresses as text, before pairing."""
    collector, decoded, start = Collector(Ledger()), 0, time.perf_counter()
    for datagram in datagrams:
        collector.add(datagram, 0, "exporter", None, ("", 0))
        if collector.is_full:
            decoded += sum(map(len, collector.take()))
    decoded += sum(map(len, collector.finish()))
    return decoded / (time.perf_counter() - start)


def nfcapd_rate(datagrams: list[bytes], folder: Path) -> float:
    """Records that it stored for each second of its CPU time. It is fed over loopback, slowly enough to keep up."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            address = probe.getsockname()
        command = ["nfcapd", "-b", address[0], "-p", str(address[1]), "-B", "8000000", "-w", folder]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as collector:
            time.sleep(0.5)
            for number, datagram in enumerate(datagrams):
                sender.sendto(datagram, address)
                if number % BURST == 0:
                    time.sleep(0.001)
            time.sleep(0.5)
            collector.send_signal(signal.SIGTERM)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    report = subprocess.run(["nfdump", "-R", folder, "-I"], capture_output=True, text=True, check=True).stdout
    stored = int(report.partition("Flows: ")[2].split()[0])
    return stored / (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--records", type=int, default=3_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    records = made_up_records(arguments.records)
    for name, version in {"NetFlow v5": 5, "NetFlow v9": 9, "IPFIX": 10}.items():
        with tempfile.TemporaryDirectory() as scratch:
            datagrams, path, store = list(messages(records, version)), Path(scratch, "export"), Path(scratch, "nfcapd")
            with path.open("wb") as file:
                file.writelines(datagrams)
            commands = {"oddwire flows": [ODDWIRE, "flows", path, "-o", "flows.parquet"]}
            show(f"{name}, {len(records):,} records", medians(commands, arguments.rounds))
            rate = np.median([decoding_rate(datagrams) for _ in range(arguments.rounds)])
            print(f"  {'decoder':24}{rate / 1e6:8.2f} million records a second")
            if shutil.which("nfcapd"):
                store.mkdir()
                print(f"  {'nfcapd (one run)':24}{nfcapd_rate(datagrams, store) / 1e6:8.2f} million for a CPU second")
            else:
                print("  nfcapd is not installed; Debian has it in nfdump")


if __name__ == "__main__":
    main()
