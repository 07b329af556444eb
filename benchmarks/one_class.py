"""The one-class models side by side on NSL-KDD, and the choice of negative selection's settings.

Usage: python benchmarks/one_class.py DATA_FOLDER settings|results
"""

import sys
import warnings
from itertools import product
from pathlib import Path

import polars as pl

import oddwire
from oddwire.api.model_inputs import Tables
from oddwire.models.recipe import LEARNERS

TRAIN, TEST = "KDDTrain+_20Percent.txt.gz", "KDDTest+.txt.gz"
MODELS = [name for name, learner in LEARNERS.items() if learner.one_class]


def settings(folder):
    """The normal rows of the training file are learnt, and its attacks are judged. No test row is read."""
    rows = Tables(folder / TRAIN).whole()
    attacks = rows.filter(pl.col("label") != "normal").filter(pl.int_range(pl.len()).over("label") < 200)
    attacks = attacks.filter(pl.len().over("label") >= 10)
    for mutation, growth in product((0.5, 1, 2), (3, 6, 9)):
        chosen = {"mutation": mutation, "growth": growth}
        model = oddwire.train(rows.filter(label="normal"), model="negative-selection", settings=chosen)
        recall = model.predict(attacks).group_by(attacks["label"]).agg(pl.mean("alarm"))["alarm"].mean()
        print(f"{chosen}: mean recall of an attack type {recall:.1%}", flush=True)


def results(folder):
    with pl.Config(tbl_cols=-1, tbl_width_chars=200):
        print(oddwire.compare(folder / TRAIN, MODELS))
    for name in MODELS:
        found = oddwire.evaluate(oddwire.train(folder / TRAIN, model=name), folder / TEST)
        print(f"{name}: recall {found.recall:.1%}, false alarms {found.observed_false_alarm_rate:.1%}", end=", ")
        print(f"ROC area {found.roc_auc:.3f}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", oddwire.OddwireWarning)
    {"settings": settings, "results": results}[sys.argv[2]](Path(sys.argv[1], "labelled/nsl-kdd"))
