"""The JA4 fingerprint of a TLS client, as FoxIO specifies it."""

import hashlib
from functools import lru_cache

from oddwire.packets.application.hello import END_OF_LIST

VERSIONS = {"0304": "13", "0303": "12", "0302": "11", "0301": "10", "0300": "s3", "0002": "s2"}
SERVER_NAME, ALPN = "0000", "0010"


def _hashed(*lists: list[str]) -> str:
    text = "_".join(",".join(values) for values in lists if values)
    return hashlib.sha256(text.encode()).hexdigest()[:12] if lists[0] else "0" * 12


def _letters(protocol: bytes) -> str:
    """Take the first and last bytes of the first ALPN value."""
    if not protocol[:1].isascii():
        return "99"  # as in FoxIO's published values, though their text asks for hex
    return protocol.decode() if protocol.isalnum() else protocol.hex()[::3] or "00"


@lru_cache(1 << 12)
def fingerprint(parts: bytes) -> str:
    """Turn what `read_hellos` found into a JA4, all but the first letter, which names the transport."""
    *lists, rest = parts.hex(" ", 2).split(f"{END_OF_LIST:04x}", 3)
    extensions, ciphers, algorithms = map(str.split, lists)
    version, protocol = rest[1:5], bytes.fromhex(rest[5:])
    name = "d" if SERVER_NAME in extensions else "i"
    counts = f"{min(len(ciphers), 99):02}{min(len(extensions), 99):02}"
    others = [kind for kind in extensions if kind not in (SERVER_NAME, ALPN)]
    summary = VERSIONS.get(version, "00") + name + counts + _letters(protocol)
    return f"{summary}_{_hashed(ciphers)}_{_hashed(others, algorithms)}"
