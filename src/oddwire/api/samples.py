"""Reads samples, and writes streams out as files."""

import re
from hashlib import md5
from pathlib import Path

import polars as pl

from oddwire.errors import OddwireError
from oddwire.outputs.files import whole_file
from oddwire.readers.inputs import PathLike, Paths, find_inputs
from oddwire.readers.samples import read_samples, sample_batches
from oddwire.readers.samples.kinds import sorted_out
from oddwire.readers.samples.labels import UNLABELLED

__all__ = ["read_samples", "write_streams"]

OWNER_ONLY = 0o700


def write_streams(paths: Paths, output: PathLike, *, requests: bool = False, labels: PathLike | None = None) -> int:
    """Write each distinct stream's masked first KB into a folder, as `label.service-md5`. Return how many."""
    found, folder = sorted_out(find_inputs(paths), "requests" if requests else "streams"), Path(output)
    try:
        folder.mkdir(OWNER_ONLY, exist_ok=True)
    except OSError as error:
        raise OddwireError(f"cannot make the folder {folder}: {error.strerror}") from None
    names = set()
    for rows in sample_batches(found, labels):
        named = rows.select(pl.col("label").fill_null(UNLABELLED), pl.col("service").fill_null("unknown"), "content")
        for label, service, content in named.unique().iter_rows():
            names.add(name := f"{_plain(label)}.{_plain(service)}-{md5(content, usedforsecurity=False).hexdigest()}")
            with whole_file(folder / name, private=True) as file:
                file.write(content)
    return len(names)


def _plain(word: str) -> str:
    return re.sub(r"[^\w-]+", "_", word)
