import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import oddwire
from oddwire.models.files import KINDS
from oddwire.models.recipe import LEARNERS

# Models of made-up rows, as version 1 wrote them, with what they predicted. Never make these anew.
KEPT = Path(__file__).with_name("version_1")
MODELS = sorted(KEPT.glob("*.model"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_files_of_version_1_still_mean_the_same(path):
    rows = pl.read_csv(KEPT / "predictions.csv").filter(model=path.stem)
    judged = oddwire.predict(path, rows)
    assert judged["label"].to_list() == rows["label"].to_list()
    np.testing.assert_allclose(judged["p_normal"], rows["p_normal"])


@pytest.mark.parametrize("kind", ["traces", "traces-svm", "payloads"])
def test_files_of_samples_still_mean_the_same(kind):
    rows = pl.read_csv(KEPT / "samples/predictions.csv").filter(model=kind)
    text = pl.col("content")
    samples = rows.select(text.cast(pl.Binary) if kind == "payloads" else text.str.split(" "))
    judged = oddwire.predict(KEPT / f"samples/{kind}.model", samples, false_alarm_rate=1 / 30)
    assert judged["label"].to_list() == rows["label"].to_list()
    np.testing.assert_allclose(judged["p_normal"], rows["p_normal"])


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_kept_files_hold_every_kind():
    documents = b"".join(members(path)["model.json"] for path in KEPT.rglob("*.model")).decode()
    assert [kind for kind in KINDS if f'"kind": "{kind}"' not in documents] == []
    assert {path.stem for path in MODELS} >= LEARNERS.keys()


def altered(folder, name, change):
    with zipfile.ZipFile(folder / "altered.model", "w") as archive:
        for member, content in members(KEPT / "default.model").items():
            archive.writestr(member, change(content) if member == name else content)
    return folder / "altered.model"


def objects(_):
    np.save(file := io.BytesIO(), np.array([{}], dtype=object))
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.json", lambda text: json.dumps(json.loads(text) | {"version": 2}), "version 2; upgrade"),
        ("model.json", lambda text: text.replace(b'"boosted"', b'"builtins.print"'), "damaged"),
        ("model.json", lambda text: text.replace(b'"turns": 3', b'"turns": 7'), "damaged"),
        ("model.json", lambda text: text.replace(b'"http"', b"7"), "damaged"),
        ("model.json", lambda text: text.replace(b'"http"', b'"dns"'), "damaged"),
        ("model.json", lambda text: text.replace(b'"flood"', b"7"), "damaged"),
        ("model.json", lambda text: text.replace(b'"label"', b"{}"), "damaged"),
        ("model.json", lambda text: text.replace(b'"bytes"', b"null"), "damaged"),
        ("model.json", lambda text: re.sub(rb'(?<="calibration": \[)[^}]*}', b"true", text), "damaged"),
        ("model.json", lambda text: text[:100], "damaged"),
        ("arrays/0.npy", objects, "damaged"),
    ],
)
def test_altered_files_are_refused(tmp_path, name, change, message):
    with pytest.raises(oddwire.OddwireError, match=message):
        oddwire.load_model(altered(tmp_path, name, change))


def test_other_files_are_refused(save, tmp_path):
    with pytest.raises(oddwire.OddwireError, match="not an Oddwire model"):
        oddwire.load_model(save("a,b\n1,2\n"))
    with pytest.raises(oddwire.OddwireError, match="No such file"):
        oddwire.load_model(tmp_path / "absent")
