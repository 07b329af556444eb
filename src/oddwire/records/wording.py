"""Numbers and times as they read in a sentence."""

from collections.abc import Sequence
from datetime import datetime, timedelta


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}{'es' if noun.endswith('s') else 's'}"


def how_often(count: int, span: str) -> str:
    return "once" if count == 1 else f"{counted(count, 'time')} in {span}"


def duration(span: timedelta) -> str:
    for noun, seconds in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if span.total_seconds() >= 2 * seconds:
            return counted(round(span.total_seconds() / seconds), noun)
    return counted(round(span.total_seconds()), "second") if span.total_seconds() >= 1 else "under a second"


def kind_in_words(kind: str) -> str:
    return kind.replace("_", " ").replace("dns", "DNS").replace("arp ", "ARP ")


def rfc3339(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def listed(items: Sequence[str], total: int, most: int = 4) -> str:
    """Name the first few of `total` things."""
    named = [*items[:most]]
    if total > len(named):
        named.append(f"{total - len(named):,} more")
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))


def in_bytes(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= 2 * scale:
            return f"{round(size / scale):,} {unit}"
    return counted(size, "byte")
