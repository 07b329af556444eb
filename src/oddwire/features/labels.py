"""Finds a table's label column, and maps its values to classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from oddwire.errors import OddwireError
from oddwire.features.values import words
from oddwire.readers.labelled.published import data_set_of, key
from oddwire.records.wording import listed

ATTACK, BACKGROUND = "attack", "background"
NORMAL_NAMES = ("normal", "benign")
SCHEMES = ("families", "original", "binary")
# The most telling first.
LABEL_NAMES = ("attack_cat", "attack_type", "attack", "label", "class", "labels", "target", "category", "outcome", "y")

KDD_FAMILIES = {
    "probe": "ipsweep mscan nmap portsweep saint satan",
    "dos": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm",
    "u2r": "buffer_overflow httptunnel loadmodule perl ps rootkit sqlattack xterm",
    "r2l": "ftp_write guess_passwd imap multihop named phf sendmail snmpgetattack snmpguess spy warezclient "
    "warezmaster worm xlock xsnoop",
}
KDD_FAMILY_OF = {attack: family for family, attacks in KDD_FAMILIES.items() for attack in attacks.split()}
CTU_LABEL = re.compile(r"flow=(?:(?:From|To)-)?([a-z]+)", re.IGNORECASE)


def find_column(columns: Sequence[str], name: str) -> str | None:
    return name if name in columns else next((column for column in columns if key(column) == key(name)), None)


def require_column(columns: Sequence[str], name: str) -> str:
    if (column := find_column(columns, name)) is None:
        raise OddwireError(f"there is no column {name!r}; the columns are {listed(columns, len(columns), 12)}")
    return column


def label_column(rows: pl.DataFrame, name: str | None) -> str | None:
    """The named column, or of those with a label's name the first that has a normal class."""
    if name:
        return require_column(rows.columns, name)
    found = [
        column for name in LABEL_NAMES if (column := find_column(rows.columns, name)) and _has_labels(rows, column)
    ]
    telling = (column for column in found if any(map(is_normal_name, attack_types(rows, column).unique().drop_nulls())))
    return next(telling, found[0]) if len(found) > 1 else next(iter(found), None)


def _has_labels(rows: pl.DataFrame, column: str) -> bool:
    return bool(rows[column].count()) or key(column) == "attack_cat"  # which UNSW-NB15 leaves empty for normal rows


def is_normal_name(name: str) -> bool:
    return name.casefold() in NORMAL_NAMES


def attack_types(rows: pl.DataFrame, column: str) -> pl.Series:
    """Each row's label, less its data set's quirks and in its commonest letter case. Null where the row has none."""
    if rows[column].dtype.is_nested():
        raise OddwireError(f"column {column!r} holds lists, so it cannot be the label")
    labels = words(rows[column])
    if data_set_of(rows.columns) == "UNSW-NB15" and key(column) == "attack_cat":
        labels = labels.fill_null("Normal").replace("Backdoors", "Backdoor")
    spellings: dict[str, str] = {}
    tidy: dict[str, str] = {}
    for label in labels.alias("label").value_counts().sort("count", "label", descending=True)["label"].drop_nulls():
        name = match[1].lower() if (match := CTU_LABEL.match(label)) else " ".join(label.removesuffix(".").split())
        tidy[label] = spellings.setdefault(name.casefold(), name)
    return labels.replace(tidy) if tidy else labels


@dataclass(frozen=True)
class Labelling:
    """How labels become classes."""

    column: str
    normal: str
    scheme: str

    @classmethod
    def of(cls, types: pl.Series, normal: str | None, scheme: str) -> "Labelling":
        if scheme not in SCHEMES:
            raise OddwireError(f"classes can be {', '.join(SCHEMES)}, but not {scheme!r}")
        names = types.unique().drop_nulls().sort().to_list()
        by_key = {name.casefold(): name for name in names}
        wanted: Sequence[str] = [normal.removesuffix(".").casefold()] if normal else NORMAL_NAMES
        if not normal and (by_key.keys() <= {"0", "1"} or by_key.keys() <= {"false", "true"}):
            wanted = ("0", "false")
        if (found := next((by_key[name] for name in wanted if name in by_key), None)) is None:
            raise OddwireError(
                f"column {types.name!r} has no class called {normal or 'normal or benign'}; "
                f"name the normal one with --normal (it has {listed(names, len(names), 8) or 'no labels'})"
            )
        is_kdd = sum(name in KDD_FAMILY_OF for name in by_key) > (len(by_key) - 1) / 2
        return cls(types.name, found, "original" if scheme == "families" and not is_kdd else scheme)

    def known(self, types: pl.Series) -> pl.Series:
        """Background, in the CTU data sets, is what no one labelled, unless it is taken for the normal class."""
        unknown = [name for name in types.unique().drop_nulls() if name.casefold() == BACKGROUND]
        return types.replace(unknown, None) if unknown and self.normal.casefold() != BACKGROUND else types

    def class_of(self, label: str) -> str:
        if label.casefold() == self.normal.casefold() or (is_normal_name(label) and is_normal_name(self.normal)):
            return self.normal
        if self.scheme == "binary":
            return ATTACK
        return KDD_FAMILY_OF.get(label.casefold(), label) if self.scheme == "families" else label

    def classes(self, types: pl.Series) -> pl.Series:
        return types.replace({label: self.class_of(label) for label in types.unique().drop_nulls()})
