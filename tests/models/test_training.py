import numpy as np
import polars as pl
import pytest
from labelled_rows import table

import oddwire
from oddwire import OddwireError
from oddwire.models.model import fingerprints

RARE = table(normal=800, flood=400, theft=400, rare=20)


@pytest.fixture(scope="module")
def model():
    return oddwire.train(RARE)


def test_a_stranger_is_novel_and_a_small_class_does_not_stop_that(model):
    assert model.pooled_classes() == ["rare"]
    strangers, floods, rare = (
        oddwire.predict(model, table(1, **{kind: 100})) for kind in ("stranger", "flood", "rare")
    )
    assert strangers["novel"].all()
    assert floods["novel"].mean() < 0.1
    assert rare["novel"].all()
    assert (rare["label"] == "rare").mean() > 0.9


def test_duplicates_never_straddle_fitting_and_calibration():
    rows = pl.concat([table(normal=400)] * 5).with_row_index("id")
    model = oddwire.train(rows, model="strangeness", settings={"k": 1})
    assert (model.fitted_rows, len(model.calibration[0])) == ((300,), 100)
    assert model.calibration[0].min() > 0


@pytest.mark.parametrize("seed", range(4))
def test_an_odd_row_that_makes_up_much_of_its_class_is_learnt(seed):
    heartbeat = table(rare=1).with_columns(label=pl.lit("normal"))
    barrage = table(stranger=1).with_columns(label=pl.lit("flood"))
    model = oddwire.train(pl.concat([table(), heartbeat[[0] * 500], barrage[[0] * 5000]]), seed=seed)
    judged = oddwire.predict(model, pl.concat([heartbeat, barrage]))
    assert judged.select("alarm", "label", "novel").rows() == [(False, "normal", False), (True, "flood", False)]


def test_mirais_flood_is_known_to_a_model_of_its_own_log(data):
    log = data / "scenarios/mirai/conn.log.labeled.gz"
    assert oddwire.evaluate(oddwire.train(log), log).known_called_novel < 0.02


def test_a_rate_that_is_asked_for_must_be_resolved(model):
    with pytest.raises(OddwireError, match=r"0\.1% takes 999 normal calibration rows; the 200 at hand"):
        oddwire.predict(model, RARE, false_alarm_rate=0.001)
    with pytest.raises(OddwireError, match="takes 999"):
        oddwire.train(RARE, false_alarm_rate=0.001)
    assert oddwire.train(RARE, model="c45", false_alarm_rate=0.004).rate() == 0.004


@pytest.mark.parametrize("name", ["default", "strangeness"])
def test_normal_rows_alone_will_do(name):
    rows = table(normal=800) if name == "default" else table(normal=800).drop("label")
    judged = oddwire.predict(oddwire.train(rows, model=name), table(1, stranger=20))
    assert judged.select("alarm", "label", "novel").unique().rows() == [(True, "attack", True)]


@pytest.mark.filterwarnings("ignore::oddwire.ChangeWarning")
def test_calibrating_restores_the_rate_after_a_shift(model):
    first, rest = (table(seed, normal=2000).with_columns(pl.col("bytes") * 30) for seed in (1, 2))
    assert oddwire.predict(model, rest)["alarm"].mean() > 0.1
    with pytest.warns(oddwire.OddwireWarning, match="left out 50 rows not labelled normal"):
        mended = oddwire.calibrate(model, pl.concat([first, table(flood=50)]))
    assert oddwire.predict(mended, rest)["alarm"].mean() == pytest.approx(0.01, abs=0.007)


def test_calibrating_on_the_fitted_rows_is_refused(model):
    with pytest.raises(OddwireError, match="was fitted on most of these rows"):
        oddwire.calibrate(model, RARE.filter(label="normal"))


def test_a_few_of_many_fitted_rows_are_refused_too():
    rows = table(normal=20_000)
    with pytest.raises(OddwireError, match="was fitted on most of these rows"):
        oddwire.calibrate(oddwire.train(rows, model="isolation-forest", settings={"trees": 5}), rows[:500])


@pytest.mark.parametrize("options", [{"drop": ["seconds", "noise"]}, {"select": "chi2", "features": 1}])
def test_new_rows_may_equal_fitted_ones_where_rows_repeat(options):
    old, new = (table(seed, normal=4000, flood=400).with_columns(pl.col("bytes", "seconds").round()) for seed in (0, 1))
    model = oddwire.train(old, model="naive-bayes", **options)
    assert len(oddwire.calibrate(model, new.filter(label="normal")).calibration[0]) == 4000


@pytest.mark.parametrize("quote_style", ["necessary", "always"])
def test_a_row_of_empty_cells_keeps_its_place(model, save, quote_style):
    rows = pl.concat([RARE[:3], RARE.clear(1), RARE[3:20]])
    with pytest.warns(oddwire.OddwireWarning, match="judged 1 empty row too"):
        judged = oddwire.predict(model, save(rows.write_csv(quote_style=quote_style) + "\n"))
    assert judged.rows() == model.predict(rows).rows()


