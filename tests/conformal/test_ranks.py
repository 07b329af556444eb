import numpy as np
import pytest
from crepes import ConformalClassifier
from scipy.stats import false_discovery_control

from oddwire.conformal import classes, ranks
from oddwire.conformal.splitting import folds, set_aside
from oddwire.errors import OddwireError


@pytest.fixture
def scores():
    """Calibration scores with many ties, their classes, and new scores."""
    random = np.random.default_rng(0)
    return random.normal(size=(400, 3)).round(1), random.integers(3, size=400), random.normal(size=(200, 3)).round(1)


def test_p_values_and_sets_equal_those_of_crepes(scores):
    strangeness, y, new = scores
    own = strangeness[np.arange(len(y)), y]
    reference = ConformalClassifier().fit(own)
    p = ranks.p_values(own, new)
    np.testing.assert_allclose(p, reference.predict_p(new, smoothing=False))
    sets = reference.predict_set(new, confidence=0.9, smoothing=False)
    np.testing.assert_array_equal(classes.prediction_sets(p, 0.1), sets)


def test_class_conditional_p_values_equal_those_of_crepes(scores):
    strangeness, y, new = scores
    reference = ConformalClassifier().fit(strangeness[np.arange(len(y)), y], bins=y)
    p = classes.class_p_values(classes.by_class(strangeness, y), new)
    for number in range(3):
        expected = reference.predict_p(new, bins=np.full(len(new), number), smoothing=False)
        np.testing.assert_allclose(p[:, number], expected[:, number])


def test_ties_raise_a_p_value():
    assert ranks.p_values(np.array([1.0, 2, 2, 3]), np.array([0, 2, 2.5, 9])).tolist() == [1, 0.8, 0.4, 0.2]


def test_credibility_and_confidence():
    p = np.array([[0.1, 0.75, 0.25]])
    assert (classes.credibility(p), classes.confidence(p)) == (0.75, 0.5)


@pytest.mark.parametrize(("rate", "rows"), [(0.01, 99), (0.001, 999), (0.03, 33), (1 / 49, 48), (0.5, 1), (0.9, 1)])
def test_a_rate_is_refused_below_the_rows_it_takes(rate, rows):
    ranks.require_resolved(rate, rows)
    with pytest.raises(OddwireError, match=f"takes {rows} normal"):
        ranks.require_resolved(rate, rows - 1)


@pytest.mark.parametrize("rate", [0, 1, -0.1, 5, float("nan")])
def test_a_rate_is_a_share(rate):
    with pytest.raises(OddwireError, match="between 0 and 1"):
        ranks.rows_needed(rate)


def test_small_classes_share_a_pool_and_borrow_only_what_they_need():
    calibration = [np.zeros(size) for size in (1000, 60, 200, 50)]
    assert [*map(len, classes.pooled(calibration, 0.01))] == [1000, 110, 200, 110]
    assert [*map(len, classes.pooled(calibration[:3], 0.01))] == [1000, 260, 200]


def test_discoveries_equal_scipys():
    random = np.random.default_rng(0)
    p = np.concatenate([random.random(900), random.random(100) / 200])
    found = ranks.discoveries(p, 0.1)
    np.testing.assert_array_equal(found, false_discovery_control(p) <= 0.1)
    assert found[900:].all()
    assert not ranks.discoveries(np.array([0.5, 0.9]), 0.1).any()


def test_duplicates_stay_on_one_side_of_every_split():
    random = np.random.default_rng(0)
    groups = random.integers(400, size=3000)
    y = np.where(random.random(3000) < 0.05, 2, groups % 2)
    aside, fold = set_aside(y, groups, 0.25, 0, 0), folds(y, groups, 5, 0)
    assert not set(groups[aside]) & set(groups[~aside])
    assert len(set(groups[aside])) == pytest.approx(100, abs=2)
    assert len(set(zip(groups, fold, strict=True))) == len(set(groups))
