import numpy as np

from oddwire.conformal.budgets import outliers


def test_outliers_are_told_from_a_heavy_tail():
    tails = np.sort(np.random.default_rng(0).pareto(3, (300, 500)) + 1)
    assert np.mean([outliers(tail, 7) for tail in tails]) < 0.3
    planted = np.hstack([tails, tails[:, -1:] * [5, 5.1, 6]])
    assert np.mean([outliers(tail, 7) >= 3 for tail in planted]) > 0.8
    assert not any(outliers(tail, 2) for tail in planted)
