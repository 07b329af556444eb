"""How and where results go, for the commands on traffic and on models alike."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import oddwire
from oddwire.cli.notes import note
from oddwire.outputs.formats import MODULES


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


if TYPE_CHECKING:
    ScanFormat = str
else:
    ScanFormat = StrEnum("ScanFormat", ["table", *MODULES])

ScanFormatOption = Annotated[
    ScanFormat, typer.Option("--format", case_sensitive=False, help="A table for people; the others for programs.")
]
ReportFile = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page that shows the incidents.")]
FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="JSON has one object to a line.")]
TableFile = Annotated[
    str, typer.Option("--output", "-o", metavar="FILE", help="A .parquet, .csv, .jsonl or .arff file; - prints CSV.")
]


def show_scan(result: "oddwire.Scan", output_format: str, report: Path | None) -> None:
    if output_format == Format.TABLE:
        from oddwire.outputs.terminal import print_scan

        print_scan(result)
    else:
        sys.stdout.buffer.write(oddwire.export(result, output_format).encode())
        for change in result.changes:
            note(str(change))
    sys.stdout.flush()
    if report:
        note(f"Wrote the report to {report}")
