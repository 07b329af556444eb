import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from oddwire.conformal.martingales import ON_A_FEW, ON_ALL, OnlineRanks, RestartedMixture, likeliest_step


@given(st.lists(st.integers(0, 4), max_size=30), st.integers(0, 30), st.integers(0, 30))
def test_a_p_value_is_a_rank_in_the_stream_so_far_however_it_is_cut(scores, known, cut):
    scores, coins = np.array(scores, int), np.random.default_rng(0).random(30)
    ranks, rest = OnlineRanks(5, np.random.default_rng(0), scores[:known]), scores[known:]
    streams = [scores[:end] for end in range(known + 1, len(scores) + 1)]
    expected = [
        np.mean(each > each[-1]) + (1 - coin) * np.mean(each == each[-1])
        for each, coin in zip(streams, coins, strict=False)
    ]
    assert [*ranks.p_values(rest[:cut]), *ranks.p_values(rest[cut:])] == pytest.approx(expected)


def test_p_values_are_uniform_and_independent_despite_ties():
    rng = np.random.default_rng(1)
    p = OnlineRanks(3, rng).p_values(rng.choice(3, 20_000, p=[0.9, 0.09, 0.01]))
    assert stats.kstest(p, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(p[1:], p[:-1])[0, 1]) < 0.02


@pytest.mark.parametrize("bet", [*ON_ALL, *ON_A_FEW])
def test_each_bet_is_fair(bet):
    assert integrate.quad(lambda p: np.exp(bet.log_gains(p)), 0, 1)[0] == pytest.approx(1)


def test_false_reports_come_no_sooner_than_promised():
    streams = np.random.default_rng(2).random((100, 1000))
    reached = [RestartedMixture().capital(p, np.arange(1000)) >= 50 for p in streams]
    assert np.mean([row.argmax() if row.any() else 1000 for row in reached]) > 50


@pytest.mark.parametrize("quiet", [100, 100_000])
def test_a_quiet_spell_does_not_dull_it(quiet):
    rng, mixture = np.random.default_rng(3), RestartedMixture()
    mixture.capital(np.append(rng.random(quiet), rng.random(5) / 50), np.arange(quiet + 5))
    capital = mixture.capital(rng.random(15) / 50, np.arange(quiet + 5, quiet + 20))
    assert capital[-1] > 1e9
    assert mixture.began(14) == pytest.approx(quiet, abs=5)


def test_the_likeliest_step():
    assert likeliest_step(np.random.default_rng(4).normal(size=300) + 4 * (np.arange(300) >= 220)) == 220
