"""Reads one capture of a ring as it grows."""

from collections.abc import Iterator

from oddwire.errors import OddwireError
from oddwire.packets.framer import Chunk, Framer
from oddwire.readers.inputs import Stream, open_input, state_of
from oddwire.readers.live.ring import Ring


class OpenCapture:
    """It starts at `frame`, which is found by counting, since that works in compressed files too."""

    def __init__(self, ring: Ring, framer: Framer, key: str, frame: int) -> None:
        self._ring, self._framer, self._key, self._next, self._seen = ring, framer, key, frame, 0
        self._stream: Stream | None = None
        self._failure: str | None = None
        self.source = ring.files[key]

    @property
    def behind(self) -> bool:
        return self._stream is not None and self._stream.position < self.source.status.st_size

    @property
    def flaw(self) -> str | None:
        """Why some of it is unread, if it ends here."""
        if not self._failure and self._stream and (self._framer.unread or self._stream.cut_off):
            return f"{self.source.name} is cut off; all that comes before the cut was read"
        return self._failure

    def chunks(self) -> Iterator[Chunk]:
        """Give what has come since the last call."""
        earlier, self.source = self.source, self._ring.files.get(self._key, self.source)
        try:
            if self._stream and not self._failure:
                yield from self._unread(self._framer.more(self._stream, self.source.name))
            # A longer copy may have taken its place, or more of a compressed one may have come.
            is_new = state_of(self.source) != state_of(earlier) and self.behind
            if is_new or not (self._stream or self._failure):
                self.close()
                self._stream, self._seen, self._failure = open_input(self.source), 0, None
                yield from self._unread(self._framer.chunks(self._stream, self.source.name))
        except OddwireError as error:
            self._failure = str(error)

    def close(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None

    def _unread(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        for data, frames in chunks:
            self._check()
            skipped, self._seen = max(self._next - self._seen, 0), self._seen + len(frames)
            self._next = max(self._next, self._seen)
            # Even with no frame left it goes down the line, whose pace keeps the buffers from early reuse.
            yield Chunk(data, frames[skipped:])
        if self.behind:
            self._check()

    def _check(self) -> None:
        if self._ring.is_overwritten(self._key, self.source):
            raise OddwireError(f"{self.source.name} was overwritten while it was read")
