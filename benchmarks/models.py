"""The figures of docs/models-results.md, each beside its baseline.

Usage: python benchmarks/models.py DATA_FOLDER [validity | nsl-kdd | kdd99 | cic | c45 | speed | memory]...
"""

import re
import subprocess
import sys
import time
import warnings
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy import stats
from sklearn.ensemble import RandomForestClassifier

import oddwire
from oddwire.api.model_inputs import Tables
from oddwire.evaluation.costs import KDD_COSTS, total_cost
from oddwire.features.dataset import TableOptions, prepare
from oddwire.features.encoding import Encoding
from oddwire.features.labels import attack_types
from oddwire.models.c45 import tree
from oddwire.models.contract import Examples

SEEDS, RUNS = range(5), 3
ODDWIRE = [sys.executable, "-m", "oddwire"]
WEKA = "/usr/share/java/weka.jar"
KDD_TRAIN, KDD_TEST = "kdd99/kddcup.data_10_percent.gz", "kdd99/corrected.gz"
PANDAS_FOREST = """
import sys, pandas as pd
from sklearn.ensemble import RandomForestClassifier
train, test = (pd.read_csv(path, header=None) for path in sys.argv[1:3])
families = pd.read_csv(sys.argv[3], sep="\\t", index_col=0)["family"]
y = train.pop(41).str.rstrip(".").map(families)
test.pop(41)
for column in (1, 2, 3):
    seen = train[column].unique()
    train[column], test[column] = (pd.Categorical(rows[column], seen).codes for rows in (train, test))
forest = RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(train, y)
pd.DataFrame({"label": forest.predict(test)}).to_csv(sys.argv[4], index=False)
"""


def read(path):
    return Tables(path).whole()


def examples_of(rows):
    data, _ = prepare(rows, TableOptions())
    encoding = Encoding.learn(data.features, data.y == 0)
    return Examples(encoding.encode(data.features), data.y, data.counts.astype(float), 0), np.array(data.classes)


def forest_labels(train, test):
    """scikit-learn's random forest as it comes, on the same features."""
    examples, classes = examples_of(train)
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0)
    forest.fit(examples.rows.filled, examples.y, examples.weights)
    return pl.Series(classes[forest.predict(examples.rows.encoding.encode(test).filled)])


def spread(values, form=".2%"):
    return f"{values[0]:{form}} (seeds: mean {np.mean(values):{form}}, {min(values):{form}} to {max(values):{form}})"


def validity(folder, splits=200, rate=0.01):
    """Each split is fitted and calibrated anew. A count's place in its law is uniform if the law holds."""
    rows, random, results = read(folder / "nsl-kdd/KDDTrain+_20Percent.txt.gz"), np.random.default_rng(0), []
    data, _ = prepare(rows, TableOptions())
    rows = data.features.with_columns(label=pl.Series(data.classes).gather(data.y))
    for seed in range(splits):
        rows = rows[random.permutation(len(rows))]
        model, test = oddwire.train(rows[:4000], seed=seed, settings={"rounds": 10}), rows[4000:8000]
        judged = model.predict(test).with_columns(truth=test["label"])
        judged = judged.with_columns(missed=~pl.col("prediction_set").list.contains(pl.col("truth")))
        for name, scores in zip(model.classes, model.calibration, strict=True):
            if name in ("normal", "dos", "probe"):
                missed, rank = judged.filter(truth=name)["missed"], int(rate * (len(scores) + 1))
                law, count = stats.betabinom(len(missed), rank, len(scores) + 1 - rank), missed.sum()
                place = law.cdf(count) - random.random() * law.pmf(count)
                results.append({"class": name, "seen": missed.mean(), "law": law.mean() / len(missed), "place": place})
        results.append({"class": "all", "seen": judged["missed"].mean()})
    for (name,), found in pl.DataFrame(results).group_by("class", maintain_order=True):
        fit = (
            ""
            if name == "all"
            else f", law {found['law'].mean():.3%}, KS p {stats.kstest(found['place'], 'uniform')[1]:.2f}"
        )
        print(f"{'false alarms' if name == 'normal' else f'miscoverage, {name}'}: {found['seen'].mean():.3%}{fit}")


def nsl_kdd(folder):
    train, test = read(folder / "nsl-kdd/KDDTrain+.txt.gz"), read(folder / "nsl-kdd/KDDTest+.txt.gz")
    models = [oddwire.train(train, seed=seed) for seed in SEEDS]
    results = [oddwire.evaluate(model, test) for model in models]
    for name in ("accuracy", "observed_false_alarm_rate", "unseen_recall", "unseen_called_novel", "known_called_novel"):
        print(f"{name}: {spread([getattr(result, name) for result in results])}")
    print(f"roc_auc: {spread([result.roc_auc for result in results], '.3f')}")
    normal, rates = test.filter(label="normal"), []
    for seed in range(50):
        shuffled = normal[np.random.default_rng(seed).permutation(len(normal))]
        rates.append(oddwire.calibrate(models[0], shuffled[:1000]).predict(shuffled[1000:])["alarm"].mean())
    print(f"false alarms after calibrate on 1,000 rows: {np.mean(rates):.2%} ± {stats.sem(rates):.2%} over 50 draws")
    alarm, attack = forest_labels(train, test) != "normal", test["label"] != "normal"
    unseen = ~test["label"].is_in(train["label"].implode())
    print(
        f"random forest: accuracy {(alarm == attack).mean():.2%}, false alarms {alarm.filter(~attack).mean():.2%}, "
        f"unseen {alarm.filter(unseen).mean():.2%}"
    )


