"""The registered domain of a name, by the Public Suffix List's rules (https://publicsuffix.org/list/)."""

from functools import cache

import polars as pl
from publicsuffixlist import PSLFILE

_NAME = pl.col("name")


@cache
def _rules() -> pl.Series:
    """The list, with international names as they go on the wire."""
    lines = pl.read_lines(PSLFILE).to_series().str.strip_chars()
    rules = lines.filter((lines != "") & ~lines.str.starts_with("//"))
    rules = pl.concat([rules, rules.filter(rules.str.starts_with("*.")).str.strip_prefix("*.")])
    international = rules.filter(rules.str.contains(r"[^\x00-\x7f]"))
    return pl.concat([rules, pl.Series([".".join(map(_ascii, rule.split("."))) for rule in international])])


def _ascii(label: str) -> str:
    return label if label.isascii() else f"xn--{label.encode('punycode').decode()}"


def _tail(name: pl.Expr, labels: int) -> pl.Expr:
    return name.str.split(".").list.tail(labels).list.join(".")


@cache
def _deep_endings() -> pl.Series:
    """The last two labels of the rules that have so many."""
    rules = _rules().to_frame("name").filter(_NAME.str.contains(".", literal=True))
    return rules.select(_tail(_NAME.str.strip_prefix("!"), 2).str.strip_prefix("*.").unique()).to_series()


def _by_every_rule(names: pl.Series) -> pl.Series:
    labels = names.str.split(".")
    size, parent = pl.repeat(1, len(names), eager=True), labels.list.last()
    for depth in range(2, int(labels.list.len().clip(upper_bound=8).max() or 0) + 1):  # type: ignore[arg-type]
        suffix, rules = labels.list.tail(depth).list.join("."), _rules().implode()
        matches = suffix.is_in(rules) | (("*." + parent).is_in(rules) & ~("!" + suffix).is_in(rules))
        size, parent = size.set(matches & (labels.list.len() >= depth), depth), suffix
    return labels.list.tail(pl.lit(size + 1)).list.join(".")


def registered_domains(names: pl.Series) -> pl.Series:
    """Give example.co.uk for WWW.Example.co.uk. in lower case. A bare suffix or an address stays whole."""
    distinct = names.drop_nulls().unique()
    rows = distinct.str.to_lowercase().str.strip_suffix(".").to_frame("name")
    is_address = _NAME.str.contains(r"^[\d.]+$|:")
    rows = rows.with_columns(domain=pl.when(is_address).then(_NAME).otherwise(_tail(_NAME, 2)))
    endings = _deep_endings().implode()
    deep = rows.select(pl.arg_where(pl.col("domain").is_in(endings) | _tail(pl.col("domain"), 1).is_in(endings)))
    places = deep.to_series()
    domains = rows["domain"].scatter(places, _by_every_rule(rows["name"].gather(places)))
    return names.replace_strict(distinct, domains, default=None, return_dtype=pl.String)


def registered_domain(name: pl.Expr) -> pl.Expr:
    return name.map_batches(registered_domains, return_dtype=pl.String)


def has_public_suffix(name: pl.Expr) -> pl.Expr:
    """Whether a name in lower case ends in a top-level domain of the Internet, unlike .local, .lan or .corp."""
    return _tail(name, 1).is_in(_rules().str.extract(r"([^.]+)$").unique().implode())
