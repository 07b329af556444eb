"""The figures of docs/labels.md, each beside its baseline.

Usage: python benchmarks/labels.py DATA_FOLDER [rehearsal | chosen | audit | daily]...
"""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from baseline.scratch import new_site, table
from sklearn.metrics.pairwise import rbf_kernel

import oddwire
from oddwire.api.model_inputs import Tables
from oddwire.features.dataset import TableOptions, prepare
from oddwire.features.encoding import Encoding
from oddwire.models.auditing import margins_of
from oddwire.synthetic.network import Network

LABELS, SEEDS = 200, range(5)
HELD_OUT = ("back", "buffer_overflow", "guess_passwd", "nmap", "pod", "satan", "warezclient", "warezmaster")
IS_ATTACK = pl.col("label") != "normal"


def read(folder, name):
    return Tables(folder / "labelled/nsl-kdd" / name).whole().drop("difficulty")


def errors(model, rows, asked):
    """False alarms and misses, as shares of the rows that were not labelled."""
    others = rows.with_row_index("row", 1).filter(~pl.col("row").is_in(asked))
    alarm, attack = model.predict(others)["alarm"], others.select(IS_ATTACK).to_series()
    return (alarm & ~attack).mean(), (~alarm & attack).mean(), alarm.filter(~attack).mean()


