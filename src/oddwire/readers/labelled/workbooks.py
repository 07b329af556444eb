"""Excel's and LibreOffice's workbooks."""

import io
import re
import warnings
import zlib
from functools import partial, reduce
from typing import IO, BinaryIO
from zipfile import BadZipFile, ZipFile

import polars as pl

from oddwire.errors import OddwireError, OddwireWarning
from oddwire.readers.archives import refuse_bomb
from oddwire.readers.labelled.delimited import FIRST_LINES
from oddwire.readers.labelled.header import data_rows, find_header

ZIP, COMPOUND_FILE = WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
LARGEST_FILE, MOST_CELLS, BLOCK = 256 << 20, 100_000_000, 1 << 22
FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,10})"[^<>/]*>')
_DAMAGE = (BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError, OverflowError)


def read_workbook(file: BinaryIO, name: str) -> pl.DataFrame:
    """Read the largest sheet: the others tend to be notes."""
    import fastexcel

    if len(content := file.read(LARGEST_FILE + 1)) > LARGEST_FILE:
        raise OddwireError(f"{name} is larger than {LARGEST_FILE >> 20} MiB, the limit for a workbook; save it as CSV")
    try:
        if content.startswith(ZIP):
            _refuse_too_large(content, name)
        book = fastexcel.read_excel(content)
        sheets = [book.load_sheet(sheet, header_row=None, dtypes="string") for sheet in book.sheet_names]
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    except (fastexcel.FastExcelError, *_DAMAGE):
        raise OddwireError(f"cannot read {name} as a workbook; if it is an archive, unpack it") from None
    if not sheet.height:
        raise OddwireError(f"{name} is empty")
    if sum(other.height > 1 for other in sheets) > 1:
        warnings.warn(f"read only the largest sheet of {name}, {sheet.name}", OddwireWarning, stacklevel=2)
    cells = pl.DataFrame(sheet)
    names, first_row = find_header(cells.head(FIRST_LINES).fill_null("").rows())
    return data_rows(cells[first_row:].rename(dict(zip(cells.columns, names, strict=True))), names)


def _refuse_too_large(content: bytes, name: str) -> None:
    """A sheet is held as a whole rectangle, and the process ends if there is no memory for that."""
    with ZipFile(io.BytesIO(content)) as archive:
        refuse_bomb(archive, name, len(content))
        for member in (member for member in archive.namelist() if "worksheets/" in member):
            with archive.open(member) as sheet:
                column, row = _last_column_and_row(sheet)
            if row * reduce(lambda number, letter: 26 * number + letter - ord("@"), column, 0) > MOST_CELLS:
                raise OddwireError(
                    f"a sheet of {name} reaches to {column.decode()}{row}, which makes over {MOST_CELLS:,} cells; "
                    "clear any stray cell, or save it as CSV"
                )


def _last_column_and_row(sheet: IO[bytes]) -> tuple[bytes, int]:
    column, row = b"", 0
    for block in iter(partial(sheet.read, BLOCK), b""):
        if cells := FILLED_CELL.findall(block):
            letters, numbers = map(set, zip(*cells, strict=True))
            column, row = max(column, *letters, key=lambda name: (len(name), name)), max(row, *map(int, numbers))
    return column, row
