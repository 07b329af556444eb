"""Average linkage: groups join while the mean distance between them is within the threshold."""

from oddwire.similarity.space import Grouping, Method, Space
from oddwire.similarity.thinning import thinned
from oddwire.similarity.trees import cut


def _group(space: Space, threshold: float) -> Grouping:
    return Grouping(thinned(space, threshold, lambda few: cut(few.tree, threshold)))


UPGMA = Method(_group)
