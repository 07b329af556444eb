"""Tables of flows that other tools, or Oddwire, wrote. Tried last, since nearly any table may be one."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from oddwire.readers.contract import Format, Reading
from oddwire.readers.flowtables.containers import alike, names_in, open_table
from oddwire.readers.flowtables.dialects import DIALECTS, check_mapping, columns_of, dialect_of
from oddwire.readers.flowtables.tables import Dialect, Records, Source, UnusableError
from oddwire.readers.inputs import Input
from oddwire.readers.pairing import Pairing
from oddwire.readers.refusal import refuse, refused
from oddwire.records.tables import Batch

NFCAPD_MAGICS = (b"\x0c\xa5\x01\x00", b"\x0c\xa5\x02\x00")
ARGUS_COOKIES = (b"\xe5\x71\x2d\xcb", b"\xe5\x61\x7a\xcb")


def _read(inputs: Sequence[Input], reading: Reading) -> Iterator[Batch]:
    check_mapping(reading.log_settings.columns)
    pairing, next_id = Pairing(reading), 0
    for group in alike(inputs):
        first_id = next_id
        for rows in _rows(group, reading):
            for batch in pairing.add(rows.frame) if isinstance(rows, Records) else [{"flows": rows}]:
                flows = _numbered(batch["flows"], first_id, next_id)
                next_id = max(next_id, flows.select(pl.max("flow_id") + 1).item() or 0)
                yield {"flows": flows}
    yield from pairing.finish()


def _numbered(flows: pl.DataFrame, first_of_file: int, next_id: int) -> pl.DataFrame:
    """Keep the ids that a file has, above those of the files before it."""
    if "flow_id" in flows:
        return flows.with_columns(pl.col("flow_id") + first_of_file)
    return flows.with_columns(flow_id=pl.int_range(next_id, next_id + len(flows)))


def _rows(group: Sequence[Input], reading: Reading) -> Iterator[Records | pl.DataFrame]:
    source = group[0]
    try:
        with open_table(group, reading) as table:
            dialect, columns = columns_of(table.names, reading.log_settings.columns, optional=source.from_folder)
            if not columns.keys() & {"start", "end", "day"}:
                reading.ledger.blind_spots.append("when flows happened, since a table of flows has no times")
                reading.ledger.warnings.append(f"{source.name} has no times; if it does, say --column start=NAME")
            if "proto" not in columns:
                reading.ledger.blind_spots.append("scans in a table of flows that names no protocols")
                reading.ledger.warnings.append(
                    f"{source.name} has no protocols, so no scan can be seen; if it does, say --column proto=NAME"
                )
            yield from dialect.convert(Source(source, reading, columns, table))
    except UnusableError as error:
        for source in group:
            refuse(source, reading, str(error))


def _recognises(dialect: Dialect) -> Callable[[bytes], bool]:
    return lambda head: (names := names_in(head)) is not None and dialect_of(names) is dialect


FORMATS = (
    refused(
        "nfcapd",
        lambda head: head[:4] in NFCAPD_MAGICS,
        "is nfcapd's own file; convert it with: nfdump -r FILE -o json",
    ),
    refused(
        "Argus records",
        lambda head: head[:1] >= b"\x80" and head[8:12] in ARGUS_COOKIES,
        "is Argus's own file; convert it with: ra -r FILE -n -u -Zb -c, -s +dur +spkts +sbytes",
    ),
    refused(
        "JSON array",
        lambda head: head.startswith(b'[{"'),
        "is a JSON array on one line; put each object on a line of its own with: jq -c '.[]'",
    ),
    *(Format(dialect.name, _recognises(dialect), _read) for dialect in DIALECTS),
)
