"""WEKA's ARFF, as far as it takes to read it as CSV."""

import re
from dataclasses import replace

from oddwire.readers.text.delimited import Layout, plain_name
from oddwire.readers.text.lines import Chunk

ATTRIBUTE = re.compile(r"""\s*@attribute\s+('[^']*'|"[^"]*"|\S+)""", re.IGNORECASE)
TOKEN = re.compile(rb"""^%.*|(?<!\\)'((?:[^'\\\n]|\\.)*+)'|(?<!\\)"((?:[^"\\\n]|\\.)*+)\"""", re.MULTILINE)
ESCAPE = re.compile(rb"\\([\\'\"])")


def arff_layout(lines: list[str]) -> Layout | None:
    first = next((line.strip() for line in lines if line.strip()[:1] not in ("", "%")), "")
    if not first.lower().startswith("@relation"):
        return None
    end = next((number for number, line in enumerate(lines, 1) if line.strip().lower() == "@data"), len(lines))
    names = tuple(plain_name(match[1]) for match in map(ATTRIBUTE.match, lines[:end]) if match)
    return Layout(",", names, end, nulls=("?",))


def as_csv(chunk: Chunk) -> Chunk:
    if not any(byte in chunk.data for byte in b'\\"%'):
        return replace(chunk, data=chunk.data.replace(b"'", b'"'))
    return replace(chunk, data=TOKEN.sub(_requoted, chunk.data))


def _requoted(token: re.Match[bytes]) -> bytes:
    if token[0].startswith(b"%"):
        return b""
    return b'"%s"' % ESCAPE.sub(rb"\1", token[1] or token[2] or b"").replace(b'"', b'""')
