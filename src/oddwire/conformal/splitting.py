"""Sets rows aside, class by class, without parting a row from its duplicates."""

import numpy as np

from oddwire.conformal.arrays import Flags, Integers


def set_aside(classes: Integers, groups: Integers, share: float, wanted: int, seed: int) -> Flags:
    """Pick this share of each class's groups, or up to half of them if that reaches `wanted`.

    Equal rows share a group. A group with several classes counts for the lowest.
    """
    owners = np.full(groups.max(initial=-1) + 1, unowned := np.iinfo(np.int64).max)
    np.minimum.at(owners, groups, classes)
    random, picked = np.random.default_rng(seed), np.zeros(len(owners), bool)
    for number in np.unique(owners[owners != unowned]):
        members = np.flatnonzero(owners == number)
        size = max(int(share * len(members)), min(wanted, len(members) // 2))
        picked[random.choice(members, size, replace=False)] = True
    return picked[groups]


def folds(classes: Integers, groups: Integers, count: int, seed: int) -> Integers:
    """Deal each class's groups out to `count` folds, and return each row's fold."""
    _, first_rows, numbers = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(first_rows)), classes[first_rows]))
    return np.asarray(np.argsort(order)[numbers] % count)
