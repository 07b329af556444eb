import numpy as np
import polars as pl
import pytest
from labelled_rows import table
from scipy import stats
from sklearn import metrics

import oddwire
from oddwire.evaluation.costs import KDD_COSTS, total_cost

TEST = table(1, normal=600, flood=100, theft=100, stranger=50).with_columns(pl.col("label").shuffle(0).alias("other"))
TEST = TEST.with_columns(label=pl.when(pl.col("noise") > 1).then("other").otherwise("label")).drop("other")


@pytest.fixture(scope="module")
def model():
    return oddwire.train(table())


def test_figures_equal_scikit_learns(model):
    result, judged = oddwire.evaluate(model, TEST, prevalence=0.001), oddwire.predict(model, TEST)
    truth, attack, names = TEST["label"], TEST["label"] != "normal", [*result.confusion]
    assert result.accuracy == pytest.approx(metrics.accuracy_score(attack, judged["alarm"]))
    assert result.roc_auc == pytest.approx(metrics.roc_auc_score(attack, -judged["p_normal"]))
    assert result.average_precision == pytest.approx(metrics.average_precision_score(attack, -judged["p_normal"]))
    confusion = metrics.confusion_matrix(truth, judged["label"], labels=names)
    assert [[*row.values()] for row in result.confusion.values()] == confusion.tolist()
    expected = metrics.precision_recall_fscore_support(truth, judged["label"], labels=names, zero_division=np.nan)
    np.testing.assert_allclose(result.classes.select("precision", "recall", "f1", "rows").to_numpy().T, expected)
    assert result.unseen_recall == judged.filter(truth == "stranger")["alarm"].mean()
    assert result.observed_false_alarm_rate == judged.filter(~attack)["alarm"].mean()
    hits, false = 0.001 * result.recall, 0.999 * result.observed_false_alarm_rate
    assert result.precision_at_prevalence == pytest.approx(hits / (hits + false))


def test_costs(model, save):
    assert total_cost([("r2l", "normal", 2), ("normal", "r2l", 1), ("dos", "probe", 1)], KDD_COSTS) == 11
    matrix = save("true,Normal,flood,theft\nnormal,0,0,0\nflood,0,0,0\ntheft,0,0,0\nstranger,7,7,7\n")
    assert oddwire.evaluate(model, TEST, costs=matrix).average_cost == pytest.approx(
        7 * (TEST["label"] == "stranger").mean()
    )
    with pytest.raises(oddwire.OddwireError, match="no entry for true flood"):
        oddwire.evaluate(model, TEST, costs="kdd")


def test_labels_that_only_say_attack_are_not_unseen_types(model):
    binary = table(1).with_columns(pl.col("label").replace({"flood": "anomaly", "theft": "anomaly"}))
    assert oddwire.evaluate(model, binary).unseen_recall is None
    assert oddwire.evaluate(oddwire.train(binary), table()).class_accuracy > 0.97


@pytest.mark.parametrize("rows", [TEST, TEST.filter(label="normal")], ids=["mixed", "normal"])
def test_the_report_keeps_text_as_text(model, rows, tmp_path):
    rows = rows.with_columns(pl.col("label").replace("stranger", "<script>alert(1)</script>"))
    oddwire.evaluate(model, rows, report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert (page.count("<img"), "&lt;script&gt;" in page) == ((3, True) if len(rows) == len(TEST) else (1, False))


def test_compare_ranks_models_and_a_models_figures_do_not_depend_on_its_rivals():
    ranking = oddwire.compare(table(), ["isolation-forest", "logistic", "knn"], folds=2, rank_by="roc_auc")
    assert ranking["roc_auc"].is_sorted(descending=True)
    assert ranking["model"][-1] == "isolation-forest"
    assert oddwire.compare(table(), ["knn"], folds=2)["accuracy"][0] == ranking.filter(model="knn")["accuracy"][0]


def test_false_alarms_follow_the_beta_binomial_law():
    rows, counts = table(normal=700), []
    for seed in range(80):
        shuffled = rows.sample(fraction=1, shuffle=True, seed=seed)
        model = oddwire.train(shuffled[:400], model="strangeness", seed=seed, false_alarm_rate=0.05)
        counts.append(oddwire.predict(model, shuffled[400:])["alarm"].sum())
    law = stats.betabinom(300, 5, 96)  # 100 calibration rows, and an alarm at rank 5 or better
    uniform = law.cdf(counts) - np.random.default_rng(0).random(len(counts)) * law.pmf(counts)
    assert stats.kstest(uniform, "uniform").pvalue > 0.01


def test_any_attack_class_is_right_where_the_table_names_none():
    rows = table(1).with_columns(pl.col("label").replace({"flood": "anomaly", "theft": "anomaly"}))
    result = oddwire.evaluate(oddwire.train(table()), rows)
    assert result.class_accuracy == pytest.approx(result.accuracy)
    assert result.confusion["anomaly"]["anomaly"] == 800


def test_a_cost_matrix_for_classes_that_are_numbers(save):
    rows = table().with_columns((pl.col("label") != "normal").cast(int))
    result = oddwire.evaluate(oddwire.train(rows), rows, costs=save(",0,1\n0,0,1\n1,5,2\n"))
    assert result.average_cost == pytest.approx((result.confusion["0"]["1"] + 2 * 800) / 1600)
