"""The grammar of a rule: its header, its options, and the small values within them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MALFORMED = "bad syntax"
LARGEST = (1 << 63) - 1

Options = list[tuple[str, str]]

# A list ends at the first bracket that nothing of it follows. Trying later ones would take for ever on a bad line.
_FIELD = r"((?>(?:!\s*)?\[[^()]*?\](?!\s*[,\]]))|[^\s\[\]()]+)"
_RULE = re.compile(rf"(\w+)\s+([\w-]+)\s+{_FIELD}\s+{_FIELD}\s+(->|<>)\s+{_FIELD}\s+{_FIELD}\s*\((.*)\)\s*(?:#.*)?")
_OPTION = re.compile(r"\s*([\w.-]+)\s*(?::((?:[^;\\]++|\\.)*+))?(?:;|$)\s*")
_QUOTED = re.compile(r'(!?)\s*"(.*)"')
_COMPARISON = re.compile(r"(?:(\d+)\s*(?:<>|-)|(<=|>=|!=|[<>=!]))?\s*(\w+)")


class UnusableError(Exception):
    """A rule cannot be applied whole. The message is the keyword at fault, or another short reason."""


class Header(NamedTuple):
    action: str
    protocol: str
    source: str
    source_ports: str
    arrow: str
    target: str
    target_ports: str


def statements(text: str) -> Iterator[tuple[int, str]]:
    """Yield each with its first line's number. A backslash continues a line."""
    first, parts = 1, []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if (line := line.strip()).endswith("\\") and not line.startswith("#"):
            parts.append(line[:-1])
            continue
        if (statement := "".join([*parts, line])) and not statement.startswith("#"):
            yield first, statement
        first, parts = number + 1, []


def split(statement: str) -> tuple[Header, Options]:
    if not (parts := _RULE.fullmatch(statement)):
        raise UnusableError(MALFORMED)
    body, at, options = parts[8].strip(), 0, []
    while at < len(body):
        if not (option := _OPTION.match(body, at)):
            raise UnusableError(MALFORMED)
        options.append((option[1].lower(), (option[2] or "").strip()))
        at = option.end()
    return Header(parts[1].lower(), parts[2].lower(), *parts.groups()[2:7]), options


def quoted(value: str) -> tuple[bool, str]:
    """Return whether it is negated, and what stands in the quotes."""
    if not (parts := _QUOTED.fullmatch(value)):
        raise ValueError(value)
    return bool(parts[1]), parts[2]


def unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text


def content_bytes(text: str) -> bytes:
    """Hexadecimal stands between bars."""
    parts = re.split(r"(?<!\\)\|", text) if "\\|" in text.replace("\\\\", "") else text.split("|")
    if len(parts) % 2 == 0 or not text or re.search(r'(?<!\\)"', text):
        raise ValueError(text)
    return b"".join(
        bytes.fromhex(part.replace(" ", "")) if number % 2 else unescaped(part).encode(errors="surrogateescape")
        for number, part in enumerate(parts)
    )


def number(text: str, least: int = 0, most: int = (1 << 32) - 1) -> int:
    value = int(text, 16 if "x" in text.lower() else 10)
    if not least <= value <= most:
        raise ValueError(text)
    return value


def comparison(value: str) -> tuple[int, int, bool]:
    """Read 5, >5, !5 or 5<>9 as the least and greatest values that pass, and whether it is negated."""
    if not (parts := _COMPARISON.fullmatch(value)):
        raise ValueError(value)
    bound = number(parts[3], most=LARGEST - 1)
    if parts[1]:
        return number(parts[1]) + 1, bound - 1, False
    ranges = {"<": (0, bound - 1), "<=": (0, bound), ">": (bound + 1, LARGEST), ">=": (bound, LARGEST)}
    return *ranges.get(parts[2], (bound, bound)), parts[2] in ("!", "!=")


def words(value: str) -> list[str]:
    return [word.strip() for word in value.split(",")]
