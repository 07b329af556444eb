"""The output of `ra` between blanks, where fields may be empty and a port hangs on its address."""

import re
from collections.abc import Iterator

import polars as pl

from oddwire.readers.contract import Reading
from oddwire.readers.flowtables.tables import Names
from oddwire.readers.inputs import Input
from oddwire.readers.text.delimited import Layout
from oddwire.readers.text.lines import chunks
from oddwire.readers.text.rows import TEXT, Rows

TIME = r"[0-9/-]+ [0-9]+:[0-9:.]+|\S+"
ADDRESS = r"[0-9]+(?:\.[0-9]+){3}|\S*:[0-9]+(?:\.[0-9]+){3}|[^\s.]+|\S+?"
PORT = r"(?:(?:\.|\s+)(?<NAME>[0-9A-Za-z][\w*-]*))?"
OPTIONAL = r"(?:\s+(?<NAME>%s))?"
FIELD = r"\s+(?<NAME>%s)"
PATTERNS = {
    **dict.fromkeys(("starttime", "lasttime"), FIELD % TIME),
    **dict.fromkeys(("srcaddr", "dstaddr"), FIELD % ADDRESS),
    **dict.fromkeys(("sport", "dport"), PORT),
    **dict.fromkeys(("stos", "dtos", "sttl", "dttl"), OPTIONAL % "[0-9]+"),
    **dict.fromkeys(("totpkts", "srcpkts", "dstpkts", "totbytes", "srcbytes", "dstbytes"), FIELD % "[0-9]+"),
    "flgs": r"(?:\s+(?<NAME>[^0-9\s](?:[^0-9]{0,7}[^0-9\s])??))??",
    "proto": FIELD % r"[0-9]+|\S{2,}",
    "dir": OPTIONAL % r"who|tel|[<>?|o-]+",
    "label": OPTIONAL % r"\S.*?",
}


def read_spaced(source: Input, reading: Reading, layout: Layout, _wanted: Names) -> Iterator[Rows]:
    names = [
        name if name.isascii() and name[:1].isalpha() and layout.names.index(name) == at else f"_{at}"
        for at, name in enumerate(layout.names)
    ]
    line = "".join(PATTERNS.get(name, FIELD % r"\S+").replace("NAME", name) for name in names)
    header = r"\s+".join(re.sub(r"\W", r"\\S", word) for word in (layout.header or "").split())
    for chunk in chunks(source, reading, layout.header_lines):
        rows = Rows.of_lines(chunk, reading.ledger, blank=rf"^\s*(?:{header})?\s*$")
        rows.add((" " + pl.col(TEXT)).alias(TEXT))
        rows.extract(rf"^{line}\s*$")
        yield rows
