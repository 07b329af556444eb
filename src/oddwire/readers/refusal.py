"""Turns down an input that is recognised but cannot be used, with the true reason."""

from collections.abc import Callable, Iterator, Sequence

from oddwire.errors import OddwireError
from oddwire.readers.contract import Format, Reading
from oddwire.readers.inputs import Input
from oddwire.records.tables import Batch


def refuse(source: Input, reading: Reading, why: str) -> None:
    """A file that the user named is an error. One of a folder's files is listed as skipped."""
    if not source.from_folder:
        raise OddwireError(f"{source.name} {why}")
    reading.ledger.skipped_files[source.name] = why


def refused(name: str, recognises: Callable[[bytes], bool], why: str) -> Format:
    def read(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
        for source in inputs:
            refuse(source, reading, why)
        return iter(())

    return Format(name, recognises, read)
