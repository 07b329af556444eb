"""Zeek's JSON. An object leaves out its unset fields, and one stream may mix the logs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from oddwire.readers.contract import Ledger
from oddwire.readers.logs.zeek.kinds import COMMON, KINDS, SIP_MARKS, TEXT, Fields, Kind, kind_of, spellings
from oddwire.readers.text.jsonlines import first_objects, read_again, read_objects
from oddwire.readers.text.lines import Chunk
from oddwire.readers.text.rows import Rows

MARK_TYPES = {"rejected": pl.Boolean, "established": pl.Boolean}


@dataclass(frozen=True)
class Style:
    """What a file's first objects show."""

    kind: Kind | None
    path: str
    spelled: tuple[tuple[str, str], ...]
    """How the fields that all logs share are written."""
    epoch_times: bool

    def rows(self, chunk: Chunk, fields_of: Callable[[Kind], Fields], ledger: Ledger) -> Iterator[tuple[Kind, Rows]]:
        """Yield the rows of each kind. Those that are not of the file's first kind cost another parse."""
        rest: Rows | None = None
        for kind in sorted(KINDS, key=lambda kind: kind is not self.kind):
            marks = kind.marks[:1] if kind is self.kind else kind.marks
            denials = SIP_MARKS if kind.table == "http" else ()
            fields: dict[str, Any] = {name: (name, MARK_TYPES.get(name, TEXT)) for name in (*marks, *denials)}
            fields |= fields_of(kind)
            if "ts" in fields and not self.epoch_times:
                fields["ts"] = ("time", TEXT)
            written = {dict(self.spelled).get(field, field): column for field, column in fields.items()}
            keys = {key: dtype for key, (_, dtype) in written.items()}
            rows = read_objects(chunk, ledger, keys) if rest is None else read_again(rest, keys)
            frame = rows.frame.rename({key: column for key, (column, _) in written.items()})
            tests = [
                *(pl.col(fields[name][0]).is_not_null() for name in marks),
                *(pl.col(name).is_null() for name in denials),
            ]
            fits = frame.select(pl.all_horizontal(tests)).to_series()
            if fits.all():
                yield kind, rows.part(frame)
                return
            if fits.any():
                yield kind, rows.part(frame.filter(fits))
            rest = rows.part(frame.filter(~fits))
        if rest:
            rest.ignore_all("other_zeek_log")


def style_of(head: bytes) -> Style | None:
    objects = [found for found in first_objects(head) if _is_zeek(found)]
    if not objects:
        return None
    if not any(kind_of(tuple(found)) for found in objects):
        objects = [found for found in first_objects(head, None) if _is_zeek(found)]
    first = next((found for found in objects if kind_of(tuple(found))), objects[0])
    spelled = spellings(first, COMMON)
    epoch_times = isinstance(first.get(spelled.get("ts", "ts")), int | float)
    return Style(kind_of(tuple(first)), str(first.get("_path", "")), tuple(spelled.items()), epoch_times)


def _is_zeek(found: dict[str, Any]) -> bool:
    own_fields = found.keys() & {"uid", "fuid", "_path", "id.orig_h", "id_orig_h"}
    return bool(own_fields and ("ts" in found or kind_of(tuple(found))))
