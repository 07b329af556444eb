"""Prints a sensor's news as it comes."""

import errno
import io
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from oddwire.outputs.formats import renderer
from oddwire.outputs.json_lines import as_notice
from oddwire.outputs.terminal import print_update
from oddwire.records.sensor import News, Update

log = logging.getLogger(__name__)


def print_updates(updates: Iterable[Update], format: str) -> None:
    """Only the table and JSON have a way to say that an incident is withdrawn."""
    if format != "table" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    header = renderer(format)(()) if format == "csv" else ""
    failures: list[OSError] = []
    with _printing(failures):
        sys.stdout.write(header)
    for update in updates:
        with _printing(failures):
            if format == "table":
                print_update(update)
            elif format == "json":
                print(as_notice(update))
            elif update.news is not News.WITHDRAWN:
                sys.stdout.write(renderer(format)([update.incident]).removeprefix(header))
    if failures:
        raise failures[0]


@contextmanager
def _printing(failures: list[OSError]) -> Iterator[None]:
    """A full disk must not end the sensor, whose other destinations may still work."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        if not failures:
            log.warning("warning: cannot print incidents: %s; the site keeps them", error.strerror)
            failures.append(error)
