import io
import json
import subprocess
import sys

import polars as pl
import pytest
from labelled_rows import table

import oddwire
from oddwire.cli.model_options import MODELS
from oddwire.models.model import PREDICTIONS
from oddwire.models.recipe import LEARNERS


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    rows = table(normal=800, flood=400, rare=20).with_columns(pl.col("label").replace("flood", "=SYN flood\x1b[2J"))
    rows.with_row_index("id").write_csv(folder / "train.csv")
    table(1, normal=300).write_parquet(folder / "new.parquet")
    oddwire.train(folder / "train.csv", folder / "model")
    return folder


def test_train_says_what_it_dropped_and_pooled(cli, folder):
    result = cli(
        "train", "train.csv", "-o", "tree", "--model", "c45", "--drop", "NOISE", "--set", "prune=false", cwd=folder
    )
    assert result.returncode == 0
    for part in ("id: an id", "noise: as asked", "rare: too small for 1%", "prune=False", "At most 1% false alarms"):
        assert part in result.stdout
    rules = cli("describe", "tree", "--rules", cwd=folder).stdout
    assert rules.startswith("if ")
    assert "\x1b" not in result.stdout + rules


def test_predict_from_a_pipe_keeps_text_as_text(cli, folder):
    result = cli("predict", "model", "-", "--explain", stdin=(folder / "train.csv").read_bytes(), cwd=folder)
    rows = pl.read_csv(io.StringIO(result.stdout))
    assert rows.columns == [*PREDICTIONS, "reasons"]
    assert rows["alarm"].equals(oddwire.predict(folder / "model", folder / "train.csv")["alarm"])
    assert not rows["label"].str.starts_with("=").any()
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(("suffix", "read"), [("parquet", pl.read_parquet), ("jsonl", pl.read_ndjson)])
def test_prediction_files(folder, suffix, read):
    counts = oddwire.write_predictions(folder / "model", folder / "new.parquet", folder / f"out.{suffix}")
    assert counts["rows"] == 300
    assert read(folder / f"out.{suffix}").rows() == oddwire.predict(folder / "model", folder / "new.parquet").rows()


def test_calibrate_evaluate_and_compare(cli, folder):
    assert "300 normal calibration rows" in cli("calibrate", "model", "new.parquet", "-o", "new", cwd=folder).stdout
    result = json.loads(cli("evaluate", "new", "train.csv", "--format", "json", cwd=folder).stdout)
    assert (result["rows"], result["nominal_false_alarm_rate"], result["recall"]) == (1220, 0.01, 1)
    assert "1.0% nominal" in cli("evaluate", "new", "train.csv", cwd=folder).stdout
    ranking = cli("compare", "train.csv", "--model", "c45,knn", "--model", "naive-bayes", "--folds", 2, cwd=folder)
    assert {line.split()[0] for line in ranking.stdout.splitlines()} == {"Model", "c45", "knn", "naive-bayes"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train train.csv -o train.csv", "also an input"),
        ("predict model train.csv -o train.csv", "also an input"),
        ("calibrate model new.parquet -o model", "also an input"),
        ("evaluate model train.csv --report model", "also an input"),
        ("predict model train.csv -o x.csv --false-alarm-rate 0.0001", "takes 9,999"),
        ("predict train.csv model -o x.csv", "train.csv is not an Oddwire model"),
    ],
)
def test_a_refusal_is_one_line_and_changes_no_file(cli, folder, command, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = cli(*command.split(), cwd=folder)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_judging_rows_loads_no_fitting_library(folder):
    script = (
        "import sys, oddwire, oddwire.cli, oddwire.features.kdd, oddwire.api.model_scan;"
        "oddwire.evaluate('model', 'train.csv');"
        "print({'sklearn', 'scipy', 'lightgbm', 'matplotlib'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True).strip() == "set()"


def test_the_help_names_every_model():
    assert [word.strip(",;") for word in MODELS.split() if word.strip(",;") in LEARNERS] == [*LEARNERS]
