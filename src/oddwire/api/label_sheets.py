"""The sheet of rows that `propose` writes, a person fills in, and `train` reads back."""

import re
from difflib import get_close_matches
from pathlib import Path

import polars as pl

from oddwire.api.model_inputs import Data, Tables, about, load_model, statuses, warn
from oddwire.conformal.choosing import require_count
from oddwire.errors import OddwireError
from oddwire.features import values
from oddwire.features.dataset import Dataset
from oddwire.features.labels import ATTACK, NORMAL_NAMES, attack_types, find_column, is_normal_name
from oddwire.models.model import Model
from oddwire.models.proposing import AT_RANDOM, proposed
from oddwire.models.teaching import Answers
from oddwire.outputs.files import check_output, whole_file
from oddwire.outputs.tables import writer_for
from oddwire.readers.inputs import PathLike
from oddwire.readers.labelled.header import is_filled
from oddwire.records.wording import counted, listed

ROW, LABEL, CHOSEN = "row", "label", "chosen"
GUARDED = r"^'(\s*[=+@-])"  # what was written so that no spreadsheet runs it
NEARLY = 0.8  # as difflib measures it: one slip in six letters
MAY_MEAN_NORMAL = (*NORMAL_NAMES, "0", "false", "no", "n", "b", "ok", "good", "clean", "harmless", "legitimate", "fp")
HEDGES = {"not", "non", "legit", "safe", "expected", "unsure", "unclear", "unknown", "maybe", "skip", "todo", "tbd"}


def propose(
    model: Model | PathLike, data: Data, output: PathLike | None = None, *, count: int = 50, seed: int | None = None
) -> pl.DataFrame:
    """Return the rows most worth a label: their `row` number, an empty `label`, why they were `chosen`, their cells.

    Fill in `label`, and give the sheet to `train` as `labels`. Without a `seed`, no one can foresee the random share.
    """
    require_count(count)
    if seed is not None and seed < 0:
        raise OddwireError("the seed must be 0 or more")
    fitted, tables = load_model(model), Tables(data)
    if fitted.of_samples:
        raise OddwireError("propose makes a sheet of a table's rows, and this is a model of samples")
    if taken := [column for name in (ROW, LABEL, CHOSEN) if (column := find_column(fitted.encoding.names, name))]:
        raise OddwireError(f"the sheet needs the name {taken[0]!r}, which a feature has; rename it and train again")
    if output:
        write = writer_for(Path(output))
        if check_output(Path(output), statuses(tables, model)).exists():
            raise OddwireError(f"{output} exists, and may hold your labels; choose another name")
    rows, places = tables.placed()
    picked = proposed(fitted, rows, count, seed)
    if picked.is_empty():
        raise OddwireError("the model was already given a label for each of these rows")
    cells = _cells(rows[picked["position"]], fitted)
    # Across several files the numbers run on, as those of `predict` do.
    sheet = places[picked["position"]].select(pl.col("number").alias(ROW))
    sheet = sheet.with_columns(pl.lit(None, pl.String).alias(LABEL), picked[CHOSEN], *cells)
    if output:
        with whole_file(Path(output)) as file:
            write([sheet], sheet.schema, file)
    return sheet


def _cells(rows: pl.DataFrame, model: Model) -> pl.DataFrame:
    """Numbers are written as numbers, and the table's own labels are left out."""
    features = model.encoding.columns_in(rows)
    numbers = [values.numbers(features[each.name]) for each in model.encoding.features if each.categories is None]
    rows = rows.with_columns(column.alias(find_column(rows.columns, column.name) or "") for column in numbers)
    own = (find_column(rows.columns, name) for name in (ROW, LABEL, CHOSEN, model.labelling.column))
    return rows.drop({name for name in own if name})


def answers_in(sheets: Tables, data: Dataset) -> Answers:
    """Any table with the features and a label will do. Only a row whose `chosen` says so counts as random."""
    parts = []
    for name, rows in sheets.batches():
        with about(name):
            parts.append(_answers(rows.filter(is_filled(rows)), data))
    if not any(labels.count() for _, labels, _ in parts):
        raise OddwireError(f"found no labels; fill in the column {LABEL!r} with {data.classes[0]} or an attack's name")
    features, labels, at_random = (pl.concat(each) for each in zip(*parts, strict=True))
    if labels.has_nulls():
        warn(f"left out {counted(labels.null_count(), 'proposed row')} with no label")
    given = labels.is_not_null()
    return Answers(features.filter(given), _spelt(labels.filter(given), data), at_random.filter(given).to_numpy())


def _answers(rows: pl.DataFrame, data: Dataset) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
    if not (label := find_column(rows.columns, LABEL) or find_column(rows.columns, data.labelling.column)):
        raise OddwireError(f"it has no column {LABEL!r}")
    rows = rows.with_columns(pl.col(pl.String).str.replace(GUARDED, "$1"))
    chosen = find_column(rows.columns, CHOSEN)
    reasons = values.categories(rows[chosen]) if chosen else pl.repeat("", len(rows), eager=True)
    return (
        data.typed(rows),
        data.labelling.known(attack_types(rows, label)).alias(LABEL),
        reasons.eq_missing(AT_RANDOM).alias(CHOSEN),
    )


def _spelt(labels: pl.Series, data: Dataset) -> pl.Series:
    """Spell the labels as the table does. A slip in the normal class's name would teach an attack, so it is refused."""
    normal = data.classes[0]
    known = {name.casefold(): name for name in (ATTACK, *data.types.unique(), *data.classes)}
    spellings, new = {}, []
    for label in labels.unique().sort():
        if label.casefold() not in known and not is_normal_name(label):
            if _may_be_no_attack(label.casefold(), normal.casefold()):
                raise OddwireError(
                    f"is the label {label!r} meant to be {normal!r}? Mend it, empty it if you are unsure, "
                    "or name the attack otherwise"
                )
            new.append(label)
        spellings[label] = normal if is_normal_name(label) else known.setdefault(label.casefold(), label)
    if new:
        warn(f"the table lacks these labels, so they count as new attacks: {listed(new, len(new), 12)}")
    return labels.replace(spellings).alias(data.types.name)


def _may_be_no_attack(label: str, normal: str) -> bool:
    """A slip such as "nromal", or a remark such as "benign, a backup", "false positive" or "unsure"."""
    names, words = [normal, *MAY_MEAN_NORMAL], set(re.findall(r"\w\w+", label))
    return bool(get_close_matches(label, names, cutoff=NEARLY) or words & {*names, *HEDGES})
