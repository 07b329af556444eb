"""Audits a table's labels, and traces the suspect rows back to their files."""

import numpy as np
import polars as pl

from oddwire.api.model_inputs import warn
from oddwire.conformal.ranks import percent
from oddwire.features.dataset import Dataset, equal_rows
from oddwire.features.labels import attack_types
from oddwire.models.auditing import Suspects, margins_of


def audited(data: Dataset, rows: pl.DataFrame, places: pl.DataFrame, seed: int) -> tuple[Dataset, Suspects]:
    """Return the data without the suspects. `rows` are those that it was prepared from."""
    margins, rivals = margins_of(data, seed)
    types = data.labelling.known(attack_types(rows, data.labelling.column))
    typed = data.typed(rows.filter(types.is_not_null())).with_columns(types.drop_nulls())
    # The data's rows are distinct and come first, so a row's number among equals is its position there.
    numbers = equal_rows(pl.concat([data.features.with_columns(data.types), typed]))[1][len(data) :]
    found = (
        places.drop("number")
        .filter(types.is_not_null())
        .with_columns(
            label=types.drop_nulls(), consensus=pl.Series(data.classes).gather(rivals[numbers]), margin=margins[numbers]
        )
    )
    found = found.filter(margins[numbers] < 0).sort("margin", maintain_order=True)
    if share := (margins[data.y == 0] < 0).mean():
        warn(
            f"the audit left out {percent(share)} of the normal rows; as far as those are truly normal, they add to "
            "the false alarms that the model promises, until oddwire calibrate is given rows that you trust"
        )
    suspects = Suspects(*(np.array(column.to_list()) for column in found))
    return data.only(~(margins < 0)).renamed({}), suspects
