"""Spots the columns that tell which row this is, or give its label away, and say nothing of its behaviour."""

import re

import polars as pl

from oddwire.features.labels import LABEL_NAMES, NORMAL_NAMES
from oddwire.features.values import categories, holds_numbers, parsed
from oddwire.readers.labelled.published import key

FEWEST_ROWS = 50  # in fewer, a pattern of values may be chance
SAMPLE_SIZE = 2000
SIDE = r"(src|dst|source|dest|destination|orig|resp|client|server|local|remote)"
BY_NAME = {
    "an address": rf"(.*_)?({SIDE}_?)?(ip|addr|address|mac)|{SIDE}_?(host|name)|id_(orig|resp)_h|[sd]addr|[sd]a",
    "an id": r"(.*_)?(id|uid|uuid|guid)|flowid|index|idx|row|no|unnamed_0|pkseqid|dataset|[sd]tcpb",
    "a client's port": r"(l4_)?(src|source|client)_?port|sport|id_orig_p",
    "a time": r"(.*_)?(timestamp|date|datetime)|ts|[sl]?time|(flow_)?(start|end|first|last)_?(time|seen|milliseconds)?",
    "the difficulty score": r"difficulty(_level|_score)?",
    "a second label": "|".join(name for name in LABEL_NAMES if name != "y")
    + r"|(.*_)?labels?(_.*)?|attack_.*|is_(attack|malicious|anomaly)|attempted_category|subcategory",
}
BY_TEXT = {
    "an address": r"^(\d{1,3}(\.\d{1,3}){3}(:\d+)?|[0-9a-f]{2}([:-][0-9a-f]{2}){5}"
    r"|[0-9a-f:]*::[0-9a-f:.]*|([0-9a-f]+:){7}[0-9a-f]+)$",
    "a time": r"^(\d{4}-\d\d|\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}([ t].*)?|\d{1,2}:\d\d(:\d\d)?([.,]\d+)?( [ap]m)?"
    r"|(\w+,? )?(\d{1,2}[-. ]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-. ]+\d.*)$",
}
HARMLESS = (*NORMAL_NAMES, "no", "n", "none", "clean", "ok", "good", "safe", "legit", "legitimate")
UNIX_SECONDS = (8e8, 2.5e9)  # 1995 to 2049


def reason_to_drop(column: pl.Series, labels: pl.Series, is_normal: pl.Series) -> str | None:
    if column.dtype.is_temporal() and column.dtype != pl.Duration:
        return "a time"
    names = key(column.name), key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column.name))
    if reason := next((why for why, pattern in BY_NAME.items() for name in names if re.fullmatch(pattern, name)), None):
        return reason
    sample = categories(column.drop_nulls().gather_every(column.count() // SAMPLE_SIZE + 1)).drop_nulls()
    if not (numeric := holds_numbers(sample)) or parsed(sample)[1].len():
        for reason, pattern in BY_TEXT.items():
            if sample.str.contains(pattern).sum() > len(sample) / 2:
                return reason
    if _mirrors(column, sample, labels, is_normal, numeric):
        return "a second label"
    if len(sample) < FEWEST_ROWS or sample.n_unique() <= len(sample) / 2:
        return None
    return _reason_in_numbers(parsed(column)[0].drop_nulls()) if numeric else "an id"


def _mirrors(column: pl.Series, sample: pl.Series, labels: pl.Series, is_normal: pl.Series, numeric: bool) -> bool:
    """Whether it is a code for the label, or calls just the normal rows harmless, or is empty in just those."""
    if is_normal.all():
        return False
    if not numeric and sample.is_in(NORMAL_NAMES).any() and (categories(column).is_in(NORMAL_NAMES) == is_normal).all():
        return True
    if len(column) < FEWEST_ROWS:
        return False
    step = len(column) // (2 * SAMPLE_SIZE) + 1
    if not numeric:  # a sample first, which clears most columns
        parts = ((categories(column[::each]), is_normal[::each]) for each in (step, 1))
        return all((text.is_in(HARMLESS).fill_null(True) == normal).all() for text, normal in parts)
    if not 1 < sample.n_unique() <= labels.n_unique():
        return False
    pairs = pl.DataFrame({"value": column, "label": labels, "normal": is_normal}).gather_every(step).unique()
    values = pairs["value"].n_unique()
    return any(
        1 < values == pairs[truth].n_unique() == pairs.n_unique(["value", truth]) for truth in ("label", "normal")
    )


def _reason_in_numbers(values: pl.Series) -> str | None:
    if len(values) and any((values / per_second).is_between(*UNIX_SECONDS).all() for per_second in (1, 1e3, 1e6, 1e9)):
        return "a time"
    is_counter = any((order.diff() == 1).sum() > 0.9 * len(values) for order in (values, values.sort()))
    is_index = values.name.startswith("unnamed_") and (values == values.floor()).all() and values.is_unique().all()
    return "an id" if is_counter or is_index else None
