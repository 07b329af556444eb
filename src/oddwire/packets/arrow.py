"""Hands the kernels' arrays to Polars as Arrow columns, without a copy."""

from functools import cache
from typing import Any, TypeAlias

import nanoarrow as arrow
import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddwire.packets.addresses import LONGEST_ADDRESS, write_addresses
from oddwire.packets.memory import Bytes, Records

Mask: TypeAlias = NDArray[np.bool_]


@cache
def _type(name: str) -> Any:
    return arrow.c_schema(getattr(arrow, name)())


def _array(kind: Any, size: int, valid: Mask | None, *buffers: Records, children: tuple[Any, ...] = ()) -> Any:
    validity = None if valid is None or valid.all() else np.packbits(valid, bitorder="little")
    return arrow.c_array_from_buffers(kind, size, [validity, *buffers], children=children, validation_level="none")


def _numbers(values: Records, valid: Mask | None = None) -> Any:
    return _array(_type(values.dtype.name), len(values), valid, np.ascontiguousarray(values))


def numbers(values: Records, valid: Mask | None = None) -> pl.Series:
    return pl.Series(_numbers(values, valid))


def lists(offsets: Records, values: Records) -> pl.Series:
    kind = arrow.large_list(_type(values.dtype.name))
    return pl.Series(_array(kind, len(offsets) - 1, None, offsets, children=(_numbers(values[: offsets[-1]]),)))


def strings(offsets: Records, text: Bytes, valid: Mask | None = None, kind: str = "string") -> pl.Series:
    """The text must be UTF-8, unless the `kind` is binary."""
    used = text if len(text) == offsets[-1] else text[: offsets[-1]].copy()
    return pl.Series(_array(_type(f"large_{kind}"), len(offsets) - 1, valid, offsets, used))


def lists_of_strings(offsets: Records, text_offsets: Records, text: Bytes, valid: Mask) -> pl.Series:
    items = _array(_type("large_string"), len(text_offsets) - 1, None, text_offsets, text)
    return pl.Series(_array(arrow.large_list(items.schema), len(offsets) - 1, valid, offsets, children=(items,)))


def addresses(versions: Records, highs: Records, lows: Records) -> pl.Series:
    offsets, text = np.empty(len(lows) + 1, np.int64), np.empty(len(lows) * LONGEST_ADDRESS + 2, np.uint8)
    write_addresses(versions == 6, highs.copy(), lows.copy(), offsets, text)
    return strings(offsets, text)
