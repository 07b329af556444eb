"""Reads a column as numbers or as categories, however its file spelt them."""

import polars as pl

from oddwire.errors import OddwireError

MISSING = ["", "?", "-", "na", "n/a", "#n/a", "nan", "null", "#div/0!"]
TRUTH_VALUES = {"true": "1", "false": "0", "t": "1", "f": "0"}
DRESSED_NUMBER = r"^\s*[-+$€£(−]?\d+([,.' \u00a0\u202f]\d{2,3})*([,.]\d+)?\s*[%)]?\s*$"  # noqa: RUF001  a typographer's minus


def words(column: pl.Series) -> pl.Series:
    """Text without its padding, and null where it stands for a missing value."""
    try:
        text = (parsed(column)[0] if column.dtype == pl.Duration else column).cast(pl.String)
    except pl.exceptions.PolarsError:
        raise OddwireError(f"column {column.name!r} holds neither numbers nor words") from None
    spellings = text.unique().drop_nulls()
    tidy = spellings.str.normalize("NFKC").str.strip_chars().str.replace(r"^(-?\d+)\.0+$", "$1")
    tidy = tidy.set(tidy.str.to_lowercase().is_in(MISSING), None)
    return text if tidy.equals(spellings) else text.replace_strict(spellings, tidy, return_dtype=pl.String)


def categories(column: pl.Series) -> pl.Series:
    return words(column).str.to_lowercase()


def parsed(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the column as numbers, and the cells that are neither numbers nor missing."""
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.String, pl.Null):
        values = column.cast(pl.Float64, strict=False)
        if values.null_count() == column.null_count():
            return values, pl.Series(dtype=pl.String)
    if column.dtype.is_temporal():
        is_moment = column.dtype in (pl.Datetime, pl.Date)
        return parsed((column.dt.epoch() if is_moment else column.cast(pl.Duration).dt.total_microseconds()) / 1e6)
    text = categories(column)
    values = text.replace(TRUTH_VALUES).cast(pl.Float64, strict=False)
    hexadecimal = text.str.extract(r"^0x([0-9a-f]{1,15})$").str.to_integer(base=16)
    values = values.fill_null(hexadecimal.cast(pl.Float64))
    return values, column.cast(pl.String).filter(values.is_null() & text.is_not_null())


def numbers(column: pl.Series, advice: str = "") -> pl.Series:
    """Infinity, which flow meters write for a division by zero, counts as missing."""
    values, others = parsed(column)
    if len(others):
        raise OddwireError(f"column {column.name!r} should hold plain numbers, but has {others[0][:40]!r}{advice}")
    values = values.cast(pl.Float32)
    finite = values.is_finite()
    return values if finite.all() else values.set(~finite.fill_null(True), None)


def holds_numbers(column: pl.Series) -> bool:
    """Judge by most cells, so that a stray word or a unit is reported and does not make categories of numbers."""
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        return False
    values, others = parsed(column.drop_nulls().gather_every(column.count() // 2000 + 1))
    dressed = (others.str.contains(DRESSED_NUMBER) & ~others.str.contains(r"\.\d+\.\d+\.")).sum()
    return bool(values.count() + dressed >= len(others) - dressed)