def kdd99(folder):
    train, test = read(folder / KDD_TRAIN), read(folder / KDD_TEST)
    costs = [oddwire.evaluate(model := oddwire.train(train, seed=seed), test).average_cost for seed in SEEDS]
    print(f"average cost: {spread(costs, '.4f')}")
    pairs = pl.DataFrame([model.labelling.classes(attack_types(test, "label")), forest_labels(train, test)])
    print(f"random forest: {total_cost(pairs.group_by(pl.all()).len().rows(), KDD_COSTS) / len(test):.4f}")


def cic(folder):
    """Three tenths of the benign rows are kept back to count false alarms."""
    rows = read(folder / "cic-ids2017/improved")
    kept_back = (rows["Label"] == "BENIGN") & pl.Series(np.random.default_rng(0).random(len(rows)) < 0.3)
    results = []
    for name in (
        rows["Label"].value_counts().filter(pl.col("count") >= 700, pl.col("Label") != "BENIGN")["Label"].sort()
    ):
        tested = kept_back | (rows["Label"] == name)
        train, test = rows.filter(~tested), rows.filter(tested)
        result = oddwire.evaluate(oddwire.train(train), test)
        forest = (forest_labels(train, test.filter(Label=name)) != "BENIGN").mean()
        results.append((result.recall, result.observed_false_alarm_rate, forest))
        print("{}: recall {:.1%}, false alarms {:.2%}, random forest {:.1%}".format(name, *results[-1]), flush=True)
    print("mean: recall {:.1%}, false alarms {:.2%}, random forest {:.1%}".format(*np.mean(results, axis=0)))


def c45(folder):
    """Both build on all rows, and neither time includes reading the file."""
    paths = [folder / f"nsl-kdd/{name}.arff.gz" for name in ("KDDTrain+_20Percent", "KDDTest+")]
    (examples, classes), test, seconds = examples_of(read(paths[0])), read(paths[1]), []
    for _ in range(RUNS):
        start, fitted = time.perf_counter(), tree.fit(examples)
        seconds.append(time.perf_counter() - start)
    named = classes[fitted.score(examples.rows.encoding.encode(test)).preference.argmax(axis=1)]
    accuracy = (named == test["class"].cast(pl.String).to_numpy()).mean()
    print(f"C4.5: {accuracy:.2%}, {len(fitted.branches)} nodes, built in {median(seconds):.2f} s")
    calibrated = oddwire.evaluate(oddwire.train(paths[0], model="c45"), test)
    print(f"train --model c45: {calibrated.accuracy:.2%} at {calibrated.observed_false_alarm_rate:.2%} false alarms")
    if not Path(WEKA).exists():
        return print("J48: needs WEKA")
    command = ["java", "-cp", WEKA, "weka.classifiers.trees.J48", "-t", paths[0], "-T", paths[1]]
    reports = [subprocess.check_output(command, text=True) for _ in range(RUNS)]
    built = median(float(re.search(r"build model: (\S+)", report)[1]) for report in reports)
    nodes, accuracy = re.search(
        r"Size of the tree :\s+(\d+).*test data.*?Correctly\D+\d+\s+(\S+)", reports[0], re.DOTALL
    ).groups()
    return print(f"J48: {float(accuracy):.2f}%, {nodes} nodes, built in {built:.2f} s")


def seconds_for(command):
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - start


def speed(folder):
    train, test = folder / KDD_TRAIN, folder / KDD_TEST
    with TemporaryDirectory() as scratch:
        model, output = f"{scratch}/model", f"{scratch}/out.csv"
        commands = (
            [*ODDWIRE, "train", train, "-o", model],
            [*ODDWIRE, "predict", model, test, "-o", output],
            [sys.executable, "-c", PANDAS_FOREST, train, test, folder / "kdd99/families.tsv", output],
        )
        times = [[seconds_for(command) for command in commands] for _ in range(RUNS)]
    training, predicting, forest = np.median(times, axis=0)
    print(f"train {training:.2f} s + predict {predicting:.2f} s; pandas and random forest {forest:.2f} s")
    print(f"ratio {(training + predicting) / forest:.2f}")


def memory(folder):
    """GNU time measures, since a child's peak would count the memory of this process."""
    with TemporaryDirectory() as scratch:
        oddwire.train(folder / KDD_TRAIN, model := f"{scratch}/model")
        for copies in (1, 4, 16):
            (table := Path(scratch, "table.gz")).write_bytes((folder / KDD_TEST).read_bytes() * copies)
            command = ["time", "-f", "%M", *ODDWIRE, "predict", model, table, "-o", f"{scratch}/out.parquet"]
            peak = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()[-1]
            print(f"predict on {311_029 * copies:,} rows: {int(peak) / 1024:.0f} MB")


PARTS = {
    "validity": validity,
    "nsl-kdd": nsl_kdd,
    "kdd99": kdd99,
    "cic": cic,
    "c45": c45,
    "speed": speed,
    "memory": memory,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", oddwire.OddwireWarning)
    for part in sys.argv[2:] or PARTS:
        print(f"\n{part}")
        PARTS[part](Path(sys.argv[1], "labelled"))
