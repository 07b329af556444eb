"""Sites and inputs that last as long as the run."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from oddwire.site.folder import Site

_FOLDER, _NUMBERS = TemporaryDirectory(), count()


def new_path(suffix: str = "") -> Path:
    return Path(_FOLDER.name, f"{next(_NUMBERS)}{suffix}")


def table(*flows: pl.DataFrame) -> Path:
    pl.concat(flows, how="diagonal").write_parquet(path := new_path(".parquet"))
    return path


def new_site(seed: int = 0, budget: float = 1) -> Path:
    """Its secret is the seed, so that the figures repeat."""
    site = Site(new_path(), create=True)
    site.settings_file.write_text(f"false_alarms_per_day = {budget}")
    with site.writing() as database:
        database.execute("UPDATE secret SET seed = ?", [seed.to_bytes(16)])
    return site.folder
