"""Reads files of export messages, one after another, as RFC 5655 has them or as they came off the wire."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing
from pathlib import PurePath

import polars as pl

from oddwire.readers.ahead import ahead
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import Input, head_of
from oddwire.readers.netflow.collector import MALFORMED, NO_TEMPLATE, Collector
from oddwire.readers.netflow.messages import LONGEST_MESSAGE, plausible_header
from oddwire.readers.pairing import paired
from oddwire.records.tables import Batch

BATCHES_AHEAD = 2
CHUNK_SIZE = 1 << 20
LOOK_AHEAD = 2 * LONGEST_MESSAGE
SESSION_GAP = 3600  # seconds; exporters repeat their templates more often
VERSION = re.compile(rb"\x00[\x05\x09\x0a]")

WHY_NO_FLOWS = {
    NO_TEMPLATE: "holds data whose template is missing; give the file with the template too",
    "no_addresses": "holds only records without IP addresses",
    "no_protocol": "holds only records without an IP protocol",
    "sampled_frame": "holds only sampled frames, not flows",
    "impossible_count": "holds only records with impossible counts",
    MALFORMED: "is a damaged flow export",
}


def read_files(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    collector, ledger = Collector(reading.ledger), reading.ledger
    with closing(ahead(_records(inputs, reading, collector), BATCHES_AHEAD)) as records:
        yield from paired(records, reading)
    account = collector.records
    ledger.records += account.records
    for reason, count in account.skipped.items():
        ledger.skip(reason, count, account.first_skipped.get(reason))
    if account.records == account.skipped.total():
        reasons = (text for reason, text in WHY_NO_FLOWS.items() if reason in account.skipped)
        why = next(reasons, "holds only templates and options, no flow records")
        ledger.skipped_files |= {source.name: why for source in inputs}


def _records(inputs: Sequence[Input], reading: Reading, collector: Collector) -> Iterator[pl.DataFrame]:
    """A file does not name its exporter. So a session is one folder's files, for as long as their times run on."""
    headers = [plausible_header(head_of(source)) for source in inputs]
    times = [header.seconds if header else 0 for header in headers]
    gaps = latest = 0
    for seconds, source in sorted(zip(times, inputs, strict=True), key=lambda pair: pair[0]):
        if seconds - latest > SESSION_GAP:
            collector.stop_waiting()
            gaps += 1
        yield from _file_records(source, reading, collector, (str(PurePath(source.name).parent), gaps))
        latest = max(latest, collector.latest)
    yield from collector.finish()


def _file_records(source: Input, reading: Reading, collector: Collector, session: Hashable) -> Iterator[pl.DataFrame]:
    data, at, passed, name = b"", 0, 0, source.name
    is_lost = at_end = False
    with reading.open(source) as stream:
        while not at_end:
            chunk = stream.read(CHUNK_SIZE)
            data, passed, at, at_end = data[at:] + chunk, passed + at, 0, len(chunk) < CHUNK_SIZE
            limit = len(data) if at_end else len(data) - LOOK_AHEAD
            while at < limit:
                if plausible_header(data, at):
                    at, is_lost = collector.add(data, at, None, session, (name, passed + at)), False
                    if collector.is_full:
                        yield from collector.take()
                    continue
                found = VERSION.search(data, at + 1)
                resume = min(found.start(), limit) if found else limit
                if not is_lost and data[at:resume].strip(b"\0"):  # zeros are padding
                    collector.skip_damage((name, passed + at))
                    is_lost = True
                at = resume
