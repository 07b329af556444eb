"""Recognises NetFlow v5, v9 and IPFIX, in files and in captures. The decoder is imported only when one is found."""

from collections.abc import Iterator, Sequence

from oddwire.readers.captures import is_capture
from oddwire.readers.contract import Format, Reading
from oddwire.readers.inputs import Input
from oddwire.readers.netflow.messages import is_sflow, plausible_header
from oddwire.readers.refusal import refused
from oddwire.records.tables import Batch


def _is_export_capture(head: bytes) -> bool:
    if not is_capture(head):
        return False
    from oddwire.readers.netflow.datagrams import collectors_in

    return bool(collectors_in(head))


def _read_captures(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    from oddwire.readers.netflow.captures import read_captures

    return read_captures(inputs, reading)


def _read_files(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    from oddwire.readers.netflow.files import read_files

    return read_files(inputs, reading)


FORMATS = (
    Format("capture of flow exports", _is_export_capture, _read_captures),
    Format("NetFlow or IPFIX", lambda head: plausible_header(head) is not None, _read_files),
    refused("sFlow", is_sflow, "is sFlow, which samples packets and is not read; convert it with: sflowtool -t"),
)
