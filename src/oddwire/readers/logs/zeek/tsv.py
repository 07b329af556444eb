"""Zeek's own format: blocks of rows, each under a header that names its fields."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import polars as pl

from oddwire.readers.contract import Ledger, Reading
from oddwire.readers.inputs import Input
from oddwire.readers.logs.zeek.kinds import SET, TEXT, Fields, Kind, kind_of, spellings
from oddwire.readers.text.delimited import Layout, find_layout, read_rows
from oddwire.readers.text.lines import Chunk, chunks, head_lines, text_of
from oddwire.readers.text.rows import Rows
from oddwire.readers.text.values import unescaped

NO_FIELDS = Layout("\t", (), quoted=False)
LABEL_GAP = "   "  # IoT-23 adds its label columns with this in place of a tab
DIRECTIVES = ("#separator", "#set_separator", "#empty_field", "#unset_field", "#path", "#fields", "#types")
FREE_TEXT = pl.col(r"^(query|method|host|uri|user_agent|referrer|server_name|client|server)$")


@dataclass(frozen=True)
class Header:
    layout: Layout = NO_FIELDS
    path: str = ""
    set_separator: str = ","
    empty_field: str = "(empty)"
    spaced_labels: bool = False
    directives: tuple[str, ...] = ()

    @property
    def kind(self) -> Kind | None:
        return kind_of(self.layout.names)

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.directives or [self.layout.separator.join(self.layout.names)])

    def after(self, line: str) -> "Header":
        """Apply a line that starts with #."""
        line = line.rstrip(" \r\n")
        header = self._obeying(line)
        if not line.startswith(DIRECTIVES):
            return header
        others = (other for other in header.directives if other[:5] != line[:5])
        return replace(header, directives=(*others, line))

    def _obeying(self, line: str) -> "Header":
        layout = self.layout
        if line.startswith("#separator \\x"):
            code = line.removeprefix("#separator \\x")[:2]
            separator = next((chr(byte) for byte in (9, *range(32, 127)) if f"{byte:02x}" == code.lower()), "\t")
            return Header(replace(NO_FIELDS, separator=separator))
        name, _, value = line[1:].partition(layout.separator)
        if name == "fields":
            names = value.replace(LABEL_GAP, layout.separator).rstrip(layout.separator).split(layout.separator)
            return replace(self, layout=replace(layout, names=tuple(names)), spaced_labels=LABEL_GAP in value)
        value = value.rstrip(layout.separator)
        if name == "unset_field":
            return replace(self, layout=replace(layout, nulls=(value,)))
        return replace(self, **{name: value}) if name in ("path", "set_separator", "empty_field") and value else self  # type: ignore[arg-type]

    def rows(self, chunk: Chunk, fields: Fields, ledger: Ledger) -> Rows:
        if self.spaced_labels:
            chunk = replace(chunk, data=chunk.data.replace(LABEL_GAP.encode(), self.layout.separator.encode()))
        written = {name: fields[field] for field, name in spellings(self.layout.names, fields).items()}
        types = {name: TEXT if isinstance(dtype, pl.List) else dtype for name, (_, dtype) in written.items()}
        rows = read_rows(chunk, self.layout, ledger, types)
        rows.frame = rows.frame.rename({name: column for name, (column, _) in written.items()})
        sets = [column for column, dtype in written.values() if dtype == SET]
        if "state" not in rows.frame:
            members = pl.col(sets).str.split(self.set_separator).list.filter(pl.element() != self.empty_field)
            rows.add(pl.when(self.empty_field != FREE_TEXT).then(unescaped(FREE_TEXT)))
            rows.add(members.list.eval(unescaped(pl.element())))
        return rows


_after = lru_cache(maxsize=256)(Header.after)


def headers_in(head: bytes) -> list[Header]:
    """Give the header of each block that begins in a file's head."""
    if b"#fields" not in head:
        # As zeek-cut -m or a spreadsheet writes it.
        layout = b"{" not in head[:4] and find_layout(
            head, lambda names: bool({"idorigh", "uid"} & set(names) and kind_of(names))
        )
        return [Header(layout)] if layout else []
    header, found = Header(), []
    for line in head_lines(head):
        if line.startswith("#"):
            header = _after(header, line)
            found += [header] if line.startswith("#fields") and header.layout.names else []
    return found


def blocks(source: Input, reading: Reading, header: Header) -> Iterator[tuple[Header, Chunk]]:
    for chunk in chunks(source, reading, header.layout.header_lines):
        for part in chunk.split(_edges(chunk.data)):
            if part.data.startswith(b"#"):
                header = _after(header, text_of(part.data))
            else:
                yield header, part


def _edges(data: bytes) -> Iterator[int]:
    """Yield where each line that starts with # begins and ends."""
    at = data.find(b"#")
    while at >= 0:
        end = data.index(b"\n", at) + 1
        if at == 0 or data[at - 1] == ord("\n"):
            yield from (at, end)
        at = data.find(b"#", end)
