"""The settings file, which people edit. Oddwire's own changes keep their comments and layout."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import msgspec
import tomlkit
from msgspec.structs import asdict
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT

from oddwire.errors import OddwireError
from oddwire.outputs.files import whole_file
from oddwire.records.allowances import Allowance
from oddwire.records.decoys import NAME, Decoys
from oddwire.records.destinations import Blocking, Destination
from oddwire.records.networks import Networks
from oddwire.records.peers import require_keys
from oddwire.records.policy import DEFAULT_BUDGET, Group, require_budget
from oddwire.records.settings import LogSettings

EMPTIED = "emptied by oddwire allow --remove"
TEMPLATE = """\
# This site's settings. An option on the command line takes a setting's place.

# Your own networks. While the list is empty they are inferred from the traffic.
home_networks = []

# Your own domains, which `oddwire share` neither tells to peers nor believes of them.
home_domains = []

# The zone of log times that name none.
timezone = "UTC"

# The budget of false alerts, once `oddwire learn` has made a baseline.
false_alarms_per_day = 1

# The flow history keeps so many days of the traffic's own time, in at most so much disk. 0 stores no flows.
history_days = 30
history_gigabytes = 5

# Opt-in detectors to run as well, by name.
detect = []

# Files or folders of Suricata rules and of indicators. A relative path starts at this folder.
# rules = ["local.rules"]
# indicators = ["blocklist.txt"]
# rule_variables = { HTTP_PORTS = "[80,8080]" }

# Hosts that are judged among themselves, perhaps with a part of the budget of their own.
# [groups.guests]
# networks = ["192.168.50.0/24"]
# false_alarms_per_day = 0.2

# What nothing legitimate touches. An inside host that does is a high incident.
# [decoys]
# addresses = ["192.168.0.250"]
# ports = [23, "192.168.0.10:2222"]
# names = ["vault.example.org"]

# The sites whose warnings `oddwire share import` takes, each with what `oddwire share key` prints there.
# [peers]
# branch = "ed25519:..."

# Where `oddwire watch` sends alerts. Each destination has a name, and a file, syslog, webhook or command.
# [destinations.log]
# file = "alerts.jsonl"

# Whether it also blocks attackers, through nftables. Try a dry run first.
# [blocking]
# enabled = true
# dry_run = true

# `oddwire allow` adds entries like this one, and so may you:
# [[allow]]
# kind = "port_scan"
# source = "192.0.2.7"
# reason = "our vulnerability scanner"
# expires = 2030-12-31
"""


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    home_networks: tuple[str, ...] = ()
    """A list of your own networks, as `--home-net`. While it is empty they are inferred."""
    home_domains: tuple[str, ...] = ()
    """A list of your own domains, which `share` neither tells to peers nor believes of them."""
    timezone: str = LogSettings.timezone
    """The zone of log times that name none, as `--timezone`, and of the site's weekly rhythm."""
    detect: tuple[str, ...] = ()
    """A list of opt-in detectors, as `--detect`."""
    rules: tuple[str, ...] = ()
    """A list of files or folders, as `--rules`. A relative path starts at the site."""
    indicators: tuple[str, ...] = ()
    """The same for `--indicators`."""
    rule_variables: dict[str, str] = msgspec.field(default_factory=dict)
    """A table of texts, as `--rule-var`."""
    false_alarms_per_day: float = DEFAULT_BUDGET
    """The budget, as `--false-alarms-per-day`."""
    history_days: Annotated[float, msgspec.Meta(ge=0)] = 30
    """Of flows to keep, counted back from the traffic being read, or from the clock if that is earlier."""
    history_gigabytes: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 5
    """Past it, the oldest flows go. With either at 0 no more are stored."""
    groups: dict[str, Group] = msgspec.field(default_factory=dict)
    """Hosts that are judged among themselves. Others are grouped by their behaviour."""
    decoys: Decoys = msgspec.field(default_factory=Decoys)
    """What nothing legitimate touches."""
    peers: dict[str, str] = msgspec.field(default_factory=dict)
    """A table of the sites whose warnings count here: each name, with what `share key` prints there."""
    allow: tuple[Allowance, ...] = ()
    """An entry of the allow-list. Every part of its scope that is given must match."""
    destinations: dict[Annotated[str, msgspec.Meta(min_length=1)], Destination] = msgspec.field(default_factory=dict)
    """Where `watch` sends alerts. Each has exactly one of `file`, `syslog`, `webhook` and `command`."""
    blocking: Blocking = msgspec.field(default_factory=Blocking)
    """Whether and how `watch` blocks attackers, through nftables."""

    def __post_init__(self) -> None:
        Networks.parse(self.home_networks)
        LogSettings(timezone=self.timezone)
        require_budget(self.false_alarms_per_day)
        require_keys(self.peers)
        if flawed := [name for name in self.home_domains if not NAME.fullmatch(name.lower().removesuffix("."))]:
            raise OddwireError(f"the home domain {flawed[0]!r} is no name; write one like example.org, in ASCII")


def read_settings(path: Path) -> Settings:
    return _settings_in(path, _text(path))


@lru_cache(maxsize=1)  # a long allow-list parses slowly, and a console asks several times a second
def _settings_in(path: Path, text: str) -> Settings:
    return _checked(path, _parsed(path, text))


def add_allowances(path: Path, allowances: Iterable[Allowance]) -> None:
    entries = (document := _document(path)).setdefault("allow", tomlkit.aot())
    for allowance in allowances:
        entries.append({name: value for name, value in asdict(allowance).items() if value is not None})
        if isinstance(entries, AoT):
            entries[-1].trivia.indent = "\n"
    _save(path, tomlkit.dumps(document))


def remove_allowance(path: Path, number: int) -> None:
    entries = (document := _document(path))["allow"]
    if isinstance(entries, AoT):  # a table owns the comments below it, which are about the next one: empty it instead
        for name in [*entries[number - 1]]:
            del entries[number - 1][name]
        entries[number - 1].comment(EMPTIED)
    else:
        del entries[number - 1]
    _save(path, re.sub(rf"(?m)^.*# {EMPTIED}$\n?", "", tomlkit.dumps(document)))


def _save(path: Path, text: str) -> None:
    _settings_in(path, text)
    with whole_file(path) as file:
        file.write(text.encode())


def _document(path: Path) -> tomlkit.TOMLDocument:
    return _parsed(path, _text(path))


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise OddwireError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise OddwireError(f"{path} must be saved as UTF-8, as all TOML is") from None


def _parsed(path: Path, text: str) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(text)
    except TOMLKitError as error:
        raise OddwireError(f"{path} is not valid TOML: {error}") from None


def _checked(path: Path, document: tomlkit.TOMLDocument) -> Settings:
    try:
        return msgspec.convert(document.unwrap(), Settings, strict=False)
    except (msgspec.ValidationError, OddwireError) as error:
        raise OddwireError(f"{path}: {str(error).replace('`$.', '`')}") from None
