import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import LinearSVC, OneClassSVM
from sklearn.utils.estimator_checks import parametrize_with_checks

from oddwire import ConformalDetector, OddwireError
from oddwire.conformal.open_set import UNKNOWN, OpenSetClassifier
from oddwire.conformal.transductive import PrototypeKnn, TransductiveKnn


def blobs(classes, size, seed):
    """Each class lies along an axis of its own."""
    y = np.repeat(classes, size)
    return np.random.default_rng(seed).normal(size=(len(y), 6)) + 7 * np.eye(6)[y], y


def by_definition(rows, y, k):
    """The last row's p-value, with every strangeness computed from scratch."""
    distances = cdist(rows, rows) + np.diag(np.full(len(rows), np.inf))
    strangeness = np.array(
        [
            np.sort(row[y == own])[:k].sum() / (np.sort(row[y != own])[:k].sum() if len(set(y)) > 1 else 1)
            for row, own in zip(distances, y, strict=True)
        ]
    )
    return (strangeness >= strangeness[-1]).mean()


@pytest.mark.parametrize("count", [1, 3])
def test_tcm_knn_follows_its_definition(count):
    random = np.random.default_rng(0)
    rows, y, new = random.normal(size=(45, 2)), np.arange(45) % count, random.normal(size=(10, 2))
    expected = [[by_definition(np.vstack([rows, row]), np.append(y, c), 3) for c in range(count)] for row in new]
    np.testing.assert_allclose(TransductiveKnn(rows, y if count > 1 else None, k=3).p_values(new), expected)


@pytest.mark.parametrize("machine", [TransductiveKnn, lambda *data: PrototypeKnn(*data, prototypes=10)])
def test_the_true_class_is_rarely_rejected_and_the_others_are(machine):
    new, y = blobs([0, 1, 2], 150, 1)
    p = machine(*blobs([0, 1, 2], 200, 0)).p_values(new)
    assert (p[np.arange(len(y)), y] <= 0.1).mean() == pytest.approx(0.1, abs=0.05)
    assert (np.sort(p, axis=1)[:, 1] < 0.02).all()


def test_one_class_prototypes_reject_strangers():
    p = PrototypeKnn(blobs([0], 400, 0)[0], prototypes=10).p_values(blobs([0, 1], 100, 1)[0])
    assert p[:100].mean() == pytest.approx(0.5, abs=0.1)
    assert p[100:].max() < 0.01


def test_open_set_rejects_a_class_that_it_never_saw():
    new, y = blobs(range(6), 40, 1)
    named = OpenSetClassifier(*blobs(range(5), 40, 0)).predict(new)
    assert (named[y == 5] == UNKNOWN).mean() > 0.85
    assert (named == y)[y < 5].mean() > 0.9


def test_too_few_rows_or_classes_are_refused():
    with pytest.raises(OddwireError, match="needs 6 rows"):
        TransductiveKnn(*blobs([0, 1], 5, 0))
    with pytest.raises(OddwireError, match="4 classes"):
        OpenSetClassifier(*blobs([0, 1, 2], 20, 0))


@pytest.mark.filterwarnings("ignore::oddwire.errors.OddwireWarning")
@parametrize_with_checks([ConformalDetector()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "scorer", [None, OneClassSVM(), LocalOutlierFactor(novelty=True), RandomForestClassifier(20), LinearSVC()]
)
def test_the_detector_keeps_its_rate_with_any_scorer(scorer):
    supervised = isinstance(scorer, RandomForestClassifier | LinearSVC)
    detector = ConformalDetector(scorer, false_alarm_rate=0.05).fit(*blobs([0, 1] if supervised else [0], 2000, 0))
    new, y = blobs([0, 1], 1000, 1)
    alarms = detector.predict(new) == -1
    assert alarms[y == 0].mean() < 0.08
    assert alarms[y == 1].mean() > 0.9


def test_the_detector_refuses_a_rate_and_recalibrates():
    rows = blobs([0], 300, 0)[0]
    with pytest.raises(OddwireError, match="takes 999"):
        ConformalDetector(false_alarm_rate=0.001).fit(rows)
    detector = ConformalDetector().fit(rows).calibrate(blobs([0], 1000, 1)[0] + 1)
    assert (detector.predict(blobs([0], 1000, 2)[0] + 1) == -1).mean() < 0.025