def test_fingerprints_never_change(model):
    row = pl.DataFrame({"bytes": 1, "seconds": 2, "noise": 3, "service": "gopher"})
    assert fingerprints(model.encoding.encode(row)).tolist() == [3924124963650066378]


def test_the_false_discovery_rate_holds(model):
    rows = table(1, normal=2000, flood=500)
    found = rows.filter(oddwire.predict(model, rows, false_discovery_rate=0.2)["alarm"])["label"]
    assert (found == "flood").sum() == 500
    assert 0.05 < (found == "normal").mean() < 0.25


@pytest.mark.filterwarnings("ignore::oddwire.ChangeWarning")
def test_reasons_name_the_feature_that_was_changed(model):
    rows = table(1, normal=40).with_columns(seconds=pl.lit(5000.0))
    reasons = oddwire.predict(model, rows, explain=True)["reasons"]
    assert reasons.list.first().str.starts_with("seconds is 5000, not ").all()


def test_a_missing_column_is_named(model):
    with pytest.raises(OddwireError, match="lacks 2 columns that the model needs: seconds and service"):
        oddwire.predict(model, RARE.drop("seconds", "service"))


@pytest.mark.parametrize("method", ["rfe", "chi2", "mutual-information"])
def test_selection_drops_noise(method):
    model = oddwire.train(table(), model="logistic", select=method, features=2)
    assert model.encoding.names == ["bytes", "seconds"]
    assert len(oddwire.predict(model, table().drop("noise"))) == 1600


def test_polynomial_features_let_a_line_bend():
    a, b = np.random.default_rng(0).normal(size=(2, 2000))
    rows = pl.DataFrame({"a": a, "b": b, "label": np.where(a * b > 0, "normal", "odd")})
    plain, bent = (oddwire.train(rows[:1000], model="logistic", polynomial=wanted) for wanted in (False, True))
    assert oddwire.evaluate(plain, rows[1000:]).roc_auc < 0.6 < 0.95 < oddwire.evaluate(bent, rows[1000:]).roc_auc


def test_outliers_leave_the_fit_but_not_the_calibration():
    rows = table(normal=2000, stranger=8).with_columns(label=pl.lit("normal"))
    plain, cleaned = (oddwire.train(rows, model="strangeness", remove_outliers=share) for share in (0, 0.02))
    assert len(cleaned.calibration[0]) == len(plain.calibration[0])
    strangers = table(1, stranger=100)
    assert oddwire.predict(cleaned, strangers)["alarm"].all()
    assert not oddwire.predict(plain, strangers)["alarm"].all()


@pytest.mark.parametrize(
    ("method", "expected"),
    [("drop", {}), ("merge", {"rare": 10}), ("oversample", {"stranger": 100}), ("weight", {"stranger": 10})],
)
def test_rare_classes(method, expected):
    model = oddwire.train(table(normal=800, flood=400, stranger=20), model="c45", rare=method)
    assert dict(zip(model.classes, model.fitted_rows, strict=True)) == {"normal": 600, "flood": 300, **expected}
    assert ("(100 rows" in " ".join(oddwire.rules(model))) == (method in ("weight", "oversample"))


@pytest.mark.parametrize("goal", ["precision", "recall", "cost"])
def test_a_search_passes_over_bad_settings(goal):
    model = oddwire.train(table(), model="c45", tune=goal, settings={"smallest_leaf": [900, 2, 700]})
    assert model.settings["smallest_leaf"] == 2


def test_self_training_adds_new_rows_and_no_copy_of_a_labelled_one():
    plain = oddwire.train(table(), model="logistic")
    assert oddwire.train(table(), model="logistic", unlabelled=table().drop("label")).fitted_rows == plain.fitted_rows
    model = oddwire.train(table(), model="logistic", unlabelled=table(1, normal=500, flood=300).drop("label"))
    assert np.subtract(model.fitted_rows, plain.fitted_rows) == pytest.approx([500, 300, 0], abs=40)
    assert [*map(len, model.calibration)] == [*map(len, plain.calibration)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "oak"}, "'oak' is no model; choose from default"),
        ({"settings": {"depth": 3}}, "no setting of default"),
        ({"settings": {"rounds": "many"}}, "rounds cannot be many"),
        ({"settings": {"rounds": 0}}, "rounds cannot be 0"),
        ({"settings": {"rounds": [1, 2]}}, "--tune"),
        ({"model": "forest", "polynomial": True}, "no use for polynomial"),
        ({"settings": {"power": 0.001}}, "power cannot be 0.001"),
        ({"false_alarm_rate": 1e-320}, "more calibration rows than any table"),
        ({"calibration_share": 0}, "calibration share"),
        ({"tune": "speed"}, "no goal"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(OddwireError, match=message):
        oddwire.train(table(), **options)
