"""Writes a capture of one-packet flows: a SYN flood from forged addresses, a million packets a second."""

import sys
from pathlib import Path

import numpy as np

from oddwire.records.protocols import SYN
from oddwire.synthetic import frames
from oddwire.synthetic.traffic import START, pcap

BLOCK = 1_000_000
FILE_HEADER, MICROSECONDS_AT, SOURCE_AT = 24, 4, 16 + 14 + 12


def write_flood(path: Path, packets: int) -> None:
    template = pcap([(START, frames.framed(frames.tcp("11.0.0.0", 40000, "10.0.0.80", 80, SYN)))])
    with path.open("wb") as file:
        file.write(template[:FILE_HEADER])
        for first in range(0, packets, BLOCK):
            numbers = np.arange(first, min(first + BLOCK, packets))
            records = np.tile(np.frombuffer(template[FILE_HEADER:], np.uint8), (len(numbers), 1))
            for at, values in (
                (0, (START + numbers // BLOCK).astype("<u4")),
                (MICROSECONDS_AT, (numbers % BLOCK).astype("<u4")),
                (SOURCE_AT, ((11 << 24) + numbers * 7919 % (100 << 24)).astype(">u4")),
            ):
                records[:, at : at + 4] = values.view(np.uint8).reshape(-1, 4)
            file.write(records.tobytes())


if __name__ == "__main__":
    write_flood(Path(sys.argv[1]), int(sys.argv[2]))
