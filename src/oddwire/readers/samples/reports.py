"""The JSON reports of the Cuckoo and CAPE sandboxes, as a sequence of actions."""

import re
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any

import msgspec

from oddwire.errors import OddwireError
from oddwire.records.masking import ANYWHERE_IN_A_NAME

MOST_ARGUMENTS, LONGEST_ARGUMENT = 3, 200
_SECTION = re.compile(r'"(behavior|info|target|signatures|statistics|CAPE|debug|procmemory)"\s*:\s*[\[{]')
_UNTELLING_NAME = re.compile(f"handle|buffer|data|header|identifier|(process|thread)_?id|{ANYWHERE_IN_A_NAME}", re.I)
_ADDRESS = re.compile(r"0x[0-9a-f]+", re.I)
_QUERY_OR_LOGIN = re.compile(r"(?<=//)[^/@]*@|(?<=\w)\?.*")


class _Call(msgspec.Struct):
    api: str
    arguments: dict[str, Any] | list[dict[str, Any]] = {}
    """Cuckoo 2 has a mapping, and CAPE and Cuckoo 1 a list of names and values."""


class _Process(msgspec.Struct):
    calls: list[_Call] = []


class _Behaviour(msgspec.Struct):
    processes: list[_Process] = []


class _Report(msgspec.Struct):
    behavior: _Behaviour = msgspec.field(default_factory=_Behaviour)


def is_report(head: str) -> bool:
    sections = set(_SECTION.findall(head))
    return (
        head.lstrip().startswith("{")
        and not re.search(r"}\s*\n{", head)
        and ("behavior" in sections or len(sections) > 1)
    )


def actions_in(text: str, name: str) -> str:
    """One to a line. Each call is followed by itself with one argument more, and so on."""
    try:
        processes = msgspec.json.decode(text, type=_Report).behavior.processes
    except (msgspec.DecodeError, RecursionError) as error:
        raise OddwireError(f"{name} is not a Cuckoo or CAPE report: {error}") from None
    return "\n".join(
        action
        for process in processes
        for call in process.calls
        for action in accumulate(islice(_arguments(call), MOST_ARGUMENTS), "{} {}".format, initial=call.api)
    )


def _arguments(call: _Call) -> Iterator[str]:
    """Leave out what differs from run to run, such as handles and addresses, and what may hold a secret."""
    given = call.arguments
    pairs = given.items() if isinstance(given, dict) else ((each.get("name"), each.get("value")) for each in given)
    for name, value in pairs:
        text = " ".join(str(value)[:LONGEST_ARGUMENT].lower().split()) if isinstance(value, str | int) else ""
        if text and not _UNTELLING_NAME.search(str(name)) and not _ADDRESS.fullmatch(text):
            yield _QUERY_OR_LOGIN.sub("", text)
