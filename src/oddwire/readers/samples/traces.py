"""Traces of system or API calls: numbers, names, a letter for each call, or the output of strace."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from oddwire.errors import OddwireError
from oddwire.readers.inputs import HEAD_SIZE, Input
from oddwire.readers.samples.contents import text_in

LONGEST_NAME = 80
SEPARATORS = ' \t,;|"'
_TO_LINES = str.maketrans(SEPARATORS, "\n" * len(SEPARATORS))
_CALLS = re.compile(rf"[\w{SEPARATORS}]*", re.ASCII)
_FILLED = re.compile(rf"[^\s{SEPARATORS}]")
_LETTERS = re.compile(r"[!-~]+ *")
# A process, up to two times, a call's number and an address may come first.
_BEFORE = r"^(?:\[pid +(\d+)[^\]\n]*\] +|(\d+)(?:<[^>\n]*>)? +)?(?: *[\d:.]+ +)?(?:\(\+ *[\d.]+\) +)?(?:\[[ \w?]+\] +)*"
_STRACE_CALL = re.compile(rf"{_BEFORE}(\w+)\(", re.MULTILINE)
_STRACE_LINE = re.compile(rf"{_BEFORE}(?:\w+\(.*(?:\) += |<unfinished |<detached )|<\.\.\. |--- |\+\+\+ |strace: | > )")
_ATTACHED = re.compile(r"strace: Process (\d+) attached$", re.MULTILINE)


def layout_of(head: str) -> str | None:
    """`strace`, `whole` for one trace, `lines` or `letters` for one to a line, `pairs` of a process and a call."""
    if not (lines := [line for line in head.splitlines() if _FILLED.search(line)]):
        return None
    # The program's own output may stand between the calls.
    if 3 * sum(bool(_STRACE_LINE.match(line)) for line in lines[:60]) > len(lines[:60]):
        return "strace"
    rows = [line.translate(_TO_LINES).split() for line in lines[:200]]
    first, widths = rows[0], Counter(map(len, rows[:-1] or rows))
    if 2 * widths[1] > widths.total() and any(len(row[0]) > LONGEST_NAME for row in rows):
        is_ragged = len(set(map(len, lines[:-1]))) > 1
        return "letters" if is_ragged and all(map(_LETTERS.fullmatch, lines)) else None
    if not all(map(_CALLS.fullmatch, lines[:200])):
        return None
    if len(rows) == 1:
        return "whole" if len(set(first)) < len(first) or all(map(str.isdigit, first)) else None
    if widths.keys() == {1}:
        is_repetitive = len({row[0] for row in rows}) < len(rows)
        return "whole" if is_repetitive and first[0].isdigit() == rows[1][0].isdigit() else None
    if widths.keys() == {2} and all(row[0].isdigit() for row in rows) and not re.search("[\t,;|]", head):
        return "pairs"
    tokens = [token for row in rows for token in row]
    is_table = max(Counter(map(len, rows)).values()) > len(rows) / 2 or _is_header(first, rows[1])
    return None if is_table or 2 * len(set(tokens)) > len(tokens) else "lines"


def _is_header(first: list[str], second: list[str]) -> bool:
    return not any(map(str.isdigit, first)) and any(map(str.isdigit, second))


def traces_in(source: Input, kind: str) -> dict[int | None, str]:
    """Each trace's calls, one to a line. The key is its line or process, or None if it is the whole file."""
    text = text_in(source)
    if "\0" in text:
        raise OddwireError(f"{source.name} is not text, so it holds no trace")
    layout = layout_of(text[:HEAD_SIZE])
    if layout == "strace":
        return {None: _strace_calls(text)}
    if kind == "trace" or (kind == "traces" and layout in ("whole", None)):
        return {None: "\n".join(text.splitlines()).translate(_TO_LINES)}
    lines = {number: line for number, line in enumerate(text.splitlines(), 1) if _FILLED.search(line)}
    if layout == "pairs" and kind == "traces":
        pairs = [line.translate(_TO_LINES).split() for line in lines.values()]
        if any(len(pair) != 2 or not pair[0].isdecimal() for pair in pairs):
            raise OddwireError(f"{source.name} begins with a process and a call on each line, but does not go on so")
        return {int(process): calls for process, calls in _by_process(pairs).items()}
    return {at: "\n".join(line) if layout == "letters" else line.translate(_TO_LINES) for at, line in lines.items()}


def _strace_calls(text: str) -> str:
    """A call counts where it begins. Processes follow one another, since their interleaving is chance."""
    # On a terminal the first process shows its number only while it has company, and it alone is never announced.
    calls, children = _STRACE_CALL.findall(text), set(_ATTACHED.findall(text))
    first = {bracketed for bracketed, _, _ in calls} - children if children else set()
    owned = (("" if bracketed in first else bracketed or bare, call) for bracketed, bare, call in calls)
    return "\n".join(_by_process(owned).values())


def _by_process(calls: Iterable[Iterable[str]]) -> dict[str, str]:
    processes = defaultdict(list)
    for process, call in calls:
        processes[process].append(call)
    return {process: "\n".join(own) for process, own in processes.items()}
