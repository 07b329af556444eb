"""The minimum quartet tree (Cilibrasi and Vitányi, 2011).

A tree parts every four leaves into two pairs, at the cost of the two distances within them. The sum over all
quartets can be had at each inner node from the sizes of its three branches and the distances across them, which
prices every place for a subtree at once. From the UPGMA tree, subtrees move to their best place until none gains.
"""

from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from oddwire.errors import OddwireError
from oddwire.similarity.space import Grouping, Method, Space
from oddwire.similarity.trees import Linkage, cut

MOST_LEAVES, MOST_SWEEPS = 300, 20
Clades: TypeAlias = NDArray[np.bool_]  # the leaves under each node, leaves first and the root last
Numbers: TypeAlias = NDArray[Any]
Branch: TypeAlias = tuple[Numbers, Numbers]  # its leaves, and the sum of their distances to all others


def _node_cost(*branches: Branch) -> Numbers:
    half = sum(across for _, across in branches) / 2
    return np.asarray(sum(size * (size - 1) / 2 * (half - across) for size, across in branches))


def _across(clades: Clades, distances: Numbers) -> Numbers:
    across: Numbers = (clades @ distances * ~clades).sum(axis=1)
    return across


class _Tree:
    def __init__(self, clades: Clades, distances: Numbers) -> None:
        sizes = clades.sum(axis=1)
        self.clades = clades[np.lexsort((clades.argmax(axis=1), sizes))]
        self.distances, self.sizes = distances, self.clades.sum(axis=1)
        self.to_leaves = self.clades @ distances
        self.is_under = self.clades @ self.clades.T.astype(np.float32) == self.sizes[:, None]
        self.parents = (self.is_under & ~np.eye(len(clades), dtype=bool)).argmax(axis=1)[:-1]
        self.children = np.argsort(self.parents, kind="stable").reshape(-1, 2)

    def cost(self) -> float:
        leaves, across = len(self.distances), _across(self.clades, self.distances)
        below = ((self.sizes[child], across[child]) for child in self.children.T)
        return float(_node_cost(*below, (leaves - self.sizes[leaves:], across[leaves:])).sum())

    def with_best_place_for(self, node: int) -> "_Tree":
        moved, count, parent = self.clades[node], self.sizes[node], self.parents[node]
        sibling = self.children[parent - len(moved)].sum() - node
        rest = self.clades & ~moved
        sizes, to_moved = rest.sum(axis=1), rest @ self.to_leaves[node]
        to_leaves = self.to_leaves - self.is_under[node][:, None] * self.to_leaves[node]
        across = (to_leaves * (~rest & ~moved)).sum(axis=1)
        # The two sides of the edge above each node, with the subtree on the other side or on their own.
        down, up = (sizes, across + to_moved), (sizes[-1] - sizes, across + to_moved[-1] - to_moved)
        down_with, up_with = (sizes + count, up[1]), (up[0] + count, down[1])

        def at(branch: Branch, nodes: Numbers) -> Branch:
            return branch[0][nodes], branch[1][nodes]

        # What an inner node's cost gains when the subtree sinks past it, towards one child or the other.
        sinking, inner = np.zeros(len(sizes)), np.arange(len(moved), len(sizes))
        for child, other in (self.children.T, self.children.T[::-1]):
            before = _node_cost(at(down, child), at(down, other), at(up_with, inner))
            sinking[child] = _node_cost(at(down_with, child), at(down, other), at(up, inner)) - before
        sinking[sibling] = 0  # its parent leaves with the subtree
        joint = _node_cost(down, up, (np.full(len(sizes), count), np.full(len(sizes), to_moved[-1])))
        costs = self.is_under @ sinking + joint
        costs[self.is_under[:, node]] = costs[parent] = np.inf
        if costs[place := costs.argmin()] > costs[sibling] - 1e-9 * sizes[-1] ** 3:
            return self
        clades = rest | (self.is_under[place] | self.is_under[:, node])[:, None] & moved
        clades[self.is_under[:, node]] = self.clades[self.is_under[:, node]]
        clades[place], clades[parent] = rest[place], rest[place] | moved
        return _Tree(clades, self.distances)

    def rooted_at_widest_edge(self) -> "_Tree":
        pairs = (self.sizes * (len(self.distances) - self.sizes))[:-1]
        node = int((_across(self.clades, self.distances)[:-1] / pairs).argmax())
        turned = self.clades ^ self.is_under[node][:, None]  # the edges above it now point the other way
        clades = np.vstack([turned[:-1], self.clades[[node, -1]]])
        return _Tree(clades[np.sort(np.unique(clades, axis=0, return_index=True)[1])], self.distances)

    def linkage(self) -> Linkage:
        """A node's height is the mean distance between its branches, or a branch's height if that is more."""
        heights = np.zeros(len(self.clades))
        for node, (one, other) in enumerate(self.children, len(self.distances)):
            mean = self.to_leaves[one, self.clades[other]].mean() / self.sizes[one]
            heights[node] = max(mean, heights[one], heights[other])
        return np.column_stack([self.children, heights[len(self.distances) :], self.sizes[len(self.distances) :]])


def benefit(cost: float, distances: Numbers) -> float:
    """1 if every quartet has its cheapest pairing, 0 if its dearest."""
    least = most = 0.0
    for second in range(1, len(distances) - 2):
        third, fourth = np.array([*combinations(range(second + 1, len(distances)), 2)]).T
        first, own = distances[:second], distances[second]
        pairings = [first[:, [second]] + distances[third, fourth], first[:, third] + own[fourth]]
        pairings.append(first[:, fourth] + own[third])
        least, most = least + np.minimum.reduce(pairings).sum(), most + np.maximum.reduce(pairings).sum()
    return float((most - cost) / (most - least)) if most - least > 1e-9 * most else 1.0


def _group(space: Space, threshold: float) -> Grouping:
    if len(space) > MOST_LEAVES:
        raise OddwireError(f"a quartet tree takes {MOST_LEAVES} distinct samples, not {len(space):,}; use upgma")
    distances, clades = space.matrix.astype(np.float64), [*np.eye(len(space), dtype=bool)]
    for one, other in space.tree[:, :2].astype(int):
        clades.append(clades[one] | clades[other])
    tree = _Tree(np.array(clades), distances)
    for _ in range(MOST_SWEEPS):
        before = tree
        for node in range(len(clades) - 1):
            tree = tree.with_best_place_for(node)
        if tree is before:
            break
    linkage = tree.rooted_at_widest_edge().linkage()
    return Grouping(cut(linkage, threshold), linkage, benefit(tree.cost(), distances))


QUARTET = Method(_group, is_slow=True)
