"""The figures of docs/drift.md.

Usage: python benchmarks/drift.py site HOSTS YEARS | tables DATA_FOLDER
"""

import sys
import time
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import oddwire
from oddwire.api.learning import Student
from oddwire.api.model_inputs import Tables, classes_in
from oddwire.api.reading import analysed, home_of, reading_of
from oddwire.api.setup import Setup
from oddwire.drift.noticing import changes_in, online_p_values
from oddwire.drift.pulse import pulse_of
from oddwire.drift.rhythm import Weeks
from oddwire.evaluation.drift import TableWatch
from oddwire.readers.inputs import find_inputs
from oddwire.readers.reader import Reader
from oddwire.synthetic.network import MONDAY, Network

DAY = (pl.col("window") - MONDAY).dt.total_hours() / 24
QUARTER = 91
SHUFFLES = range(10)


def host_hours(network, days):
    with TemporaryDirectory() as folder:
        network.flows(days).write_parquet(path := Path(folder, "flows.parquet"))
        reader, student = Reader(find_inputs(path), reading_of(Setup(()).tables, {})), Student()
        analysed(reader, [], home_of(()), student)
    return student.lesson.seen.hours


def plantings(network):
    """Each has a name, the day on which it begins, and the factor on uploads from then on."""
    for day in (14, 44.5):
        yield from ((f"×{factor} after {day} days", day, pl.lit(factor)) for factor in (0.5, 1.25, 1.5, 2, 4))
    for percent in (5, 10, 20):
        yield f"{percent}% more a week", 14, (1 + percent / 100) ** ((DAY % QUARTER - 14) / 7)
    yield "one host ×1000", 14, pl.when(pl.col("host") == network.workstations[0]).then(1000).otherwise(1)


def site(hosts, years):
    false, correlations, outcomes, seconds = 0, [], defaultdict(list), []
    for seed in range(int(years)):
        network = Network(int(hosts), seed)
        quarters = [host_hours(network, range(start, start + QUARTER)) for start in range(0, 4 * QUARTER, QUARTER)]
        pulse, start = pulse_of(pl.concat(quarters)), time.process_time()
        false += len([*changes_in(pulse, "UTC", seed)])
        seconds.append(time.process_time() - start)
        p = online_p_values(Weeks(pulse, "UTC").surprises()[1], seed)
        correlations.append([[np.corrcoef(row[lag:], row[:-lag])[0, 1] for row in p] for lag in (1, 2, 6, 24, 168)])
        for number, hours in enumerate(quarters):
            for name, day, factor in plantings(network):
                began = MONDAY + timedelta(number * QUARTER + day)
                planted = pl.col("upload_bytes") * pl.when(pl.col("window") >= began).then(factor).otherwise(1)
                change = next(changes_in(pulse_of(hours.with_columns(planted)), "UTC", seed), None)
                found = change and change.noticed > began and "upload_bytes" in change.moved
                outcomes[name].append(found and (change.noticed - began, abs(change.began - began), change.abrupt))
        print(f"\n{false} false reports in {seed + 1} years")
        print_figures(seconds, correlations, outcomes)


def print_figures(seconds, correlations, outcomes):
    print(f"A year is tested in {np.median(seconds):.2f} CPU s")
    print(
        "Largest correlation of p-values 1, 2, 6, 24, 168 hours apart:", abs(np.mean(correlations, 0)).max(1).round(2)
    )
    for name, all_of_them in outcomes.items():
        print(f"{name}: {len(found := [*filter(None, all_of_them)])} of {len(all_of_them)} reported", end="")
        if found:
            delays, errors, abrupt = zip(*found, strict=True)
            delay, error = np.median(delays) / timedelta(1), np.median(errors) / timedelta(hours=1)
            print(f", {sum(abrupt)} as abrupt; median delay {delay:.1f} days, start off by {error:.0f} hours", end="")
        print(flush=True)


def judged(model, rows):
    """Predict once, since only the order of the rows will vary."""
    return rows.with_columns(judged=model.predict(rows).select("alarm", "novel", "p_normal").to_struct())


def change_in(model, rows, labelled=True, times=1):
    watch, predictions = TableWatch(model), rows["judged"].struct.unnest()
    for done in range(0, times * len(rows), len(rows)):
        watch.add(rows, predictions, done + 1 + np.arange(len(rows)), classes_in(rows, model) if labelled else None)
    return watch.change()


def tables(folder):
    train, test = (Tables(Path(folder, f"labelled/nsl-kdd/KDD{name}+.txt.gz")).whole() for name in ("Train", "Test"))
    model = oddwire.train(train)
    label = model.labelling.column
    old, new = (judged(model, rows.filter(pl.col(label) == "normal")) for rows in (train, test))
    orders = [new, *(new.sample(fraction=1, shuffle=True, seed=seed) for seed in SHUFFLES)]
    for name, before in (("alone", old.clear()), ("after the normal training rows", old)):
        for labelled in (True, False):
            changes = [change_in(model, pl.concat([before, rows]), labelled) for rows in orders]
            delays = [change.noticed - len(before) if change else np.inf for change in changes]
            print(f"Normal test rows {name}, {labelled=}: noticed after {delays[0]} rows; shuffled,")
            print(f"  {sorted(delays[1:])}\n  {changes[0]}", flush=True)

    train = train.sample(fraction=1, shuffle=True, seed=0)
    half, start = oddwire.train(train[: len(train) // 2]), time.process_time()
    rest, middle = judged(half, train[len(train) // 2 :]), time.process_time()
    change = change_in(half, rest, times=80)
    share = (time.process_time() - middle) / 80 / (middle - start)
    print(f"Watching {80 * len(rest):,} rows takes {share:.1%} of the time of judging them; change: {change}")
    orders = [rest, *(rest.sort(name, maintain_order=True) for name in (label, *half.encoding.names))]
    for labelled in (True, False):
        false = sum(change_in(half, rows, labelled) is not None for rows in orders)
        print(f"Unchanged rows, {labelled=}: {false} reports in {len(orders)} orders", flush=True)


if __name__ == "__main__":
    {"site": site, "tables": tables}[sys.argv[1]](*sys.argv[2:])
