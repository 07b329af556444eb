from itertools import combinations

import numpy as np
import pytest
from families import families, parts
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from oddwire.errors import OddwireError
from oddwire.similarity import space as spaces
from oddwire.similarity.clustering import cluster_samples
from oddwire.similarity.contract import Metric
from oddwire.similarity.index import indexed
from oddwire.similarity.methods import METHODS, covering, method_named, quartet
from oddwire.similarity.metrics import metric_named
from oddwire.similarity.search import nearest
from oddwire.similarity.space import Space


def space_of(matrix):
    metric = Metric(None, lambda left, right: matrix[np.ix_(left, right)], unrelated=1)
    return Space(metric, np.arange(len(matrix)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("count", "members", "loners"), [(4, 6, 3), (1, 2, 0), (0, 0, 3), (0, 0, 1), (2, 2, 1)])
def test_every_method_finds_the_families(method, count, members, loners):
    samples = families(count, members, loners=loners)
    assert parts(cluster_samples(samples, method=method).members["cluster"]) == parts(samples["family"])


@pytest.mark.parametrize(
    ("method", "metric"), [*((name, "opening") for name in METHODS if name != "quartet"), ("upgma", "levenshtein")]
)
def test_large_sets_give_the_same_with_no_matrix(method, metric, monkeypatch):
    monkeypatch.setattr(spaces, "MOST_IN_MATRIX", 30)
    monkeypatch.setattr(spaces, "MOST_IN_SLOW_MATRIX", 30)
    monkeypatch.setattr(covering, "BATCH", 25)
    samples = families(5, 20, loners=10, size=100)
    result = cluster_samples(samples, metric, method, 0.6)
    assert parts(result.members["cluster"]) == parts(samples["family"])
    assert "matrix" not in vars(result.space)


def test_the_index_finds_the_exact_neighbours():
    metric = metric_named("opening")
    points = metric.prepare(families(40, 10, size=100)["content"])
    found, exact = indexed(metric, points, 5), nearest(metric, points, 5)
    assert np.isclose(found.distances, exact.distances, atol=1e-5).mean() > 0.95
    assert all(len({row, *rows}) == 6 for row, rows in enumerate(found.rows))


@pytest.mark.parametrize("method", ["tnn", "prototypes"])
def test_each_member_is_within_the_radius_of_its_centre(method, monkeypatch):
    monkeypatch.setattr(covering, "BATCH", 25)
    matrix = squareform(pdist(np.random.default_rng(0).random((90, 2)))) / 2
    centres = method_named(method).group(space_of(matrix), 0.1).groups
    assert matrix[np.arange(90), centres].max() <= 0.1
    assert pdist(np.unique(centres)[:, None], lambda one, other: matrix[int(one[0]), int(other[0])]).min() > 0.1


def benefit_by_definition(tree, matrix):
    steps = hierarchy.to_tree(tree, rd=True)[1]
    under = np.array([np.isin(np.arange(len(matrix)), node.pre_order()) for node in steps])
    edges = (under[:, :, None] != under[:, None, :]).sum(axis=0)
    cost = least = most = 0
    for a, b, c, d in combinations(range(len(matrix)), 4):
        pairings = sorted(
            (edges[w, x] + edges[y, z], matrix[w, x] + matrix[y, z])
            for w, x, y, z in ((a, b, c, d), (a, c, b, d), (a, d, b, c))
        )
        costs = [each for _, each in pairings]
        cost, least, most = cost + costs[0], least + min(costs), most + max(costs)
    return (most - cost) / (most - least)


@pytest.mark.parametrize("seed", range(3))
def test_the_quartet_benefit_is_as_defined_and_beats_upgmas(seed):
    space = space_of(squareform(np.random.default_rng(seed).random(66)))
    _, tree, benefit = quartet.QUARTET.group(space, 0.5)
    assert benefit == pytest.approx(benefit_by_definition(tree, space.matrix), abs=1e-5)
    assert benefit > benefit_by_definition(space.tree, space.matrix)


def test_distances_along_a_tree_give_that_tree_back():
    random = np.random.default_rng(0)
    stalks = random.random(25)  # of unequal length, which misleads UPGMA
    matrix = squareform(hierarchy.cophenet(hierarchy.linkage(random.random((25, 2))))) + stalks + stalks[:, None]
    assert quartet.QUARTET.group(space_of(matrix / 4), 0.5).benefit == pytest.approx(1, abs=1e-4)


def test_too_many_leaves_are_refused():
    with pytest.raises(OddwireError, match="quartet tree takes 300"):
        quartet.QUARTET.group(space_of(np.zeros((301, 301))), 0.5)
