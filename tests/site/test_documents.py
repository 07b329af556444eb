from datetime import UTC, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from oddwire.errors import OddwireError
from oddwire.records.networks import NUMBER
from oddwire.records.tables import STATE
from oddwire.site.documents import SMALL_TABLE, packed, unpacked


def table(rows):
    columns = {"time": datetime(2026, 1, 5, tzinfo=UTC), "state": pl.lit("S0", STATE), "number": pl.lit(2**100, NUMBER)}
    return pl.DataFrame({"host": [f"2001:db8:aaaa::{n}" for n in range(rows)]}).with_columns(**columns, nothing=None)


@pytest.mark.parametrize("rows", [0, 3, SMALL_TABLE + 1])
def test_a_table_comes_back_as_it_was(rows):
    assert_frame_equal(unpacked(packed(table(rows))), table(rows))


def test_a_small_table_with_any_byte_changed_is_refused_or_whole():
    content, refused = packed(rows := table(3)), 0
    for place, byte in enumerate(content):
        try:
            assert_frame_equal(unpacked(content[:place] + bytes([byte ^ 1]) + content[place + 1 :]), rows)
        except OddwireError:
            refused += 1
    assert refused > 0.9 * len(content)
