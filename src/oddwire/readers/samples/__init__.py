"""Reads payloads, files, traces and sandbox reports as samples: strings of bytes or of tokens."""

import warnings
from collections.abc import Iterator, Sequence

import polars as pl

from oddwire.errors import OddwireError, OddwireWarning
from oddwire.readers.inputs import Input, PathLike, Paths, find_inputs
from oddwire.readers.samples.contents import as_text, content_of, text_in
from oddwire.readers.samples.kinds import BYTE_KINDS, Sorted, sorted_out
from oddwire.readers.samples.labels import Labeller
from oddwire.readers.samples.reports import actions_in
from oddwire.readers.samples.streams import capture_streams
from oddwire.readers.samples.traces import traces_in
from oddwire.records.wording import counted, listed

FILES_AT_ONCE, BYTES_AT_ONCE = 2048, 1 << 25


def read_samples(paths: Paths, *, kind: str | None = None, labels: PathLike | None = None) -> pl.DataFrame:
    """Return `sample`, `label` and `content`, which is Binary, or a list of String for traces and reports.

    Streams also have their `service`, and in `client_bytes` how much of the content the client sent.
    """
    return pl.concat(sample_batches(sorted_out(find_inputs(paths), kind), labels))


def sample_batches(found: Sorted, labels: Paths | None = None) -> Iterator[pl.DataFrame]:
    _warn_of([source.name for source in found.others], "of another kind")
    idle: list[str] = []
    labeller, count = Labeller(found.inputs, find_inputs(labels) if labels else found.label_files, bool(labels)), 0
    for rows in _batches(found.inputs, found.kind, labeller):
        if found.kind not in BYTE_KINDS:
            has_calls = rows["content"].list.len() > 0
            idle, rows = idle + rows["sample"].filter(~has_calls).to_list(), rows.filter(has_calls)
        count += len(rows)
        yield rows.select("sample", "label", "content", pl.col("^(service|client_bytes)$"))
    _warn_of(idle, "with no calls")
    if not count:
        raise OddwireError(
            f"found no {found.kind} in {listed([each.name for each in found.inputs], len(found.inputs))}"
        )


def _warn_of(skipped: Sequence[str], why: str) -> None:
    if skipped:
        message = f"skipped {counted(len(skipped), 'file')} {why}: {listed(skipped, len(skipped))}"
        warnings.warn(message, OddwireWarning, stacklevel=3)


def _batches(inputs: Sequence[Input], kind: str, labeller: Labeller) -> Iterator[pl.DataFrame]:
    if kind in ("streams", "requests"):
        for source in inputs:
            label = labeller.of_file(source)
            for rows in capture_streams(source, kind):
                yield rows.with_columns(label=pl.lit(label and as_text(label), pl.String))
        return
    schema = {"sample": pl.String, "label": pl.String, "content": pl.Binary if kind in BYTE_KINDS else pl.String}
    for group in _groups(inputs):
        found = (row for source in group for row in _rows(source, kind, labeller))
        valid = [(as_text(name), label and as_text(label), content) for name, label, content in found]
        rows = pl.DataFrame(valid, schema, orient="row")
        yield rows if kind in BYTE_KINDS else rows.with_columns(pl.col("content").str.extract_all("[^\n]+"))


def _groups(inputs: Sequence[Input]) -> Iterator[list[Input]]:
    group: list[Input] = []
    size = 0
    for source in inputs:
        if len(group) == FILES_AT_ONCE or size > BYTES_AT_ONCE:
            yield group
            group, size = [], 0
        group.append(source)
        size += source.size or 0
    yield group


def _rows(source: Input, kind: str, labeller: Labeller) -> list[tuple[str, str | None, bytes | str]]:
    """Tokens come one to a line, so that there is no Python object for each."""
    if kind == "files":
        return [(source.name, labeller.of_file(source), content_of(source))]
    traces = {None: actions_in(text_in(source), source.name)} if kind == "reports" else traces_in(source, kind)
    if None in traces:
        return [(source.name, labeller.of_file(source), traces[None])]
    labels = labeller.of_lines(source, len(traces))
    return [(f"{source.name}:{at}", label, calls) for (at, calls), label in zip(traces.items(), labels, strict=True)]
