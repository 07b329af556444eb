"""What holds for every kind of model."""

import io
from functools import cache

import numpy as np
import polars as pl
import pytest
from labelled_rows import table
from polars.testing import assert_frame_equal

import oddwire
from oddwire.models.files import read_model, write_model
from oddwire.models.model import PREDICTIONS
from oddwire.models.recipe import LEARNERS

pytestmark = pytest.mark.parametrize("name", LEARNERS)
NEW = table(1, normal=2000, flood=200, theft=200)


@cache
def trained(name):
    return oddwire.train(table(), model=name)


def as_bytes(model):
    write_model(model, file := io.BytesIO())
    return file.getvalue()


def test_it_finds_attacks_and_keeps_its_rate(name):
    judged = oddwire.predict(trained(name), NEW).with_columns(truth=NEW["label"])
    normal, attacks = judged.filter(truth="normal"), judged.filter(pl.col("truth") != "normal")
    assert normal["alarm"].mean() < 0.035  # 200 calibration rows leave this much to chance
    assert attacks["alarm"].mean() > (0.4 if name == "isolation-forest" else 0.9)
    assert (attacks["label"] == attacks["truth"]).mean() > 0.95 or LEARNERS[name].one_class
    assert (judged["alarm"] == (judged["p_normal"] <= 0.01)).all()
    assert "normal" not in judged.filter("alarm")["label"]
    assert judged.filter("novel")["alarm"].all()


def test_a_saved_model_judges_alike(name):
    loaded = read_model(io.BytesIO(as_bytes(trained(name))), "file")
    assert_frame_equal(oddwire.predict(loaded, NEW), oddwire.predict(trained(name), NEW))


def test_the_same_seed_gives_the_same_file(name):
    assert as_bytes(oddwire.train(table(), model=name)) == as_bytes(trained(name))


def test_a_batch_equals_its_rows_one_by_one(name):
    alone = pl.concat(oddwire.predict(trained(name), NEW[row]) for row in range(12))
    assert_frame_equal(alone, oddwire.predict(trained(name), NEW)[:12])


def test_no_rows_give_no_predictions(name):
    assert_frame_equal(oddwire.predict(trained(name), NEW.clear()), PREDICTIONS.to_frame())


def test_missing_infinite_and_unseen_values_get_a_verdict_with_reasons(name):
    odd = {"bytes": [None, np.inf, 1e300, -5], "seconds": [np.nan, -np.inf, 0, 1e30], "noise": [None] * 4}
    judged = oddwire.predict(trained(name), pl.DataFrame({**odd, "service": [None, "new", "", "HTTP"]}), explain=True)
    assert judged["p_normal"].is_between(0, 1, "right").all()
    assert (judged["reasons"].list.len().fill_null(0) > 0).to_list() == judged["alarm"].to_list()


@pytest.mark.parametrize("sizes", [{"normal": 6, "flood": 3, "rare": 1}, {"normal": 2, "flood": 1}])
def test_a_tiny_table_with_gaps_trains_and_says_what_it_can_promise(name, sizes):
    rows = table(**sizes).with_columns(pl.col("noise", "service").shift(), constant=1)
    with pytest.warns(oddwire.OddwireWarning, match="can promise only (25|50)%"):
        judged = oddwire.predict(oddwire.train(rows, model=name), rows)
    assert judged["p_normal"].is_between(0.25, 1).all()
