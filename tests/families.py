"""Made-up families of samples: a random ancestor each, and its mutants."""

import numpy as np
import polars as pl

WORDS = [f"call{number}" for number in range(64)]


def mutant(content, random, rate):
    changed = np.frombuffer(content, np.uint8).copy()
    hit = random.random(len(changed)) < rate
    changed[hit] = random.integers(32, 127, hit.sum())
    return changed.tobytes()


def families(count, members, *, loners=0, size=300, rate=0.02, header=b"", tokens=False, seed=0):
    """`label` is empty, and `family` has the truth."""
    random, rows = np.random.default_rng(seed), []
    for family in range(count + loners):
        ancestor = random.integers(32, 127, size, np.uint8).tobytes()
        for member in range(members if family < count else 1):
            content = header + mutant(ancestor, random, rate)
            rows.append((f"{family}-{member}", family, [WORDS[byte % 64] for byte in content] if tokens else content))
    return pl.DataFrame(rows, ["sample", "family", "content"], orient="row").with_columns(label=pl.lit(None, pl.String))


def parts(groups):
    """A grouping, whatever its groups are called. A null is a group of one."""
    found = {}
    for row, group in enumerate(groups):
        found.setdefault(("alone", row) if group is None else group, []).append(row)
    return sorted(found.values())
