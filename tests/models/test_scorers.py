"""The plain arrays must score as the libraries that fitted them do."""

import numpy as np
import pytest
from labelled_rows import table
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import CategoricalNB
from sklearn.svm import SVC, OneClassSVM

from oddwire.features.dataset import TableOptions, prepare
from oddwire.features.encoding import Encoding
from oddwire.models import bayes, boosting, forests, networks, svm
from oddwire.models.contract import Examples


@pytest.fixture(scope="module")
def examples():
    data, _ = prepare(table(), TableOptions())
    noisy = np.where(np.random.default_rng(0).random(len(data)) < 0.3, data.y[::-1], data.y)
    return Examples(Encoding.learn(data.features, noisy == 0).encode(data.features), noisy, np.ones(len(data)), 0)


@pytest.mark.parametrize("leaves", [2, 32, 60])
def test_boosting(examples, leaves, monkeypatch):
    import lightgbm

    boosters, train = [], lightgbm.train
    monkeypatch.setattr(lightgbm, "train", lambda *arguments: boosters.append(train(*arguments)) or boosters[0])
    found = boosting.fit(examples, rounds=10, leaves=leaves).score(examples.rows)
    np.testing.assert_allclose(found.preference, boosters[0].predict(examples.rows.filled, raw_score=True), atol=1e-5)
    np.testing.assert_allclose(
        1 / (1 + np.exp(found.strangeness)), boosters[0].predict(examples.rows.filled), atol=1e-5
    )


def test_random_forest(examples):
    reference = RandomForestClassifier(10, random_state=0).fit(examples.rows.filled, examples.y, examples.weights)
    found = forests.fit_random(examples, trees=10).score(examples.rows).preference
    np.testing.assert_allclose(found, reference.predict_proba(examples.rows.filled), atol=1e-6)


def test_isolation_forest(examples):
    reference = IsolationForest(n_estimators=10, random_state=0).fit(examples.rows.filled)
    depths = forests.fit_isolation(examples, trees=10).score(examples.rows).preference[:, 0]
    assert np.corrcoef(depths, -np.log(-reference.score_samples(examples.rows.filled)))[0, 1] == pytest.approx(1)


def test_logistic_regression_and_svms(examples):
    rows, machine = examples.rows, svm.fit_classes(examples)
    for scorer, reference in (
        (networks.fit_logistic(examples), LogisticRegression()),
        (machine, SVC(C=10, gamma=machine.gamma)),
    ):
        expected = OneVsRestClassifier(reference).fit(rows.dense, examples.y).decision_function(rows.dense)
        np.testing.assert_allclose(scorer.score(rows).preference, expected, atol=0.02)
    machine = svm.fit_normal(normal := examples[examples.y == 0])
    expected = OneClassSVM(nu=0.05, gamma=machine.gamma).fit(normal.rows.dense).score_samples(rows.dense)
    np.testing.assert_allclose(machine.score(rows).preference[:, 0], expected, atol=1e-5)


def test_naive_bayes(examples):
    network = bayes.fit_naive(examples)
    bins = np.column_stack(bayes.binned(examples.rows, network.cuts))
    reference = CategoricalNB(alpha=0.5, min_categories=[len(cuts) + 1 for cuts in network.cuts]).fit(bins, examples.y)
    found = 1 / (1 + np.exp(network.score(examples.rows).strangeness))
    np.testing.assert_allclose(found, reference.predict_proba(bins))


def test_the_augmented_network_learns_what_naive_bayes_cannot(examples):
    values = examples.rows.values
    odd = (values[:, 1] > np.median(values[:, 1])) ^ (values[:, 2] > np.median(values[:, 2]))
    crossed = Examples(examples.rows, odd.astype(int), examples.weights, 0)
    naive, augmented = (
        fit(crossed).score(crossed.rows).preference.argmax(1) for fit in (bayes.fit_naive, bayes.fit_augmented)
    )
    assert (naive == odd).mean() < 0.7 < 0.95 < (augmented == odd).mean()
