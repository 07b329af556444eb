"""Chooses the default model's settings on NSL-KDD's training file alone, by leaving attack types out.

Usage: python benchmarks/models_settings.py DATA_FOLDER
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from oddwire.api.model_inputs import Tables
from oddwire.conformal.classes import by_class
from oddwire.features.dataset import TableOptions, prepare
from oddwire.models.model import scored
from oddwire.models.recipe import Recipe
from oddwire.models.training import calibration_rows, fit_model

FOLDS, FEWEST_ROWS, MOST_ROWS = 5, 10, 1000
PARTS = {"boosting": [0], "+ distance": [0, 1], "+ density": [0, 2], "+ both": [0, 1, 2]}
POWERS = (1.0, 2.0, 4.0, 16.0)


def main(folder: Path) -> None:
    data, _ = prepare(Tables(folder / "labelled/nsl-kdd/KDDTrain+.txt.gz").whole(), TableOptions())
    attacks = data.types.filter(data.y > 0).value_counts().sort("count", "label", descending=True)["label"]
    place_in_type = data.types.to_frame().select(pl.int_range(pl.len()).over("label")).to_series().to_numpy()
    results = []
    for fold in range(FOLDS):
        left_out = data.types.is_in(attacks[fold::FOLDS].to_list()).to_numpy()
        known, test, recipe = data.only(~left_out), data.only(left_out & (place_in_type < MOST_ROWS)), Recipe(seed=fold)
        model, held = fit_model(known, recipe), known.only(calibration_rows(known, recipe) & (known.y == 0))
        rows = model.encoding.encode(held.features)
        for name, parts in PARTS.items():
            for power in POWERS if len(parts) > 1 else POWERS[:1]:
                kept = {
                    field: [getattr(model.scorer, field)[part] for part in parts] for field in ("parts", "yardsticks")
                }
                scorer = replace(model.scorer, power=power, **kept)
                normal = by_class(scored(scorer, rows).strangeness, np.zeros(len(rows)))[0]
                alarms = replace(model, scorer=scorer, calibration=(normal, *model.calibration[1:])).predict(
                    test.features
                )
                results.append(alarms.select("alarm", type=test.types, parts=pl.lit(name), power=power))
    by_type = pl.concat(results).group_by("parts", "power", "type").agg(pl.mean("alarm"), pl.len())
    table = by_type.filter(pl.col("len") >= FEWEST_ROWS).group_by("parts", "power").agg(recall=pl.mean("alarm"))
    print("Mean recall on a type that is left out, at 1% false alarms")
    for parts, power, recall in table.sort("recall", descending=True).rows():
        print(f"{recall:6.1%}  {parts}, power {power:g}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
