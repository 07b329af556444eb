"""Knows each capture in a folder by its first frame, which outlasts renaming and compression."""

import hashlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from oddwire.errors import OddwireError
from oddwire.packets.framer import Framer
from oddwire.readers.inputs import Input, state_of
from oddwire.readers.packets import PEEK_SIZE, first_frame

Listing: TypeAlias = Callable[[], Iterable[Input]]


class Start(NamedTuple):
    time: int
    key: str


class Ring:
    def __init__(self, listing: Listing) -> None:
        self._listing, self._framer = listing, Framer(chunk_size=PEEK_SIZE)
        self._starts: dict[tuple[int, ...], Start] = {}
        self._unread: set[str] = set()
        self.files: dict[str, Input] = {}
        """By key, the earliest first. Of several with one key, the largest."""
        self.unreadable: dict[str, str] = {}
        self.vanished = 0
        """How many were seen, and were gone before their turn."""

    def look(self, begun: Collection[str]) -> str | None:
        """Return the key of the earliest that is not yet begun."""
        self.unreadable = {}
        found = [(start, source) for source in self._listing() if (start := self._start_of(source))]
        found.sort(key=lambda pair: (pair[0], pair[1].status.st_size))
        self._starts = {state_of(source): start for start, source in found}
        self.files = {start.key: source for start, source in found}
        self._unread = self._unread.union(self.files).difference(begun)
        self.vanished = len(self._unread.difference(self.files))
        return next((key for key in self.files if key in self._unread), None)

    def is_overwritten(self, key: str, source: Input) -> bool:
        """A ring's writer empties its oldest file and fills it anew, even under a reader."""
        try:
            now = replace(source, status=Path(source.name).stat())
        except OSError:
            return False
        start = self._start_of(now)
        return now.status.st_ino == source.status.st_ino and (start is None or start.key != key)

    def _start_of(self, source: Input) -> Start | None:
        if known := self._starts.get(state_of(source)):
            return known
        try:
            frame = first_frame(self._framer, source)
        except OddwireError as error:
            self.unreadable[source.name] = str(error).removeprefix(f"{source.name} ")
            return None
        if frame is None:
            return None
        return Start(frame[0], hashlib.blake2b(repr(frame).encode(), digest_size=8).hexdigest())
