"""Knows each watched file by how it begins, which outlasts renaming, copying and compression."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock

from oddwire.errors import OddwireError
from oddwire.readers.captures import CAPTURE
from oddwire.readers.contract import Format
from oddwire.readers.formats import format_of
from oddwire.readers.inputs import HEAD_SIZE, Input, Stream, head_of, state_of
from oddwire.readers.live.growing import ANY_ROW, IS_NOT_LINES, SLICE_SIZE, first_row
from oddwire.readers.reader import why_unknown
from oddwire.readers.text.delimited import MOST_TITLE_LINES

COMPLETE_AFTER = 2  # seconds without a change, for a file that can only be read whole


@dataclass(frozen=True)
class Entry:
    source: Input
    kind: Format
    key: str = ""
    beginning: bytes = b""
    """Its header and first row, if it can be read as it grows."""
    header_size: int = 0


def has_grown_from(source: Input, key: str, size: int) -> bool:
    """Whether it begins with the whole file that had this key and size."""
    digest = hashlib.sha256()
    with suppress(OddwireError), Stream(source) as stream:
        while data := stream.read(min(size, SLICE_SIZE)):
            digest.update(data)
            size -= len(data)
    return digest.hexdigest().startswith(key)


class Catalogue:
    def __init__(self, paths: Sequence[str], leave_out: Path, follow: bool) -> None:
        self._paths, self._leave_out, self._follow, self._lock = paths, leave_out.resolve(), follow, Lock()
        self._known: dict[object, Entry | str] = {}
        self._by_name: dict[str, Entry] = {}
        self.skipped: dict[str, str] = {}

    def look(self) -> list[Entry]:
        with self._lock:
            found = [(source, self._known.get(state_of(source)) or self._entry(source)) for source in self._files()]
            self._known = {state_of(source): entry for source, entry in found if entry}
            self.skipped = {source.name: why for source, why in found if isinstance(why, str)}
            entries = [replace(entry, source=source) for source, entry in found if isinstance(entry, Entry)]
            self._by_name = {entry.source.name: entry for entry in entries}
        return entries

    def captures(self) -> list[Input]:
        return [entry.source for entry in self.look() if entry.kind is CAPTURE]

    def _files(self) -> Iterator[Input]:
        for path in self._names():
            with suppress(OSError):  # it was rotated away
                if stat.S_ISREG((status := path.stat()).st_mode):
                    yield Input(path, status, from_folder=True)

    def _names(self) -> Iterator[Path]:
        for path in map(Path, self._paths):
            if not path.is_dir():
                yield from (one for one in path.parent.glob("*") if _is_rotation(one.name, path.name))
            for folder, folders, files in os.walk(path):
                if Path(folder).resolve() == self._leave_out:
                    folders.clear()
                else:
                    yield from (Path(folder, name) for name in files)

    def _entry(self, source: Input) -> Entry | str | None:
        """None if it is too early to say."""
        try:
            head = head_of(source)
            last = self._by_name.get(source.name)
            last = last if last and last.beginning and head.startswith(last.beginning) else None
            # Its first few lines may have passed for another format.
            if last and last.source.status.st_size >= HEAD_SIZE:
                return last
            if not (kind := format_of(head)):
                return last or (why_unknown(head) if head else None)
            if kind is CAPTURE:
                return Entry(source, kind)
            if IS_NOT_LINES.match(head):
                is_settled = time.time() - source.status.st_mtime > COMPLETE_AFTER or not self._follow
                return Entry(source, kind, source.digest[:12].hex()) if is_settled else None
        except OddwireError as error:
            return str(error).removeprefix(f"{source.name} ")
        if not (row := first_row(kind, head)):
            is_early = len(head) < HEAD_SIZE and len(ANY_ROW.findall(head)) <= MOST_TITLE_LINES + 1
            return None if is_early else "has no row with an IP address near its start"
        return Entry(source, kind, hashlib.sha256(head[: row.end()]).hexdigest()[:24], head[: row.end()], row.start())


def _is_rotation(name: str, original: str) -> bool:
    """As in auth.log.1, auth.log.2.gz and auth.log-20250101."""
    return name.startswith(original) and not name.removeprefix(original).partition(".gz")[0].strip("0123456789.-_")
