"""Picks the rows of a table that a model would learn most from."""

import numpy as np
import polars as pl

from oddwire.conformal.choosing import choose, gaps
from oddwire.models.model import Model, fingerprints, scored

AT_RANDOM = "random"


def proposed(model: Model, rows: pl.DataFrame, count: int, seed: int | None) -> pl.DataFrame:
    """Return each one's `position`, and why it was `chosen`. Copies count once, and what was taught not at all."""
    inputs = model.encoding.encode(rows)
    prints, first = np.unique(fingerprints(inputs), return_index=True)
    positions = np.sort(first[~np.isin(prints, model.taught)])
    if not len(inputs := inputs[positions]):
        return pl.DataFrame(schema={"position": pl.Int64, "chosen": pl.String})
    p = model.p_values(scored(model.scorer, inputs), rate := model.rate())
    # Earlier rounds' lots must not decide this one's, even with the same seed.
    lots = np.random.default_rng(None if seed is None else [seed, len(model.taught)]).random(len(inputs))
    choice = choose(gaps(p, rate), lambda candidates: inputs[candidates].dense, lots, count)
    reasons = [
        f"p_normal is {normal:.2g}" + (f", and the best attack's p {max(attacks):.2g}" if attacks else "")
        for normal, *attacks in p[choice.doubtful]
    ]
    picked = positions[np.concatenate([choice.doubtful, choice.random])]
    return pl.DataFrame({"position": picked, "chosen": [*reasons, *[AT_RANDOM] * len(choice.random)]})
