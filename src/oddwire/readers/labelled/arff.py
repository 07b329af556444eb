"""WEKA's ARFF, dense or sparse. Nominal attributes come as categories, whatever their values look like."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import BinaryIO, NamedTuple

import polars as pl

from oddwire.errors import OddwireError
from oddwire.readers.labelled.header import distinct_names

ROWS_AT_ONCE = 1 << 15
START = re.compile(rb"(\xef\xbb\xbf)?(\s|%[^\n]*\n)*@relation", re.IGNORECASE)
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
CELL = re.compile(rf"(?:^|,)\s*({QUOTED}|[^,]*)")
SPARSE_CELL = re.compile(rf"(?<!\d)(\d++)\s+({QUOTED}|[^,}}]*)")


class Attribute(NamedTuple):
    name: str
    kind: str

    @property
    def is_nominal(self) -> bool:
        return self.kind.startswith("{")

    @property
    def omitted(self) -> str:
        """What a sparse row means by leaving it out."""
        return _unquoted(CELL.findall(self.kind.strip("{}"))[0]) if self.is_nominal else "0"


def is_arff(head: bytes) -> bool:
    return bool(START.match(head))


def read_arff(file: BinaryIO, name: str) -> Iterator[pl.DataFrame]:
    texts = (line.decode(errors="replace").strip() for line in file)
    lines = ((number, line) for number, line in enumerate(texts, start=1) if line and not line.startswith("%"))
    attributes = []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if match := ATTRIBUTE.match(line):
            attributes.append(Attribute(_unquoted(match[1]), match[2]))
    if not attributes:
        raise OddwireError(f"{name} declares no attributes")
    names = distinct_names([attribute.name for attribute in attributes])
    nominal = [column for column, attribute in zip(names, attributes, strict=True) if attribute.is_nominal]
    while piece := [*islice(lines, ROWS_AT_ONCE)]:
        rows = []
        for number, line in piece:
            try:
                rows.append(_cells(line, attributes))
            except (csv.Error, IndexError, ValueError) as error:
                raise OddwireError(f"cannot read line {number:,} of {name}: {error}") from None
        table = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
        yield table.with_columns(pl.col(column).cast(pl.Categorical) for column in nominal)


def _cells(line: str, attributes: Sequence[Attribute]) -> list[str]:
    if line.startswith("{"):
        cells = [attribute.omitted for attribute in attributes]
        for position, value in SPARSE_CELL.findall(line):
            cells[int(position)] = _unquoted(value)
        return cells
    cells = [*map(_unquoted, CELL.findall(line))] if "'" in line or '"' in line else line.split(",")
    if len(cells) != len(attributes):
        raise csv.Error(f"it has {len(cells)} cells, and the table has {len(attributes)} columns")
    return cells


def _unquoted(cell: str) -> str:
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if cell.startswith(("'", '"')) else cell.strip()
