"""What the kernels leave to libraries: regular expressions, compressed bodies and certificates."""

import hashlib
import re
import warnings
import zlib
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import pcre2

from oddwire.packets.memory import Bytes
from oddwire.rules.kernels.http import LONGEST_BODY
from oddwire.rules.kernels.layout import Buffer
from oddwire.rules.kernels.steps import GAVE_UP, NO_MATCH

MATCH_LIMIT = 3500  # Suricata's
GZIP_OR_ZLIB, BARE_DEFLATE = 47, -15
LONGEST_NAME = 4096
OTHER_ATTRIBUTES = {"1.2.840.113549.1.9.1": "emailAddress", "2.5.4.5": "serialNumber"}


@cache
def pattern(source: bytes) -> Any:
    # The library reads \x as JavaScript does, with exactly two digits.
    short = rb"\\(?:x\{0*([0-9a-fA-F]{1,2})\}|x([0-9a-fA-F])(?![0-9a-fA-F])|.)"
    source = re.sub(short, lambda found: b"\\x" + code.zfill(2) if (code := found[1] or found[2]) else found[0], source)
    try:
        return pcre2.compile(b"(*LIMIT_MATCH=%d)%b" % (MATCH_LIMIT, source), jit=False)
    except pcre2.LibraryError as error:
        raise ValueError(source) from error


def search(sources: Sequence[bytes], arena: Bytes, number: int, start: int, end: int, resume: int) -> int:
    """Return where a match starts and ends, in 32 bits each."""
    compiled = pattern(sources[number])
    compiled.jit_compile()
    try:
        found = compiled.search(arena.data[start:end], resume - start) if resume <= end else None
    except pcre2.LibraryError:
        return GAVE_UP
    return int((start + found.start()) << 32 | start + found.end()) if found else NO_MATCH


def derive(arena: Bytes, buffer: int, start: int, end: int, at: int) -> int:
    """Write a buffer that is made from others at `at`, and return its size or NO_MATCH."""
    source = bytes(arena.data[start:end])
    made = _inflated(source) if buffer == Buffer.BODY else _certificate(source).get(buffer)
    if made is None:
        return NO_MATCH
    arena.data[at : at + len(made)] = made
    return len(made)


def _inflated(body: bytes) -> bytes | None:
    for form in (GZIP_OR_ZLIB, BARE_DEFLATE):
        try:
            return zlib.decompressobj(form).decompress(body, LONGEST_BODY) or None
        except zlib.error:
            continue
    return None


@lru_cache(1 << 10)
def _certificate(der: bytes) -> dict[int, bytes]:
    from cryptography import x509

    fields: dict[int, str] = {Buffer.THUMBPRINT: hashlib.sha1(der, usedforsecurity=False).digest().hex(":")}
    try:
        with warnings.catch_warnings(action="ignore"):  # about what strangers' certificates get wrong
            certificate = x509.load_der_x509_certificate(der)
            serial = certificate.serial_number
            fields[Buffer.SERIAL] = serial.to_bytes(serial.bit_length() // 8 + 1, signed=True).hex(":").upper()
            for buffer, name in ((Buffer.SUBJECT, certificate.subject), (Buffer.ISSUER, certificate.issuer)):
                names = (
                    (OTHER_ATTRIBUTES.get(part.oid.dotted_string, part.rfc4514_attribute_name), part.value)
                    for part in name
                )
                fields[buffer] = ", ".join(f"{label}={value!s}" for label, value in names)
    except (ValueError, TypeError, KeyError, x509.InvalidVersion):
        pass  # what could be read still counts
    return {buffer: text.encode(errors="replace")[:LONGEST_NAME] for buffer, text in fields.items()}
