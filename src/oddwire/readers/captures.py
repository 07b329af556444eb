"""Recognises pcap and pcapng files. Their reader loads Numba, so it is imported only when one is found."""

from collections.abc import Iterator, Sequence

from oddwire.readers.contract import Format, Reading
from oddwire.readers.inputs import Input
from oddwire.records.tables import Batch

FILE_HEADER = 24
MAGICS = (b"\xa1\xb2\xc3\xd4", b"\xa1\xb2\x3c\x4d", b"\xa1\xb2\xcd\x34", b"\x0a\x0d\x0d\x0a")


def is_capture(head: bytes) -> bool:
    return len(head) >= FILE_HEADER and (head[:4] in MAGICS or head[3::-1] in MAGICS)


def _read(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    from oddwire.readers.packets import read_packets

    return read_packets(inputs, reading)


CAPTURE = Format("packet capture", is_capture, _read)
FORMATS = (CAPTURE,)