def after_rounds(model, train, rows, rounds, seed):
    """The person who answers says only normal or attack."""
    sheets, truth = [], rows.select(pl.when(IS_ATTACK).then(pl.lit("attack")).otherwise("label")).to_series()
    for _ in range(rounds):
        sheet = oddwire.propose(model, rows.drop("label"), count=LABELS // rounds, seed=seed)
        sheets.append(sheet.with_columns(label=truth.gather(sheet["row"] - 1)))
        model = oddwire.train(train, labels=pl.concat(sheets), seed=seed)
    return errors(model, rows, pl.concat(sheets)["row"].to_list())


def after_random(train, rows, seed):
    """All of these are fitted, with the weight of chosen ones."""
    at = np.random.default_rng(seed).choice(len(rows), LABELS, replace=False)
    sheet = rows[at].with_columns(label=pl.when(IS_ATTACK).then(pl.lit("attack")).otherwise("label"))
    return errors(oddwire.train(train, labels=sheet, seed=seed), rows, (at + 1).tolist())


def labelling(train, rows, seeds):
    results = {}
    for seed in seeds:
        model = oddwire.train(train, seed=seed)
        found = {"no labels": errors(model, rows, []), "random": after_random(train, rows, seed)}
        found |= {f"chosen in {rounds}": after_rounds(model, train, rows, rounds, seed) for rounds in (1, 4)}
        print(seed, {name: f"{false:.2%} + {missed:.2%}" for name, (false, missed, _) in found.items()}, flush=True)
        for name, figures in found.items():
            results.setdefault(name, []).append(figures)
    wrong = {name: np.array(figures)[:, :2].sum(axis=1) for name, figures in results.items()}
    for name, share in wrong.items():
        print(
            f"{name:12} accuracy {1 - share.mean():.2%} ({1 - share.max():.2%} to {1 - share.min():.2%}), "
            f"{share.mean() / wrong['random'].mean():.0%} of random's errors, "
            f"{np.array(results[name])[:, 2].mean():.2%} false alarms"
        )


def rehearsal(folder):
    """A shift within Train+: attack types and some services' normal rows are kept from the model."""
    rows = read(folder, "KDDTrain+.txt.gz").sample(fraction=1, shuffle=True, seed=0)
    unseen_services = pl.col("service").is_in(["private", "ftp", "telnet", "eco_i", "other", "ftp_data"])
    is_new = pl.col("label").is_in(HELD_OUT) | (~IS_ATTACK & unseen_services) | (pl.int_range(pl.len()) % 8 == 0)
    place = pl.int_range(pl.len()).over("label")
    labelling(
        rows.filter(~is_new), rows.filter(is_new).filter(place < pl.when(IS_ATTACK).then(1000).otherwise(9000)), [9]
    )


def chosen(folder):
    labelling(read(folder, "KDDTrain+.txt.gz"), read(folder, "KDDTest+.txt.gz"), SEEDS)


def negative_impact(rows, y, candidates, random, trials=10, fitted=300, checked=1000):
    """RONI: reject a row if adding it to small training sets lowers accuracy, on average.

    The learner is a least-squares SVM, whose change with one more row has a closed form.
    """
    signs, impact = np.where(y > 0, 1.0, -1.0), np.zeros(len(candidates))
    for _ in range(trials):
        base, check = np.split(random.choice(len(rows), fitted + checked, replace=False), [fitted])
        to_check, to_new = (rbf_kernel(rows[base], rows[part], 0.05) for part in (check, candidates))
        inverse = np.linalg.inv(rbf_kernel(rows[base], gamma=0.05) + 0.3 * np.eye(fitted))
        weights, reach = inverse @ signs[base], inverse @ to_new
        steps = (signs[candidates] - weights @ to_new) / (1.3 - (to_new * reach).sum(axis=0))
        before = (weights @ to_check)[:, None]
        after = before + (rbf_kernel(rows[check], rows[candidates], 0.05) - to_check.T @ reach) * steps
        impact += (after * signs[check, None] > 0).sum(axis=0) - (before * signs[check, None] > 0).sum()
    return impact < 0


def audit(folder):
    data, _ = prepare(read(folder, "KDDTrain+.txt.gz"), TableOptions())
    dense = Encoding.learn(data.features, data.y == 0).encode(data.features).dense
    random, everyone = np.random.default_rng(0), np.arange(len(data))
    normal, attacks = everyone[data.y == 0], everyone[data.y > 0]

    def figures(wrong, donors):
        """Each wrong row takes its donor's label. RONI is too slow for all, and is tried on samples."""
        source = everyone.copy()
        source[wrong] = donors
        poisoned, right = replace(data, y=data.y[source], types=data.types.gather(source)), np.delete(everyone, wrong)
        accused = margins_of(poisoned, 0)[0] < 0
        some_wrong, some_right = random.permutation(wrong)[:500], random.permutation(right)[:1000]
        rejected = negative_impact(dense, poisoned.y, np.concatenate([some_wrong, some_right]), random)
        roni = f"{rejected[:-1000].mean():.1%}, {rejected[-1000:].mean():.1%}"
        return f"{accused[wrong].mean():.1%}, {accused[right].mean():.2%} (RONI {roni})"

    accused = margins_of(data, 0)[0] < 0
    print(f"Untouched: accuses {accused.mean():.2%} of all rows, and {accused[normal].mean():.2%} of the normal ones")
    flipped = random.choice(everyone, len(data) // 20, replace=False)
    donors = np.where(data.y[flipped] == 0, random.choice(attacks, len(flipped)), normal[0])
    print(f"Found, and accused of the rest\n5% flipped: {figures(flipped, donors)}")
    sizes = data.types.filter(data.y > 0).value_counts(sort=True).filter(pl.col("count") >= 500)
    for name, size in sizes.rows():
        members = np.flatnonzero((data.types == name).to_numpy())
        parts = {share: random.choice(members, round(share * size), replace=False) for share in (0.1, 0.3, 0.6)}
        print(name, size, *(f"| {share:.0%}: {figures(part, normal[0])}" for share, part in parts.items()), flush=True)


def daily(_folder):
    """On a simulated office with no attack, each day is scanned, its alerts and proposals called benign, and learnt."""
    office, site, alerts = Network(50, 0), new_site(0, budget=3), []
    oddwire.learn(table(office.flows(range(14))), site=site)
    for day in range(14, 54):
        found = oddwire.scan(flows := table(office.flows([day])), site=site).alerts
        for identity in {one.id for one in (*found, *(one.incident for one in oddwire.proposals(site, 3)))}:
            oddwire.label(site, identity, "benign", who="benchmark")
        oddwire.learn(flows, site=site)
        alerts.append(len(found))
        if len(alerts) % 10 == 0:
            given = len(oddwire.verdicts(site))
            print(f"budget 3, days to {len(alerts)}: {np.mean(alerts[-10:])} a day; {given} verdicts", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", oddwire.OddwireWarning)
    for part in sys.argv[2:] or ["chosen", "audit", "daily"]:
        {"rehearsal": rehearsal, "chosen": chosen, "audit": audit, "daily": daily}[part](Path(sys.argv[1]))
