"""Picks the rows of a table that a model would learn most from."""

import numpy as np
import polars as pl

from oddwire.conformal.choosing import choose, gaps
from oddwire.models.correcting import Corrected
from oddwire.models.model import Model, new_among, scored

AT_RANDOM = "random"
GAP_OF_ALL_VOTES = 40  # so a tenth of the trees is as wide a gap as p-values of 0.25 and 0.01


def proposed(model: Model, rows: pl.DataFrame, count: int, seed: int | None) -> pl.DataFrame:
    """Return each one's `position`, and why it was `chosen`. Copies count once, and what was taught not at all."""
    inputs = model.encoding.encode(rows)
    positions = np.sort(new_among(inputs, model.taught))
    if not len(inputs := inputs[positions]):
        return pl.DataFrame(schema={"position": pl.Int64, "chosen": pl.String})
    p = model.p_values(scores := scored(model.scorer, inputs), rate := model.rate())
    if isinstance(model.scorer, Corrected):
        # Old rows calibrate, so the p-values make a row that is sure to be a new attack look as doubtful as any.
        threshold = np.quantile(model.calibration[0], 1 - rate)
        gap = GAP_OF_ALL_VOTES * np.abs(scores.strangeness[:, 0] - threshold) / model.scorer.ceiling
    else:
        gap = gaps(p, rate)
    # Earlier rounds' lots must not decide this one's, even with the same seed.
    lots = np.random.default_rng(None if seed is None else [seed, len(model.taught)]).random(len(inputs))
    choice = choose(gap, lambda candidates: inputs[candidates].dense, lots, count)
    reasons = [
        f"p_normal is {normal:.2g}" + (f", and the best attack's p {max(attacks):.2g}" if attacks else "")
        for normal, *attacks in p[choice.doubtful]
    ]
    picked = positions[np.concatenate([choice.doubtful, choice.random])]
    return pl.DataFrame({"position": picked, "chosen": [*reasons, *[AT_RANDOM] * len(choice.random)]})
