import shutil
from itertools import count

import polars as pl
import pytest

import oddwire
from oddwire.site.folder import Site
from oddwire.synthetic.network import Network


def seeded(folder):
    """Make a site whose secret is known, so that its scores repeat."""
    with Site(folder, create=True).writing() as database:
        database.execute("UPDATE secret SET seed = x'01'")
    return folder


@pytest.fixture
def fresh(tmp_path):
    return seeded(tmp_path / "fresh")


@pytest.fixture(scope="session")
def office():
    return Network(30, seed=1)


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    """Write flows to a file."""
    folder, numbers = tmp_path_factory.mktemp("flows"), count()

    def write(*parts):
        pl.concat(parts, how="diagonal").write_parquet(path := folder / f"{next(numbers)}.parquet")
        return path

    return write


@pytest.fixture(scope="session")
def week(office, table, tmp_path_factory):
    oddwire.learn(table(office.flows(range(7))), site=(folder := seeded(tmp_path_factory.mktemp("week"))))
    return folder


@pytest.fixture
def site(week, tmp_path):
    """Has learnt the office's first week."""
    return shutil.copytree(week, tmp_path / "site")
