import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from oddwire.api.model_inputs import Tables
from oddwire.features.dataset import TableOptions, prepare
from oddwire.features.encoding import Encoding
from oddwire.models.c45 import tree
from oddwire.models.contract import Examples
from oddwire.outputs.tables import write_arff

WEKA = Path("/usr/share/java/weka.jar")
# Quinlan's example: whether to play golf.
WEATHER = pl.DataFrame(
    {
        "outlook": [{"s": "sunny", "o": "overcast", "r": "rainy"}[each] for each in "ssorrrossrsoor"],
        "temperature": [85, 80, 83, 70, 68, 65, 64, 72, 69, 75, 75, 72, 81, 71],
        "humidity": [85, 90, 86, 96, 80, 70, 65, 95, 70, 80, 70, 90, 75, 91],
        "windy": [*"nynnnyynnnyyny"],
        "label": [{"y": "yes", "n": "no"}[each] for each in "nnyyynynyyyyyn"],
    }
)


def grown(rows, normal=None, **settings):
    data, _ = prepare(rows, TableOptions(normal=normal))
    encoding = Encoding.learn(data.features, data.y == 0)
    examples = Examples(encoding.encode(data.features), data.y, data.counts.astype(float), 0)
    return tree.fit(examples, **settings), encoding, data.classes


def noisy(seed, size):
    random = np.random.default_rng(seed)
    a, b, kind = random.normal(size=size).round(2), random.integers(50, size=size), random.choice([*"pqrs"], size)
    label = np.where((a > 0.3) ^ (kind == "p"), "normal", np.where(b > 30, "big", "small"))
    label = np.where(random.random(size) < 0.15, random.permutation(label), label)
    rows = pl.DataFrame({"a": a, "b": b, "kind": kind}).cast({"kind": pl.Enum([*"pqrs"])})
    rows = rows.select(pl.when(pl.Series(random.random(size) > 0.1)).then(name) for name in rows.columns)
    return rows.with_columns(label=pl.Series(label, dtype=pl.Enum(["normal", "big", "small"])))


def test_the_textbook_tree_reads_as_rules():
    fitted, encoding, classes = grown(WEATHER, "yes")
    assert set(fitted.rules(encoding, classes)) == {
        "if outlook = overcast then yes (4 rows, 0 wrong)",
        "if outlook = sunny and humidity <= 75 then yes (2 rows, 0 wrong)",
        "if outlook = sunny and humidity > 75 then no (3 rows, 0 wrong)",
        "if outlook = rainy and windy = n then yes (3 rows, 0 wrong)",
        "if outlook = rainy and windy = y then no (2 rows, 0 wrong)",
    }


@pytest.mark.parametrize("outlook", [None, "foggy"])
def test_a_missing_or_unseen_value_takes_every_branch(outlook):
    fitted, encoding, _ = grown(WEATHER, "yes")
    row = WEATHER[0].with_columns(outlook=pl.lit(outlook, pl.String))
    np.testing.assert_allclose(fitted.score(encoding.encode(row)).preference, [[9 / 14, 5 / 14]])


def test_pruning_removes_what_noise_grew():
    rows = noisy(0, 1000).with_columns(other=np.random.default_rng(1).choice([*"uvwxyz"], 1000))
    pruned, whole = (grown(rows, prune=prune)[0] for prune in (True, False))
    assert 3 not in pruned.feature
    assert 3 in whole.feature


@pytest.mark.skipif(not (WEKA.exists() and shutil.which("java")), reason="needs WEKA")
def test_it_agrees_with_j48_on_noisy_rows_with_gaps(tmp_path):
    for name, rows in (("train", noisy(0, 1500)), ("test", noisy(1, 1000))):
        with (tmp_path / f"{name}.arff").open("wb") as file:
            write_arff([rows], rows.schema, file)
    command = ["java", "-cp", WEKA, "weka.classifiers.trees.J48", "-t", "train.arff", "-T", "test.arff", "-p", "0"]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.splitlines()
    theirs = [line.split()[2].partition(":")[2] for line in lines if line.count(":") == 2]
    fitted, encoding, classes = grown(Tables(tmp_path / "train.arff").whole())
    ours = np.array(classes)[fitted.score(encoding.encode(noisy(1, 1000))).preference.argmax(axis=1)]
    assert (ours == theirs).mean() > 0.99
