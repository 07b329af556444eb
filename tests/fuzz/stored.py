"""Labelled tables, samples, and the files of models and sites."""

import json
import shutil
import sqlite3
import warnings
import zipfile
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from features.test_reading import SPELLINGS
from fuzz import mutating
from models.test_files import KEPT, members
from readers.test_flow_tables import BINETFLOW
from readers.test_samples import STRACE

import oddwire
from oddwire.api.model_inputs import Tables
from oddwire.features.dataset import TableOptions, prepare

SITE = Path(__file__).parents[1] / "site" / "version_3"
SPARSE = "@relation r\n@attribute a real\n@attribute t date 'yyyy'\n@attribute label {normal,'b c'}\n@data\n"
TABLES = [*SPELLINGS.values(), SPARSE + "{0 1,2 'b c'}\n?,'2020',normal\n" * 4]
CALL = {"api": "Set", "arguments": [{"name": "regkey", "value": "HKCU\\Run"}]}
SAMPLES = [STRACE, "1,2,2,1\n2,2\n1,1,2\n", "7 5\n8 4\n7 3\n", "open read close\n", "content,label\nGET /,normal\n"]
SAMPLES += [json.dumps({"info": {}, "behavior": {"processes": [{"calls": [CALL, CALL | {"arguments": {"a": 1}}]}]}})]


def tables(random, folder):
    table = random.choice(TABLES)
    data = mutating.of_lines(random, table, most=30) if isinstance(table, str) else mutating.of_bytes(random, table)
    (path := folder / "input").write_bytes(data)
    if random.random() < 0.3:
        return len(oddwire.predict(KEPT / "c45.model", path))
    prepare(rows := Tables(path).whole(), TableOptions())
    return len(rows)


def samples(random, folder):
    (path := folder / "input").write_bytes(mutating.of_lines(random, random.choice(SAMPLES), most=9))
    return len(oddwire.read_samples(path, kind=random.choice((None, "traces"))))


def models(random, folder):
    """Most changes are made inside the archive, since its checksums would show any other."""
    parts = members(model := random.choice(sorted(KEPT.rglob("*.model"))))
    name = random.choice(("model.json", random.choice([*parts])))
    if name == "model.json":
        parts[name] = json.dumps(mutating.of_value(random, json.loads(parts[name])))
    else:
        parts[name] = mutating.of_bytes(random, parts[name])
    with zipfile.ZipFile(path := folder / "model", "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    if random.random() < 0.2:
        path.write_bytes(mutating.of_bytes(random, model.read_bytes()))
    rows = pl.read_csv(model.with_name("predictions.csv")).filter(model=model.stem)
    if "content" in rows:
        text = pl.col("content")
        rows = rows.select(text.cast(pl.Binary) if model.stem == "payloads" else text.str.split(" "))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a weight may be any number
        oddwire.predict(path, rows, false_alarm_rate=0.1)
    return 1


def _change_a_cell(random, path):
    """SQLite keeps no checksums, so damage inside a value is not noticed by it."""
    with closing(sqlite3.connect(path)) as database, database, suppress(sqlite3.IntegrityError):
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        table = random.choice([name for name in names if database.execute(f"SELECT 1 FROM {name}").fetchall()])
        rows = database.execute(f"SELECT * FROM {table}")
        at = random.randrange(len(rows.description))
        column, value = rows.description[at][0], random.choice(rows.fetchall())[at]
        if isinstance(value, bytes):
            new = mutating.of_bytes(random, value)
        else:
            new = mutating.of_line(random, str(value)).encode(errors="replace").decode()
        database.execute(f'UPDATE {table} SET "{column}" = ? WHERE "{column}" = ?', (new, value))


def sites(random, folder):
    site, choice = shutil.copytree(SITE, folder / "site"), random.randrange(3)
    if choice == 0:
        lines = [line.removeprefix("# ") for line in (site / "settings.toml").read_text().splitlines() if "=" in line]
        text = (site / "settings.toml").read_text()
        text = mutating.of_text(random, random.choice(lines)) + "\n" + text[text.rindex("[[allow]]") :]
        (site / "settings.toml").write_bytes(mutating.encoded(random.choice((text, mutating.of_text(random, text)))))
    elif choice == 1:
        data = (site / "site.db").read_bytes()
        at = 4096 * random.randrange(len(data) // 4096) + random.choice((0, 3900))
        damage = mutating.of_bytes(random, data[at : at + 196]).ljust(196)[:196]
        (site / "site.db").write_bytes(data[:at] + damage + data[at + 196 :])
    else:
        _change_a_cell(random, site / "site.db")
    for command in (oddwire.history, oddwire.verdicts, oddwire.status):
        with suppress(oddwire.OddwireError):
            command(site)
    return 1


@cache
def _watched():
    """The files that a sensor leaves."""
    with TemporaryDirectory() as name:
        (log := Path(name, "log")).write_text(BINETFLOW)
        for _ in oddwire.watch(log, site=(site := Path(name, "site")), once=True):
            pass
        return {path.relative_to(site): path.read_bytes() for path in sorted(site.rglob("*")) if path.is_file()}


def sensors(random, folder):
    """Its history or its journal is damaged."""
    for name, content in _watched().items():
        (path := folder / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    if random.random() < 0.8:
        path = random.choice(sorted(folder.rglob("*.parquet")))
        path.write_bytes(mutating.of_bytes(random, path.read_bytes()))
        return len(oddwire.search(folder / "site"))
    _change_a_cell(random, folder / "site" / "sensor.db")
    (folder / "log").write_text(BINETFLOW)
    return len([*oddwire.watch(folder / "log", site=folder / "site", once=True)])


CASES = {tables: 8, samples: 4, models: 6, sites: 2, sensors: 1}
