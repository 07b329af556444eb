"""A clustering's tree in the Newick format."""

from oddwire.errors import OddwireError, printable
from oddwire.similarity.clustering import Clustering


def _leaf(names: list[str]) -> str:
    """Copies hang together, at no distance."""
    quoted = ["'" + printable(name).replace("'", "''") + "'" for name in names]
    return quoted[0] if len(names) == 1 else f"({':0,'.join(quoted)}:0)"


def newick(result: Clustering) -> str:
    """The quartet tree, or else UPGMA's. A path between two leaves is as long as the distance at which they join."""
    if not len(result.space) or not result.space.is_small:
        raise OddwireError(f"a tree takes 1 to {result.space.most:,} distinct samples, not {len(result.space):,}")
    names = result.samples.drop_nulls("point").group_by("point").agg("sample").sort("point")["sample"]
    nodes = {row: (_leaf(copies), 0.0) for row, copies in enumerate(names.to_list())}
    tree = result.space.tree if result.own_tree is None else result.own_tree
    for node, (one, other, height, _) in enumerate(tree.tolist(), len(names)):
        branches = (f"{text}:{(height - below) / 2:.5f}" for text, below in (nodes.pop(one), nodes.pop(other)))
        nodes[node] = f"({','.join(branches)})", height
    return f"{nodes.popitem()[1][0]};\n"
