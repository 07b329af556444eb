"""Logs that are often found beside the useful ones, and why each is not read."""

from functools import partial

from oddwire.readers.refusal import refused
from oddwire.readers.text.lines import UTF16, mostly

REASONS = {
    r"^\[\w{3} \w{3} [ 0-9]{2} [0-9:.]+ [0-9]{4}\] \[[\w:-]+\] ": (
        "is an Apache error log, which does not list requests; give the access log"
    ),
    r"^[0-9/]{10} [0-9:]{8} \[[a-z]+\] [0-9]+#[0-9]+: ": (
        "is an nginx error log, which does not list requests; give the access log"
    ),
    r"^[0-9/]{10} [0-9:.]{8,}(?: kid[0-9]+)?\| ": "is Squid's cache.log, which does not list requests; give access.log",
    r"^[0-9/]+-[0-9:.]+ +(?:\[\w+\] )?\[\*\*\] \[[0-9:]+\] ": "is a fast.log of alerts; give Suricata's eve.json",
}
_ADDRESS = r"(?:[^\t]*\t)*?[0-9]+(?:\.[0-9]+){3}"
TWO_ADDRESSES = rf"^{_ADDRESS}\t{_ADDRESS}(?:\t|$)"
NO_HEADER = (
    "is a table with no header, so its columns are unknown; put their names on a first line, "
    "as tshark does with -E header=y and zeek-cut with -m"
)


def _lacks_header(head: bytes) -> bool:
    return mostly(TWO_ADDRESSES, head.partition(b"\n")[0])


FORMATS = (
    *(refused("other log", partial(mostly, pattern), why) for pattern, why in REASONS.items()),
    refused(
        "UTF-16 text",
        lambda head: head.startswith(UTF16),
        "is UTF-16 text; save it as UTF-8, or convert it with: iconv -f UTF-16 -t UTF-8",
    ),
    refused("table with no header", _lacks_header, NO_HEADER),
)
