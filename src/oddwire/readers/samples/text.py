"""A table's text, such as web requests, as samples."""

from urllib.parse import unquote_to_bytes

import polars as pl

from oddwire.errors import OddwireError
from oddwire.readers.samples.credentials import masked_text


def text_contents(columns: pl.DataFrame) -> pl.Series:
    """Join the columns as lines, mask credentials, and undo the percent signs, behind which odd bytes look plain."""
    if odd := [name for name, dtype in columns.schema.items() if dtype.is_nested() or dtype == pl.Binary]:
        raise OddwireError(f"column {odd[0]!r} holds no text")
    text = columns.select(pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator="\n")).to_series()
    return pl.Series([*map(unquote_to_bytes, masked_text(text).to_list())], dtype=pl.Binary)
