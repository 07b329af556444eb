"""The figures of docs/samples.md, with the default settings, each beside its baseline.

Usage: python benchmarks/samples.py DATA_FOLDER [adfa | unm | mal-api | csic]...
"""

import shutil
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import oddwire
from oddwire.api.sample_inputs import prepared
from oddwire.conformal.splitting import folds
from oddwire.features.dataset import TableOptions
from oddwire.models.samples.encoding import SampleEncoding
from oddwire.similarity.metrics import metric_named
from oddwire.similarity.profiles import profiles
from oddwire.similarity.search import nearest


def report(name: str, result: oddwire.Evaluation) -> None:
    rates = f"{result.observed_false_alarm_rate:.2%} false alarms ({result.nominal_false_alarm_rate:.2%} nominal)"
    on_curve = result.curves.filter(pl.col("false_alarm_rate") <= 0.01)["recall"].max() or 0
    print(f"{name}: AUC {result.roc_auc:.3f}, recall {result.recall:.1%} at {rates}, {on_curve:.1%} at an observed 1%")


def adfa(data: Path, scratch: Path) -> None:
    shutil.unpack_archive(data / "adfa-ld/ADFA-LD.zip", scratch)
    train, *test = (scratch / f"ADFA-LD/{part}_Data_Master" for part in ("Training", "Validation", "Attack"))
    rows, model, cosine = oddwire.read_samples(test), oddwire.train(train), metric_named("cosine")
    known = cosine.prepare(oddwire.read_samples(train)["content"])
    rows = rows.with_columns(distance=nearest(cosine, known, 1, cosine.prepare(rows["content"]))[1][:, 0])
    development, unseen = adfa_split(rows)
    for name, part in (("development", development), ("test", unseen), ("whole", rows)):
        report(f"ADFA-LD, {name}", oddwire.evaluate(model, part))
        baseline = roc_auc_score(part["label"] != "normal", part["distance"])
        print(f"  nearest neighbour by n-gram cosine: AUC {baseline:.3f}")
    rates = (oddwire.evaluate(oddwire.train(train, seed=n), development).observed_false_alarm_rate for n in range(6))
    print("  false alarms on the development set, by seed:", *(f"{rate:.1%}" for rate in rates))
    model = oddwire.calibrate(model, development)
    report("ADFA-LD, test, calibrated on the normal development traces", oddwire.evaluate(model, unseen))


def adfa_split(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Methods are compared on runs 1 to 3 of each attack and 30% of the normal traces. The rest is the test set."""
    normal, attacks = rows.filter(label="normal").sort("sample"), rows.filter(pl.col("label") != "normal")
    drawn = pl.Series(np.random.default_rng(0).permutation(len(normal)) < 0.3 * len(normal))
    early = attacks["sample"].str.contains(r"Attack_Data_Master.[^/\\]+_[123][/\\]")
    return normal.filter(drawn).vstack(attacks.filter(early)), normal.filter(~drawn).vstack(attacks.filter(~early))


def unm(data: Path, scratch: Path) -> None:
    shutil.unpack_archive(next(data.glob("unm/*.tar.gz")), scratch, filter="data")
    for folder in sorted((scratch / "syscalls").iterdir()):
        report(f"UNM {folder.name}", oddwire.evaluate(oddwire.train(folder.glob("*.train")), folder))


def mal_api(data: Path, _: Path) -> None:
    rows = oddwire.read_samples(data / "mal-api-2019")
    print(f"Mal-API-2019: macro F1 {oddwire.compare(rows, ['default'])['macro_f1'][0]:.3f}")
    distinct = prepared(rows, SampleEncoding(kind="traces"), TableOptions(), False)[0]
    counts, same_folds = profiles(distinct.features["content"], (1, 2, 3)), folds(distinct.y, distinct.groups, 5, 0)
    machine = make_pipeline(TfidfTransformer(sublinear_tf=True), LinearSVC())
    scores = cross_val_score(
        machine, counts[:, np.unique(counts.indices)], distinct.y, scoring="f1_macro", cv=PredefinedSplit(same_folds)
    )
    print(f"  TF-IDF with a linear SVM, on the same folds: {scores.mean():.3f} ± {scores.std():.3f}")


def csic(data: Path, _: Path) -> None:
    """Half the normal requests train. The session cookie and the constant headers are left out."""
    rows = pl.read_csv(data / "web/csic2010_database.csv.gz", infer_schema=False)
    rows = rows.select("Method", "URL", "content", label=pl.first()).sample(fraction=1, shuffle=True, seed=0)
    normal, attacks = rows.filter(label="Normal"), rows.filter(pl.col("label") != "Normal")
    train, test = normal[: len(normal) // 2], normal[len(normal) // 2 :]
    model = oddwire.train(train, text=(columns := ["Method", "URL", "content"]))
    report("CSIC 2010", oddwire.evaluate(model, test.vstack(attacks)))
    new = test.join(train, columns, how="anti", nulls_equal=True).unique(columns, maintain_order=True)
    report("  on normal requests that training lacks", oddwire.evaluate(model, new.vstack(attacks)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", oddwire.OddwireWarning)
    benchmarks = {"adfa": adfa, "unm": unm, "mal-api": mal_api, "csic": csic}
    for name in sys.argv[2:] or benchmarks:
        with TemporaryDirectory() as folder:
            start = time.process_time()
            benchmarks[name](Path(sys.argv[1], "labelled"), Path(folder))
            print(f"  {time.process_time() - start:.0f} CPU seconds", flush=True)
