"""Prints a sensor's news as it comes."""

import sys
from collections.abc import Iterable

from oddwire.outputs.formats import renderer
from oddwire.outputs.json_lines import as_notice
from oddwire.outputs.terminal import print_update
from oddwire.records.sensor import News, Update


def print_updates(updates: Iterable[Update], format: str) -> None:
    """Only the table and JSON have a way to say that an incident is withdrawn."""
    header = renderer(format)(()) if format == "csv" else ""
    _write(header)
    for update in updates:
        if format == "table":
            print_update(update)
            sys.stdout.flush()
        elif format == "json":
            _write(as_notice(update) + "\n")
        elif update.news is not News.WITHDRAWN:
            _write(renderer(format)([update.incident]).removeprefix(header))


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
