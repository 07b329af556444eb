"""What a growing log needs beside its format: where its rows begin, and the header that each slice must repeat."""

import re
from dataclasses import dataclass
from itertools import islice

from oddwire.readers.contract import Format
from oddwire.readers.text.delimited import MOST_TITLE_LINES
from oddwire.readers.text.lines import LONGEST_LINE

SLICE_SIZE = 2 << 20
ADDRESS = rb"\d\.\d{1,3}\.\d{1,3}\.\d|::|(?:[0-9a-fA-F]{1,4}:){7}"
BOM = rb"(?:\xef\xbb\xbf)?"
ANY_ROW = re.compile(rb"^" + BOM + rb"[^#\s\xef].*\n|^[ \t]+\S.*\n", re.MULTILINE)
TABLE_ROW = re.compile(rb"^(?!" + BOM + rb"#).*?(?:" + ADDRESS + rb").*\n", re.MULTILINE)
IS_OBJECT = re.compile(BOM + rb"\s*\{")
# Parquet, exports and other binary files; ARFF; JSON that spans lines; lines that end in a bare return.
IS_NOT_LINES = re.compile(rb"PAR1|[^\0]{0,63}\0|" + BOM + rb"\s*(?:[%@]|\[\s*\{|\{\s*\n)|[^\n\r]*\r[^\n]")
DIRECTIVES = re.compile(rb"(?:^#.*\n)+", re.MULTILINE)


def first_row(kind: Format, head: bytes) -> re.Match[bytes] | None:
    """It names an address. A title may too, but a header then follows, without which the format is unknown."""
    if not kind.has_header or IS_OBJECT.match(head):
        return ANY_ROW.search(head)
    if (row := TABLE_ROW.search(head)) and not kind.recognises(head[: row.end()]):
        for line in islice(ANY_ROW.finditer(head, row.end()), MOST_TITLE_LINES):
            if kind.recognises(head[: line.end()]):
                return row if TABLE_ROW.match(line[0]) else TABLE_ROW.search(head, line.end())
    return row


def header_after(header: bytes, lines: bytes) -> bytes:
    """Zeek starts a new header when it restarts, perhaps with other fields."""
    at = lines.rfind(b"\n#separator") + 1
    if lines.startswith(b"#separator", at) and (block := DIRECTIVES.match(lines, at)):
        return block[0]
    if lines.startswith(b"#") and header.startswith(b"#separator") and (block := DIRECTIVES.match(lines)):
        return header + block[0] if b"#fields" not in header else header
    return header


@dataclass
class Cutter:
    """Cuts bytes into whole lines. Of an endless one it keeps enough for a reader to count it as too long."""

    rest: bytes = b""
    taken: int = 0
    """The bytes of the lines that it has given."""
    _waiting: int = 0

    def cut(self, data: bytes) -> bytes:
        end = data.rfind(b"\n") + 1
        lines = self.rest + data[:end] if end else b""
        if end:
            self.taken, self.rest, self._waiting = self.taken + self._waiting + end, b"", 0
        self.rest, self._waiting = (self.rest + data[end:])[: LONGEST_LINE + 1], self._waiting + len(data) - end
        return lines

    def finish(self) -> bytes:
        rest, self.rest, self.taken, self._waiting = self.rest, b"", self.taken + self._waiting, 0
        return rest
