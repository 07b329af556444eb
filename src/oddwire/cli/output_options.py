"""How and where results go, for the commands on traffic and on models alike."""

from enum import StrEnum
from typing import Annotated

import typer


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="JSON has one object to a line.")]
TableFile = Annotated[
    str, typer.Option("--output", "-o", metavar="FILE", help="A .parquet, .csv, .jsonl or .arff file; - prints CSV.")
]
