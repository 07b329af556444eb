"""Finds the files that the user means, and opens them whether plain or compressed."""

import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from xopen import xopen

from oddwire.errors import OddwireError

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class Input:
    path: Path | None  # None for standard input
    status: os.stat_result
    from_folder: bool = False

    @property
    def name(self) -> str:
        return str(self.path or "standard input")

    @property
    def size(self) -> int | None:
        """None for a pipe, which can be read only once."""
        return self.status.st_size if self.path and stat.S_ISREG(self.status.st_mode) else None


def find_inputs(paths: Paths) -> list[Input]:
    """Search folders recursively. A file that is named twice, or linked to, counts once."""
    found: dict[object, Input] = {}
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        try:
            for source in _expand(path):
                identity = (source.status.st_dev, source.status.st_ino) if source.status.st_ino else source.name
                found.setdefault(identity, source)
        except OSError as error:
            raise OddwireError(f"cannot read {error.filename or path}: {error.strerror}") from None
    if not found:
        raise OddwireError("found no files to read")
    return list(found.values())


def _expand(path: PathLike) -> Iterator[Input]:
    if path == "-":
        yield Input(None, os.fstat(sys.stdin.fileno()))
    elif stat.S_ISDIR(os.stat(path).st_mode):  # noqa: PTH116  Path("") would mean this folder
        for folder, folders, files in os.walk(path, onerror=_raise):
            folders.sort()
            for file in filter(Path.is_file, (Path(folder, name) for name in sorted(files))):
                yield Input(file, file.stat(), from_folder=True)
    else:
        yield Input(Path(path), Path(path).stat())


def _raise(error: OSError) -> None:
    raise error


class Stream(io.RawIOBase):
    """An input's uncompressed bytes. Compressed data that stops early gives all it has, and sets `cut_off`."""

    def __init__(self, file: io.BufferedReader, name: str) -> None:
        self._file, self._name = file, name
        self._content: Any = xopen(file, "rb", threads=0)
        self._delivered = 0
        self.cut_off = False

    @property
    def position(self) -> int:
        """How much of the input is read, in its own bytes where those can be counted."""
        return self._file.tell() if self._file.seekable() else self._delivered

    def readinto(self, buffer: Any) -> int:
        filled = 0
        try:
            while filled < len(buffer) and not self.cut_off and (size := self._content.readinto1(buffer[filled:])):
                filled += size
        except EOFError:
            self.cut_off = True
        except Exception as error:  # each decompressor has errors of its own
            raise OddwireError(f"cannot read {self._name}: {error}") from error
        self._delivered += filled
        return filled


@contextmanager
def open_input(source: Input) -> Iterator[Stream]:
    try:
        # By descriptor, since xopen would trust a file's extension over its content.
        descriptor = os.open(source.path, os.O_RDONLY | getattr(os, "O_BINARY", 0)) if source.path else None
    except OSError as error:
        raise OddwireError(f"cannot read {source.name}: {error.strerror}") from None
    with os.fdopen(os.dup(sys.stdin.fileno()) if descriptor is None else descriptor, "rb") as file:
        yield Stream(file, source.name)
