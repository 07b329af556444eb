"""Writes a scan's report, and never in the place of something else."""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from oddwire.errors import OddwireError
from oddwire.outputs.files import check_output, whole_file
from oddwire.readers.inputs import PathLike, find_inputs
from oddwire.records.incidents import Scan

MARK, HEAD_SIZE = b'<meta name="generator" content="Oddwire">', 200


def write_report(scan: Scan, path: PathLike) -> None:
    """Write the scan as one HTML page that works offline."""
    from oddwire.outputs.report import scan_report

    check_report(path, scan.inputs)
    page = scan_report(scan)
    with whole_file(Path(path)) as file:
        file.write(page)


def check_report(path: PathLike, inputs: Sequence[str]) -> None:
    check_output(Path(path))
    if not is_foreign(path):
        return
    if present := [*filter(os.path.exists, inputs)]:
        check_output(Path(path), [source.status for source in find_inputs(present)])
    if Path(path).suffix.lower() not in (".html", ".htm"):  # as when `--report *.pcap` takes the first capture
        raise OddwireError(f"{path} exists and is not a report; choose another name, ending in .html")


def is_foreign(path: PathLike) -> bool:
    """Whether there is something here to lose, other than an earlier report."""
    try:
        if not Path(path).is_file():
            return os.path.lexists(path)
        with Path(path).open("rb") as file:
            return bool(head := file.read(HEAD_SIZE)) and MARK not in head
    except OSError:
        return True


def free_name(stem: str) -> Path:
    names = (Path(f"{stem}-{number}.html" if number > 1 else f"{stem}.html") for number in count(1))
    return next(name for name in names if not (os.path.lexists(name) and is_foreign(name)))
