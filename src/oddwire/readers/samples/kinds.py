"""Tells from their content what kind of samples some files hold."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from oddwire.errors import OddwireError
from oddwire.readers.captures import is_capture
from oddwire.readers.inputs import Input, head_of
from oddwire.readers.samples.contents import decoded
from oddwire.readers.samples.reports import is_report
from oddwire.readers.samples.traces import layout_of

# Each kind, and what its files are recognised as.
KINDS = {
    "streams": "streams",
    "requests": "streams",
    "files": "files",
    "traces": "traces",
    "trace": "traces",
    "lines": "traces",
    "reports": "reports",
}
BYTE_KINDS = ("streams", "requests", "files", "text")
_LABELS_FILE = re.compile(r"(.*[._-])?(labels?|types|classes)(\.(txt|csv|tsv))?(\.gz)?", re.IGNORECASE)
_LABELS_OF_FILES = re.compile(r"labels\.(txt|csv|tsv)", re.IGNORECASE)
_NOTES = re.compile(r"(readme|licen[cs]e)(\.\w+)?|\.ds_store|thumbs\.db|desktop\.ini|\._.*", re.IGNORECASE)


class Sorted(NamedTuple):
    kind: str
    inputs: list[Input]
    label_files: list[Input]
    others: list[Input]


def kind_of(source: Input) -> str:
    try:
        head = head_of(source)
    except OddwireError:  # it only begins like a compressed file
        return "files"
    if is_capture(head):
        return "streams"
    if is_report(text := decoded(head)):
        return "reports"
    return "traces" if layout_of(text) else "files"


def is_aside(source: Input) -> bool:
    """Whether it is one of the files that lie beside the samples in a folder."""
    return source.from_folder and (holds_labels(_name(source)) or bool(_NOTES.fullmatch(_name(source))))


def sorted_out(inputs: Sequence[Input], kind: str | None = None) -> Sorted:
    """Unless it is given, the kind is that of half the files or more. A folder's other files are skipped."""
    if kind is not None and kind not in KINDS:
        raise OddwireError(f"{kind!r} is no kind of sample; choose from {', '.join(KINDS)}")
    proper = [source for source in inputs if not is_aside(source)] or inputs
    kinds = [] if kind == "files" else [*map(kind_of, proper)]
    if kind is None:
        counts = Counter(kinds)
        kind = next((name for name in ("streams", "reports", "traces") if 2 * counts[name] >= len(kinds)), "files")
    if kind == "files":  # any other name may be a sample's
        label_files = [source for source in inputs if source.from_folder and _LABELS_OF_FILES.fullmatch(_name(source))]
        return Sorted(kind, [source for source in inputs if source not in label_files] or [*inputs], label_files, [])
    found = Sorted(kind, [], [source for source in inputs if source.from_folder and holds_labels(_name(source))], [])
    for source, own in zip(proper, kinds, strict=True):
        fits = own == KINDS[kind] or (own == "files" and KINDS[kind] != "streams" and _is_plain(source, kind))
        if not fits and not source.from_folder:
            raise OddwireError(f"{source.name} holds no {KINDS[kind]}")
        (found.inputs if fits else found.others).append(source)
    if not found.inputs:
        raise OddwireError(f"none of the files holds {KINDS[kind]}")
    return found


def _is_plain(source: Input, kind: str) -> bool:
    """A trace may be too short or too regular to be recognised, and a report's telling sections may come late."""
    text = decoded(head_of(source)).strip()
    if kind == "reports":
        return text.startswith("{")
    return bool(re.fullmatch(r"[\w\s,;|\"]*" if kind == "traces" else r"[^\0]*", text))


def holds_labels(name: str) -> bool:
    return bool(_LABELS_FILE.fullmatch(name))


def _name(source: Input) -> str:
    return PurePath(source.name).name
