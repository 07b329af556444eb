"""Finds the files that the user means, and opens them whether plain or compressed."""

import hashlib
import io
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from xopen import xopen

from oddwire.errors import OddwireError
from oddwire.readers.stores import is_address, objects_at, open_object

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]

STANDARD_INPUT = 0
HEAD_SIZE = 1 << 16
REQUEST_SIZE = 1 << 23  # what is asked of an object store at once
HISTORY_FOLDER = "oddwire-flows"  # a site's; among the inputs, it would bring their flows a second time


@dataclass(frozen=True)
class Input:
    path: Path | None  # None for standard input, and with an address
    status: os.stat_result
    from_folder: bool = False
    content: bytes | None = field(default=None, repr=False)
    """If given, it stands in for the file: a slice of a growing log."""
    head: bytes | None = field(default=None, repr=False)
    """That of a slice's whole file, which is what shows its format."""
    address: str | None = None
    """Of a file in an object store."""
    alias: str | None = None
    """What the user calls it, where that is not its path."""
    notes: dict[str, Any] = field(default_factory=dict, compare=False)
    """Plain values that a reader has worked out about the file. One slice hands them to the next."""
    _opened: list["Stream"] = field(default_factory=list, compare=False)  # a pipe, between its head and the rest

    @property
    def name(self) -> str:
        return str(self.alias or self.address or self.path or "standard input")

    @property
    def size(self) -> int | None:
        """None for a pipe, which can be read only once."""
        if self.content is not None:
            return len(self.content)
        return self.status.st_size if (self.path or self.address) and stat.S_ISREG(self.status.st_mode) else None

    @cached_property
    def digest(self) -> bytes:
        with open_input(self) as stream:
            return hashlib.file_digest(stream, "sha256").digest()


def find_inputs(paths: Paths) -> list[Input]:
    """Search folders recursively. A file that is named twice, or linked to, counts once."""
    found: dict[object, Input] = {}
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        try:
            for source in _expand(path):
                identity = (source.status.st_dev, source.status.st_ino) if source.status.st_ino else source.name
                found.setdefault(identity, source)
        except OSError as error:
            raise OddwireError(f"{error.filename or path} cannot be read: {error.strerror}") from None
    if not found:
        raise OddwireError("found no files to read")
    return list(found.values())


def _expand(path: PathLike) -> Iterator[Input]:
    if path == "-":
        yield Input(None, os.fstat(STANDARD_INPUT))
    elif is_address(path):
        for address, status, from_folder in objects_at(os.fspath(path)):
            if f"/{HISTORY_FOLDER}/" not in address.removeprefix(os.fspath(path).rstrip("/")):
                yield Input(None, status, from_folder, address=address)
    elif stat.S_ISDIR(os.stat(path).st_mode):  # noqa: PTH116  Path("") would mean this folder
        for folder, folders, files in os.walk(path, onerror=_raise):
            folders[:] = sorted({*folders} - {HISTORY_FOLDER})
            for file in filter(Path.is_file, (Path(folder, name) for name in sorted(files))):
                yield Input(file, file.stat(), from_folder=True)
    else:
        yield Input(Path(path), Path(path).stat())


def _raise(error: OSError) -> None:
    raise error


def open_as_it_lies(source: Input, request_size: int = REQUEST_SIZE) -> BinaryIO:
    """It has no name, since xopen would trust a file's extension over its content."""
    if source.content is not None:
        return io.BufferedReader(io.BytesIO(source.content))
    if source.address:
        return io.BufferedReader(open_object(source.address, request_size))
    flags = os.O_RDONLY | getattr(os, "O_BINARY", 0)
    try:
        return os.fdopen(os.open(source.path, flags) if source.path else os.dup(STANDARD_INPUT), "rb")
    except OSError as error:
        raise OddwireError(f"{source.name} cannot be read: {error.strerror}") from None


class Stream(io.RawIOBase):
    """An input's uncompressed bytes. A read is short only at the end, unless `eager`: then it gives what has come.

    Compressed data that stops early gives all it has, and sets `cut_off`.
    """

    def __init__(self, source: Input, eager: bool = False, request_size: int = REQUEST_SIZE) -> None:
        self._file: Any = open_as_it_lies(source, request_size)
        self._opened: Any = xopen(self._file, "rb", threads=0)
        # Read beneath a decompressor's buffer, which throws away its last fill if the data is cut off.
        buffered: Any = getattr(self._opened, "_buffer", self._opened)
        self._content = self._file if buffered is self._file else buffered.raw
        self._name, self._taken, self._put_back = source.name, 0, b""
        if eager and self._content is self._file:
            self._put_back, self._content = self._file.read1(), self._file.raw
        self._eager, self.cut_off = eager, False
        self.on_read: Callable[[int], None] = lambda position: None

    @property
    def position(self) -> int:
        """How much of the input is read, in its own bytes where those can be counted."""
        return self._file.tell() if self._file.seekable() else self._taken

    @property
    def is_compressed(self) -> bool:
        return self._opened is not self._file

    def readable(self) -> bool:
        return True

    def put_back(self, data: bytes) -> None:
        self._put_back = data + self._put_back

    def skip(self, size: int) -> None:
        """Pass over a file's first bytes."""
        if self._content is self._file:
            self._put_back = b""
            self._file.seek(size)
            return
        while size and (passed := len(self.read(min(size, 16 * HEAD_SIZE)))):
            size -= passed

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)
        filled = min(len(view), len(self._put_back))
        view[:filled], self._put_back = self._put_back[:filled], self._put_back[filled:]
        enough = min(len(view), 1) if self._eager else len(view)
        while filled < enough and not self.cut_off and (size := self._take(view[filled:])):
            filled += size
            self._taken += size
        self.on_read(self.position)
        return filled

    def _take(self, view: memoryview) -> int:
        try:
            return int(self._content.readinto(view))
        except EOFError:
            self.cut_off = True
            return int(self._content.tell()) - self._taken
        except Exception as error:  # each decompressor has errors of its own
            raise OddwireError(f"{self._name} cannot be read: {error}") from error

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()


def state_of(source: Input) -> tuple[int, ...]:
    """It differs once the file has changed."""
    status = source.status
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def open_input(source: Input) -> Stream:
    return source._opened.pop() if source._opened else Stream(source)


def peek_at(source: Input) -> Stream:
    """Open a file of which only the start will be read."""
    return Stream(source, request_size=HEAD_SIZE)


def is_compressed(source: Input) -> bool:
    with peek_at(source) as stream:
        return stream.is_compressed


def head_of(source: Input) -> bytes:
    """Look at the first uncompressed bytes, without taking them from a pipe's later reader."""
    if source.head is not None:
        return source.head
    if source.size is not None:
        with peek_at(source) as stream:
            return stream.read(HEAD_SIZE)
    stream = open_input(source)
    stream.put_back(head := stream.read(HEAD_SIZE))
    source._opened.append(stream)
    return head
