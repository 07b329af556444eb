"""The texts of files of rules and indicators, which are often published as tar archives."""

import io
import json
import tarfile
from collections.abc import Iterator
from typing import NamedTuple

from oddwire.errors import OddwireError
from oddwire.readers.inputs import Paths, find_inputs, open_input

LARGEST_FILE = 1 << 28
TAR_MARK, TAR_MARK_AT = b"ustar", 257


class Text(NamedTuple):
    name: str
    text: str
    from_folder: bool


def texts_of(paths: Paths) -> Iterator[Text]:
    for source in find_inputs(paths) if paths else ():
        with open_input(source) as stream:
            data = io.BufferedReader(stream).read(LARGEST_FILE + 1)
            if stream.cut_off or len(data) > LARGEST_FILE:
                raise OddwireError(f"{source.name} is {'cut off' if stream.cut_off else 'over 256 MB'}")
        if data.startswith(TAR_MARK, TAR_MARK_AT):
            yield from _members(source.name, data)
        else:
            yield Text(source.name, _decoded(data), source.from_folder)


def _members(name: str, data: bytes) -> Iterator[Text]:
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
            for member in archive:
                if member.isfile() and not member.issparse() and (file := archive.extractfile(member)):
                    yield Text(f"{name}/{member.name}", _decoded(file.read()), from_folder=True)
    except tarfile.TarError as error:
        raise OddwireError(f"{name} is a damaged archive: {error}") from None


def _decoded(data: bytes) -> str:
    """Bytes that are not UTF-8 are kept, since a content may hold them."""
    encoding = json.detect_encoding(data)
    text = data.decode(encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
