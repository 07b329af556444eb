"""The registered domain of a name, by the Public Suffix List's rules (https://publicsuffix.org/list/)."""

from functools import cache

import polars as pl
from publicsuffixlist import PSLFILE

_DEEPEST_RULE = 8
_NAME, _LABELS, _DEPTH = map(pl.col, ("name", "labels", "depth"))


def _ascii(label: str) -> str:
    return label if label.isascii() else f"xn--{label.encode('punycode').decode()}"


@cache
def _rules() -> pl.DataFrame:
    """Each `suffix` of the list, also as it goes on the wire, and how many `more` labels a domain under it has."""
    lines = pl.read_lines(PSLFILE).to_series().str.strip_chars()
    rules = lines.filter((lines != "") & ~lines.str.starts_with("//"))
    international = rules.filter(rules.str.len_bytes() > rules.str.len_chars())
    rules = pl.concat([rules, pl.Series([".".join(map(_ascii, rule.split("."))) for rule in international])])
    more = pl.when(_NAME.str.starts_with("!")).then(0).when(_NAME.str.starts_with("*")).then(2).otherwise(1)
    return rules.to_frame("name").select(suffix=_NAME.str.strip_chars_start("!*."), more=more)


@cache
def _top_level_domains() -> pl.Series:
    return _rules()["suffix"].str.split(".").list.last().unique()


def registered_domains(names: pl.Series) -> pl.Series:
    """Give example.co.uk for WWW.Example.co.uk. in lower case. A bare suffix or an address stays whole."""
    distinct = names.drop_nulls().unique()
    rows = distinct.str.to_lowercase().str.strip_suffix(".").to_frame("name").with_row_index()
    rows = rows.with_columns(labels=_NAME.str.split("."))
    depths = pl.int_ranges(1, _LABELS.list.len().clip(upper_bound=_DEEPEST_RULE) + 1)
    suffixes = rows.lazy().select("index", _LABELS, depth=depths).explode("depth")
    suffixes = suffixes.select("index", _DEPTH, suffix=_LABELS.list.tail(_DEPTH).list.join("."))
    # An exception (!) overrules the rest, of which the longest holds.
    size, is_exception = _DEPTH + pl.col("more"), pl.col("more") == 0
    matches = suffixes.join(_rules().lazy(), on="suffix")
    sizes = matches.group_by("index").agg(exception=pl.when(is_exception).then(size).max(), longest=size.max())
    domain = _LABELS.list.tail(pl.coalesce("exception", "longest", 2)).list.join(".")
    domain = pl.when(_NAME.str.contains(r"^[0-9.]+$|:")).then(_NAME).otherwise(domain)
    domains = rows.lazy().join(sizes, on="index", how="left", maintain_order="left").select(domain).collect()
    return names.replace_strict(distinct, domains.to_series(), default=None, return_dtype=pl.String)


def registered_domain(name: pl.Expr) -> pl.Expr:
    return name.map_batches(registered_domains, return_dtype=pl.String)


def has_public_suffix(name: pl.Expr) -> pl.Expr:
    """Whether a name in lower case ends in a top-level domain of the Internet, unlike .local, .lan or .corp."""
    return name.str.split(".").list.last().is_in(_top_level_domains().implode())
