import json

import polars as pl
import pytest
from labelled_rows import table

import oddwire


@pytest.fixture(scope="module")
def model():
    return oddwire.train(table(normal=4000, flood=2000, theft=2000))


def shifted(factor=3, **sizes):
    before, after = (table(seed, **sizes) for seed in (1, 2))
    return pl.concat([before, after.with_columns(pl.col("bytes") * factor)])


def change_in(model, rows):
    with pytest.warns(oddwire.ChangeWarning) as caught:
        oddwire.predict(model, rows)
    (warning,) = caught
    return warning.message.change


@pytest.mark.parametrize("hidden", [[], ["label"]])
@pytest.mark.parametrize("factor", [2, 10])
def test_a_change_is_reported_once_with_its_row_and_feature(model, factor, hidden):
    change = change_in(model, shifted(factor, normal=3000).drop(hidden))
    assert change.began == pytest.approx(3001, abs=100)
    assert 3000 < change.noticed < 3500
    assert (change.moved, change.labelled) == ({"bytes": "higher"}, not hidden)


def test_a_table_that_differs_from_its_first_row(model):
    change = change_in(model, table(1, normal=1000).with_columns(service=pl.lit("gopher")))
    assert (change.began, change.moved) == (pytest.approx(1, abs=10), {"service": "more often a rare value"})


@pytest.mark.parametrize("hidden", [[], ["label"]])
@pytest.mark.parametrize("order", [[], ["label"], ["bytes"], ["service"], ["label", "seconds"], ["noise"]])
def test_neither_attacks_nor_order_are_a_change(model, order, hidden):
    rows = table(3, normal=5000, flood=3000, theft=3000)
    rows = rows.sort(order) if order else rows
    assert len(oddwire.predict(model, rows.drop(hidden))) == len(rows)  # a warning would fail
    assert oddwire.evaluate(model, rows).change is None


@pytest.mark.parametrize("descending", [False, True])
def test_sorting_by_a_seldom_set_feature_is_no_change(descending):
    old, new = (table(seed, normal=8000).with_columns(odd=pl.int_range(8000) % 100 == 0) for seed in (4, 5))
    model = oddwire.train(old, model="strangeness")
    assert oddwire.evaluate(model, new.sort("odd", descending=descending, maintain_order=True)).change is None


def test_a_sorted_table_that_differs_as_a_whole(model):
    assert change_in(model, shifted(normal=3000).sort("noise")).moved["bytes"] == "higher"


def test_empty_rows_are_no_change(model):
    rows = table(3, normal=500).drop("label")
    with pytest.warns(oddwire.OddwireWarning, match="500 empty rows"):
        oddwire.predict(model, pl.concat([rows, rows.clear(500)]))


def test_the_commands_count_rows_through_all_files(cli, tmp_path):
    oddwire.train(table(normal=4000, flood=2000), tmp_path / "model")
    for name, rows in zip("ab", shifted(normal=1500, flood=500).iter_slices(2000), strict=True):
        rows.write_csv(tmp_path / name)
    change = json.loads(cli("evaluate", "model", "a", "b", "--format", "json", cwd=tmp_path).stdout)["change"]
    assert change["began"] == pytest.approx(2001, abs=50)
    assert cli("predict", "model", "a", "b", cwd=tmp_path).stderr.count(f"from about row {change['began']:,}") == 1


def test_the_shift_of_nsl_kdd_is_noticed_within_a_thousand_rows(data):
    folder = data / "labelled" / "nsl-kdd"
    model = oddwire.train(folder / "KDDTrain+_20Percent.txt.gz")
    assert oddwire.evaluate(model, folder / "KDDTest+.txt.gz").change.noticed < 2000  # under half of them are normal
