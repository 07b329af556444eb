"""Rewrites a rule of Snort 3 in the spelling of Suricata."""

import re
from collections.abc import Iterator

from oddwire.matching.buffers import STICKY_NAMES
from oddwire.matching.syntax import Header, Options, UnusableError, words

CONTENT = re.compile(r'(!?\s*"(?:[^"\\]|\\.)*")\s*,(.+)')
NAMES = STICKY_NAMES | {"raw_data": "pkt_data", "bufferlen": "bsize", "rem": "reference"}
HINTS = ("fast_pattern_offset", "fast_pattern_length")


def translated(header: Header, options: Options) -> tuple[Header, Options]:
    """A rule that has neither a `service` nor a comma after a content stays as it is."""
    if not any(name == "service" or (name == "content" and CONTENT.fullmatch(value)) for name, value in options):
        return header, options
    services = [service for name, value in options if name == "service" for service in words(value)]
    options = [part for option in options for part in _parts(*option)]
    if services and header.source_ports == header.target_ports == "any":  # nothing else keeps it to that service
        if len(services) > 1 or header.protocol not in ("tcp", "udp"):
            raise UnusableError("this form of service")
        return header._replace(protocol=services[0]), [*options, ("ip_proto", header.protocol)]
    return header, options


def _parts(name: str, value: str) -> Iterator[tuple[str, str]]:
    if name == "content" and (content := CONTENT.fullmatch(value)):
        yield name, content[1]
        for modifier, _, amount in (word.partition(" ") for word in words(content[2])):
            if modifier not in HINTS:
                yield modifier, amount.strip()
    elif name == "service":
        yield from (("metadata", f"service {service}") for service in words(value))
    else:
        yield NAMES.get(name, name), value
