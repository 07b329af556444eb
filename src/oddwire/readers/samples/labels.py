"""Labels samples from a labels file, from names like `class.subclass-md5`, or from folders."""

import os
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path, PurePath

from oddwire.errors import OddwireError
from oddwire.readers.inputs import Input, find_inputs
from oddwire.readers.samples.contents import text_in
from oddwire.readers.samples.kinds import holds_labels
from oddwire.readers.text.delimited import cells

UNLABELLED = "unlabelled"
CLASS_IN_NAME = re.compile(r"([^.]+?)(?:\..+)?-[0-9a-f]{32}(?:\.\w+)?", re.IGNORECASE)
_ADFA_NORMAL = re.compile(r"(training|validation)_data_master", re.IGNORECASE)
_NORMAL_FOLDER = re.compile(f"normal|benign|{_ADFA_NORMAL.pattern}", re.IGNORECASE)
_ADFA_ATTACK = re.compile(r"Attack_Data_Master/([^/]+?)(?:_\d+)?/")
_HEADINGS = ("label", "labels", "class", "type", "family", "category")


class Labeller:
    """A labels file has a label for each line of a file of traces, or a name and a label on each line."""

    def __init__(self, inputs: Sequence[Input], label_files: Sequence[Input], were_named: bool) -> None:
        self._by_line: dict[str, list[str]] = {}
        self._by_name: dict[tuple[str, ...], str] = {}
        self._were_named, self._count = were_named, len(inputs)
        for source in label_files or _files_beside(inputs):
            self._read(source, inputs)
        if self._by_name and not any(map(self._listed, inputs)):
            raise OddwireError(f"{label_files[0].name if label_files else 'the labels file'} names none of the samples")
        self._depth = _depth_of_classes({_path(source).parent for source in inputs})

    def of_file(self, source: Input) -> str | None:
        path = _path(source)
        if self._were_named and not self._by_name:
            raise OddwireError(f"{source.name} is labelled by name, so each line of labels needs a name and a label")
        if self._by_name:
            return self._listed(source)
        if match := CLASS_IN_NAME.fullmatch(path.name) or _ADFA_ATTACK.search(path.as_posix()):
            return None if match[1] == UNLABELLED else match[1]
        folder = path.parent.parts[self._depth] if self._depth < len(path.parent.parts) else None
        return "normal" if folder and _ADFA_NORMAL.fullmatch(folder) else folder

    def of_lines(self, source: Input, count: int) -> Sequence[str | None]:
        if not self._by_line:
            return [self.of_file(source)] * count
        own = [name for name in self._by_line if _stem(name) == _stem(source.name)]
        if not own and (len(self._by_line) > 1 or self._count > 1):
            return [None] * count
        labels = self._by_line[name := own[0] if own else next(iter(self._by_line))]
        labels = labels[1:] if len(labels) == count + 1 and labels[0].lower() in _HEADINGS else labels
        if len(labels) != count:
            raise OddwireError(f"{name} has {len(labels):,} labels, but {source.name} has {count:,} traces")
        return labels

    def _listed(self, source: Input) -> str | None:
        """The longest end of its path that is listed, with or without its extension."""
        path = _path(source)
        ends = (parts[at:] for at in range(len(path.parts)) for parts in (path.parts, (*path.parent.parts, path.stem)))
        return next((self._by_name[end] for end in ends if end in self._by_name), None)

    def _read(self, source: Input, samples: Sequence[Input]) -> None:
        lines = [line.strip() for line in text_in(source).splitlines() if line.strip(" \t,;")]
        if not lines:
            raise OddwireError(f"{source.name} holds no labels")
        separator = next((each for each in "\t;," if all(each in line for line in lines[-3:])), None)
        rows = [[cell.strip() for cell in cells(line, separator or "\t")] for line in lines]
        if not separator and all(re.fullmatch(r"(?=\S*[./]\S)\S++ +\S+", line) for line in lines[-3:]):
            rows = [line.rsplit(maxsplit=1) for line in lines]
        elif not separator:
            self._by_line[source.name] = [row[0] for row in rows]
            return
        names_at, labels_at = _columns(rows, samples)
        for row in (row for row in rows if len(row) > max(names_at, labels_at)):
            name, label = _parts(row[names_at]), row[labels_at]
            if name and label and self._by_name.setdefault(name, label) != label:
                raise OddwireError(f"{source.name} gives {'/'.join(name)} two labels")


def _columns(rows: list[list[str]], samples: Sequence[Input]) -> tuple[int, int]:
    """The one that names the most samples, and the one headed as labels or else the first other that is filled."""
    known = {(name,) for path in map(_path, samples) for name in (path.name, path.stem)}
    columns = [*zip_longest(*rows, fillvalue="")]
    hits = [len({_parts(cell)[-1:] for cell in column} & known) for column in columns]
    names_at = hits.index(max(hits))
    others = [at for at, column in enumerate(columns) if at != names_at and any(column[1:] or column)]
    headed = [at for at in others if any(cell.lower() in _HEADINGS for cell in columns[at][:5])]
    return names_at, next(iter(headed or others), len(columns))


def _parts(name: str) -> tuple[str, ...]:
    return PurePath(name.replace("\\", "/")).parts


def _files_beside(inputs: Sequence[Input]) -> list[Input]:
    """The labels that go with files which were named one by one."""
    named = [source for source in inputs if source.size and not source.from_folder]
    stems, folders = {_stem(source.name) for source in named}, {Path(source.name).parent for source in named}
    beside = [path for folder in folders for path in folder.glob("*") if holds_labels(path.name) and path.is_file()]
    own = {str(path) for path in beside if _stem(str(path)) in stems} - {source.name for source in named}
    return find_inputs(sorted(own)) if own else []


def _path(source: Input) -> Path:
    return Path(os.path.abspath(source.name))  # noqa: PTH100  a link is labelled by where it lies


def _stem(name: str) -> str:
    """The name without its last word: `a.1.test` goes with `a.1.labels`, and `100_calls.txt` with `100_types.txt`."""
    return re.sub(r"[._-][a-z]+(\.(txt|csv|tsv))?(\.gz)?$", "", name, flags=re.IGNORECASE)


def _depth_of_classes(folders: set[Path]) -> int:
    """Classes are the folders beside the normal one, or else the first that differ."""
    shared = len(Path(os.path.commonpath(folders)).parts)
    normal = (
        at
        for folder in folders
        for at, name in enumerate(folder.parts)
        if at >= shared - 1 and _NORMAL_FOLDER.fullmatch(name)
    )
    return max(normal, default=shared)
