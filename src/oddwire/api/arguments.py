"""A call's inputs and options as a command line has them, so that an incident can say how to find it again."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict

from oddwire.readers.inputs import Paths
from oddwire.records.settings import FlowSettings

DEFAULTS = asdict(FlowSettings())


def names_of(paths: Paths) -> tuple[str, ...]:
    return tuple(os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths))


def as_typed(**options: object) -> tuple[str, ...]:
    """What cannot be typed, such as a model in memory, is left out."""
    return tuple(word for name, value in options.items() if value != DEFAULTS.get(name) for word in _words(name, value))


def _words(name: str, value: object) -> Iterator[str]:
    if name == "day_first":
        yield "--day-first" if value else "--month-first"
    elif isinstance(value, str | int | float | os.PathLike):
        yield from (f"--{name.replace('_', '-')}", str(value))
    elif isinstance(value, Mapping):
        yield from _words(name.removesuffix("s"), [f"{key}={item}" for key, item in value.items()])
    elif isinstance(value, Collection):
        yield from (word for item in value for word in _words(name, item))
