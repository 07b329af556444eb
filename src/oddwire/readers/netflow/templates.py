"""Reads template sets, and lays out the records that a template describes."""

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddwire.readers.netflow.elements import ADDRESS_SIZES, FRAME_SECTIONS, NAMES, V5_FIELDS
from oddwire.readers.netflow.messages import FIRST_DATA_SET, IPFIX, TEMPLATE_SETS, V9

VARIABLE = 0xFFFF
LONG_LENGTH = 255  # the real length follows, in two bytes
ENTERPRISE_BIT = 0x8000
MOST_FIELDS = 512
MOST_PADDING = 7
PAIR = struct.Struct("!HH")


class Field(NamedTuple):
    enterprise: int
    number: int
    size: int


class MalformedError(Exception):
    pass


class Layout:
    """A record without its variable-length fields, none of which is read."""

    def __init__(self, fields: tuple[Field, ...], is_options: bool) -> None:
        self.fields, self.is_options = fields, is_options
        self._runs = [0]  # the bytes before, between and after the variable-length fields
        places: dict[str, tuple[Any, int]] = {}
        self.size = 0
        for enterprise, number, size in fields:
            if size == VARIABLE:
                self._runs.append(0)
                continue
            name = NAMES.get((enterprise, number))
            if name and (size == ADDRESS_SIZES[name] if name in ADDRESS_SIZES else 0 < size <= 8):
                places.setdefault(name, (f">u{size}" if size in (1, 2, 4, 8) else ("u1", size), self.size))
            self._runs[-1] += size
            self.size += size
        self.shortest = self.size + len(self._runs) - 1
        self.names = frozenset(places)
        self._dtype = np.dtype(
            {
                "names": [*places],
                "formats": [kind for kind, _ in places.values()],
                "offsets": [at for _, at in places.values()],
                "itemsize": self.size,
            }
        )
        self.why_no_flows = self._why_no_flows(fields)

    def _why_no_flows(self, fields: tuple[Field, ...]) -> str | None:
        if self.is_options:
            return "exporter_options"
        if not any({f"src_ipv{version}", f"dst_ipv{version}"} <= self.names for version in (4, 6)):
            return "sampled_frame" if any(field[:2] in FRAME_SECTIONS for field in fields) else "no_addresses"
        return None if "proto" in self.names else "no_protocol"

    def cut(self, body: bytes) -> tuple[bytes, int, bool]:
        """Return a data set's records without variable fields, their number, and whether only padding was left."""
        if len(self._runs) == 1:
            count = len(body) // self.size
            records = body[: (at := count * self.size)]
        else:
            records, count, at = self._cut_variable(body)
        return records, count, len(body) - at <= MOST_PADDING or not any(body[at:])

    def _cut_variable(self, body: bytes) -> tuple[bytes, int, int]:
        *runs, last_run = self._runs
        records: list[bytes] = []
        done = at = 0
        while done + self.shortest <= len(body):
            record = b""
            for run in runs:
                record += body[at : at + run]
                at += run + 1
                size = body[at - 1] if at <= len(body) else 0
                at += size if size < LONG_LENGTH else 2 + int.from_bytes(body[at : at + 2])
            record += body[at : at + last_run]
            if (at := at + last_run) > len(body):
                break
            records.append(record)
            done = at
        return b"".join(records), len(records), done

    def columns(self, records: bytes) -> dict[str, NDArray[Any]]:
        """IPv6 addresses come as rows of 16 bytes, and all else as unsigned numbers."""
        view = np.frombuffer(records, self._dtype)
        return {name: view[name] if ADDRESS_SIZES.get(name) == 16 else _numbers(view[name]) for name in self.names}


def _numbers(field: NDArray[Any]) -> NDArray[np.uint64]:
    if field.ndim == 2:  # a size that no machine integer has
        field = np.pad(field, ((0, 0), (8 - field.shape[1], 0))).view(">u8")[:, 0]
    return field.astype(np.uint64)


# Exporters repeat their templates, and many have the same ones, whose records are then decoded together.
layout_of = lru_cache(maxsize=1024)(Layout)

V5_LAYOUT = Layout(tuple(Field(0, number, size) for number, size in V5_FIELDS), is_options=False)


def read_templates(body: bytes, version: int, set_id: int) -> Iterator[tuple[int, Layout | None]]:
    """Yield each template's id and layout: None if it is withdrawn or unusable. Raise if the rest cannot be found."""
    is_options, at = set_id == TEMPLATE_SETS[version][1], 0
    try:
        while len(body) - at >= PAIR.size and any(body[at : at + PAIR.size]):
            template_id, count = PAIR.unpack_from(body, at)
            at += PAIR.size
            if version == IPFIX and count == 0:
                yield template_id, None
                continue
            scopes = 0
            if is_options:
                if version == V9:  # it gives lengths in bytes, and numbers its scopes apart from other fields
                    scopes, count = count // PAIR.size, (count + int.from_bytes(body[at : at + 2])) // PAIR.size
                at += 2
            if template_id < FIRST_DATA_SET:
                raise MalformedError
            fields = []
            for place in range(count):
                number, size = PAIR.unpack_from(body, at)
                at, enterprise = at + PAIR.size, 0
                if version == IPFIX and number & ENTERPRISE_BIT:
                    (enterprise,) = struct.unpack_from("!I", body, at)
                    at, number = at + 4, number ^ ENTERPRISE_BIT
                fields.append(Field(enterprise, 0 if place < scopes else number, size))
            usable = count <= MOST_FIELDS and any(field.size for field in fields)
            yield template_id, layout_of(tuple(fields), is_options) if usable else None
    except struct.error:
        raise MalformedError from None
