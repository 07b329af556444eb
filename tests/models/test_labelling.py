import warnings

import numpy as np
import polars as pl
import pytest
from labelled_rows import table

import oddwire
from oddwire import OddwireError, OddwireWarning

QUICK = {"settings": {"rounds": 10}}
OLD = table(normal=800, flood=300)
# Today, what looks like theft is a backup, and the attack hides among the normal rows but for one feature.
BACKUPS = table(1, theft=300).with_columns(label=pl.lit("normal"))
HIDDEN = table(2, normal=200).with_columns(noise=pl.col("noise") / 20 + 2.6, service=pl.lit("dns"), label=pl.lit("spy"))
TODAY = pl.concat([table(3, normal=500, flood=200), BACKUPS, HIDDEN])

pytestmark = pytest.mark.filterwarnings("ignore::oddwire.OddwireWarning")


@pytest.fixture(scope="module")
def model():
    with warnings.catch_warnings(action="ignore"):
        return oddwire.train(OLD, **QUICK)


def answered(sheet):
    return sheet.with_columns(label=TODAY["label"].gather(sheet["row"] - 1))


def wrong(model):
    return (model.predict(TODAY)["alarm"] != (TODAY["label"] != "normal")).mean()


def test_rounds_of_answers_mend_a_shift_and_ask_nothing_twice(model, tmp_path):
    sheets, taught = [], model
    for _ in range(3):
        sheets.append(answered(oddwire.propose(taught, TODAY, count=30, seed=1)))
        taught = oddwire.train(OLD, tmp_path / "taught", labels=pl.concat(sheets), **QUICK)
    assert pl.concat(sheets)["row"].n_unique() == 90
    assert wrong(oddwire.load_model(tmp_path / "taught")) == wrong(taught) < 0.1 < 0.3 < wrong(model)


def test_only_normal_rows_drawn_at_random_calibrate(model):
    sheet = answered(oddwire.propose(model, TODAY, count=100, seed=1))
    drawn = len(sheet.filter(chosen="random", label="normal"))
    sizes = [*map(len, oddwire.train(OLD, labels=sheet, **QUICK).calibration)]
    assert (drawn > 0, sizes) == (True, [len(model.calibration[0]) + drawn, len(model.calibration[1]), 0])


def test_doubtful_calibration_rows_that_are_confirmed_keep_their_ranks(model):
    sheet = oddwire.propose(model, OLD, count=100, seed=1).filter(pl.col("chosen") != "random")
    taught = oddwire.train(OLD, labels=sheet.with_columns(label=OLD["label"].gather(sheet["row"] - 1)), **QUICK)
    assert len(taught.calibration[0]) == len(model.calibration[0])


def test_a_later_round_asks_near_the_threshold_and_not_about_the_attack_that_it_learnt():
    taught = oddwire.train(OLD, labels=table(6, theft=40).with_columns(label=pl.lit("Attack")), **QUICK)
    rows = table(7, normal=300, theft=300)
    sheet = oddwire.propose(taught, rows, count=30, seed=1).filter(pl.col("chosen") != "random")
    assert taught.classes == ("normal", "flood", "attack")
    assert (rows["label"].gather(sheet["row"] - 1) == "theft").mean() < 0.3


def test_enough_random_rows_calibrate_alone():
    sheet = BACKUPS[:120].with_columns(chosen=pl.lit("Random"))
    taught = oddwire.train(OLD, labels=sheet, **QUICK)
    assert len(taught.calibration[0]) == 120
    assert taught.predict(BACKUPS[120:])["alarm"].mean() < 0.05


def test_the_latest_answer_overrules_the_table_and_earlier_answers():
    row = OLD.filter(label="normal")[:1]
    sheet = pl.concat([row, row.with_columns(label=pl.lit("FLOOD"))])
    taught = oddwire.train(OLD, labels=sheet, **QUICK)
    assert (taught.classes, taught.predict(row)["alarm"][0]) == (("normal", "flood"), True)


def test_a_model_of_normal_rows_alone_learns_from_attack_answers():
    sheet = answered(oddwire.propose(plain := oddwire.train(OLD, model="strangeness"), TODAY, count=60, seed=1))
    assert wrong(oddwire.train(OLD, model="strangeness", labels=sheet)) < wrong(plain) / 2


def test_answers_alarm_even_if_they_confuse_a_simple_model():
    sheet = table(5, normal=20, theft=3).with_columns(label=pl.lit("attack"))
    assert oddwire.train(OLD, model="logistic", labels=sheet).predict(sheet)["alarm"].all()


def test_no_one_can_foresee_the_random_share_without_a_seed(model):
    one, other = (oddwire.propose(model, TODAY).filter(chosen="random")["row"].to_list() for _ in range(2))
    assert (len(one), one != other) == (5, True)


def test_a_sheet_survives_a_spreadsheet_and_is_never_overwritten(model, tmp_path):
    rows, path = TODAY[:5].with_columns(service=pl.lit("=cmd()"), noise=pl.lit("-1.5")), tmp_path / "sheet.csv"
    oddwire.propose(model, rows, path)
    sheet = pl.read_csv(path)
    assert (sheet["service"][0], sheet["noise"][0], sheet["label"].count()) == ("'=cmd()", -1.5, 0)
    with pytest.raises(OddwireError, match="found no labels"):
        oddwire.train(OLD, labels=path)
    text = sheet.reverse().with_columns(label=pl.lit(" Benign")).write_csv(separator=";", decimal_comma=True)
    path.write_text(text, "utf-8-sig", newline="\r\n")
    with pytest.raises(OddwireError, match="may hold your labels"):
        oddwire.propose(model, rows, path)
    with pytest.raises(OddwireError, match="already given a label for each"):
        oddwire.propose(oddwire.train(OLD, labels=path, **QUICK), rows)


@pytest.mark.parametrize("slip", ["nromal", "begnin", "ok", "0", "False", "Benign (backup)", "not an attack", "unsure"])
def test_what_may_mean_normal_teaches_no_attack(slip):
    with pytest.raises(OddwireError, match="meant to be 'normal'"):
        oddwire.train(OLD, labels=TODAY[:1].with_columns(label=pl.lit(slip)))


def test_the_audit_names_wrong_rows_by_file_and_place_and_trains_without_them(cli, save, tmp_path):
    rows = table(normal=800, flood=300, theft=300, rare=5)
    hidden = np.flatnonzero(rows["label"] == "theft")[::5]
    rows = rows.with_columns(rows["label"].clone().scatter(hidden, "normal"))
    header, *lines = rows.write_csv().splitlines()
    files = [
        save("\n".join([header, *part]), name) for name, part in (("a", lines[:700]), ("b", [",,,,", *lines[700:]]))
    ]
    with pytest.warns(OddwireWarning, match="add to the false alarms"):
        audited = oddwire.train(files, tmp_path / "model", audit_labels=True, **QUICK)
    listed = pl.read_csv(cli("describe", tmp_path / "model", "--suspects").stdout.encode())
    places = {(str(files[0]), at + 1) if at < 700 else (str(files[1]), at - 698) for at in hidden.tolist()}
    assert set(listed.select("file", "row").rows()) == places
    assert listed.select("label", "consensus").unique().rows() == [("normal", "theft")]
    assert "rare" in audited.classes
    assert audited.predict(table(4, theft=200))["alarm"].mean() > 0.99
