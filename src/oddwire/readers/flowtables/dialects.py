"""Tells the kinds of flow table apart by their columns, and says what a table lacks."""

from collections.abc import Mapping

from oddwire.errors import OddwireError
from oddwire.readers.flowtables.argus import ARGUS
from oddwire.readers.flowtables.aws import AWS
from oddwire.readers.flowtables.nfdump import NFDUMP
from oddwire.readers.flowtables.own import OWN
from oddwire.readers.flowtables.tables import Dialect, Names, UnusableError, resolve
from oddwire.readers.flowtables.usual import USUAL
from oddwire.readers.pairing.records import COUNTS
from oddwire.readers.text.delimited import plain_name
from oddwire.records.tables import TABLES
from oddwire.records.wording import listed

DIALECTS = (OWN, NFDUMP, ARGUS, AWS, USUAL)
NEEDED = ("src_ip", "dst_ip", "proto")
MEASURES = {*COUNTS, "packets", "bytes"}
TELLTALES = {*NEEDED, *MEASURES, "src_port", "dst_port"}


def dialect_of(names: Names) -> Dialect:
    present = frozenset(names)
    return next(dialect for dialect in DIALECTS if dialect.matches(present))


def check_mapping(mapping: Mapping[str, str]) -> None:
    if unknown := sorted(mapping.keys() - USUAL.aliases.keys()):
        raise OddwireError(
            f"--column cannot set {unknown[0]!r}; write OURS=THEIRS, where OURS is a column of the flow table, "
            "such as start, src_ip, dst_ip, dst_port or proto, or is duration, packets, bytes, flags or label"
        )


def columns_of(names: Names, mapping: Mapping[str, str], *, optional: bool) -> tuple[Dialect, dict[str, str]]:
    """Say which of a file's columns is which of ours. An `optional` mapping is only for the files that it fits."""
    for table, schema in TABLES.items():
        if table != "flows" and set(names) == set(map(plain_name, schema)):
            raise UnusableError(f"is Oddwire's {table} table; only its flow table can be read back")
    dialect = dialect_of(names)
    columns = resolve(dialect.aliases, names)
    mapped = {ours: plain_name(theirs) for ours, theirs in mapping.items()}
    absent = [mapping[ours] for ours, theirs in mapped.items() if theirs not in names]
    if absent and not (optional and columns.keys() >= {*NEEDED}):
        raise UnusableError(f"has no column {absent[0]!r}, which --column names")
    if not absent:
        if not mapped.keys() <= dialect.aliases.keys():
            dialect, columns = USUAL, resolve(USUAL.aliases, names)
        columns = {ours: theirs for ours, theirs in columns.items() if theirs not in mapped.values()} | mapped
    missing = [name for name in NEEDED if name not in columns]
    # Addresses alone do not make a table one of flows.
    if missing and not (missing == ["proto"] and (dialect is AWS or (dialect is USUAL and columns.keys() & MEASURES))):
        raise UnusableError(_why_not(missing, columns, names))
    return dialect, columns


def _why_not(missing: list[str], columns: Mapping[str, str], names: Names) -> str:
    lacks = f"no column for {listed(missing, len(missing))}"
    advice = f"if one goes by another name, say so as in --column {missing[0]}=NAME"
    if len(columns.keys() & TELLTALES) > 1:
        return f"looks like a table of flows, but has {lacks}; {advice}"
    shown = listed([name[:24] for name in names if name], len(names))
    return f"is a table that holds no flows: it has {lacks}, only {shown}; {advice}"
