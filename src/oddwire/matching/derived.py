"""The buffers that the kernels leave to Python: compressed bodies, certificates and JA3."""

import hashlib
import struct
import warnings
import zlib
from functools import lru_cache

from oddwire.matching.kernels.http import LONGEST_BODY
from oddwire.matching.kernels.layout import Buffer
from oddwire.matching.kernels.steps import NO_MATCH
from oddwire.matching.kernels.tls import SESSION_ID_AT
from oddwire.packets.memory import Bytes

GZIP_OR_ZLIB, BARE_DEFLATE = 47, -15
LONGEST_NAME = 4096
MOST_EXTENSIONS, GROUPS, POINT_FORMATS = 128, b"\0\x0a", b"\0\x0b"
GREASE = frozenset(range(0x0A0A, 0x10000, 0x1010))  # RFC 8701
OTHER_ATTRIBUTES = {"1.2.840.113549.1.9.1": "emailAddress", "2.5.4.5": "serialNumber"}


def derive(arena: Bytes, buffer: int, start: int, end: int, at: int) -> int:
    """Write a buffer that is made from others at `at`, and return its size or NO_MATCH."""
    source = bytes(arena.data[start:end])
    if buffer == Buffer.BODY:
        made = _inflated(source)
    else:
        made = (_ja3 if buffer in (Buffer.JA3, Buffer.JA3_TEXT) else _certificate)(source).get(buffer)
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


def _ja3(hello: bytes) -> dict[int, bytes]:
    """Salesforce's fingerprint of a ClientHello: its version, ciphers, extensions, groups and point formats."""
    _, rest = _vector(hello[SESSION_ID_AT:], 1)
    ciphers, rest = _vector(rest, 2)
    rest, extensions = _vector(_vector(rest, 1)[1], 2)[0], {}
    for _ in range(MOST_EXTENSIONS):
        if len(rest) < 4:
            break
        kind = rest[:2]
        extensions[kind], rest = _vector(rest[2:], 2)
    pairs = (hello[4:6], ciphers, b"".join(extensions), extensions.get(GROUPS, b"")[2:])
    lists = [
        [value for (value,) in struct.iter_unpack("!H", data[: len(data) & -2]) if value not in GREASE]
        for data in pairs
    ]
    text = ",".join("-".join(map(str, values)) for values in (*lists, extensions.get(POINT_FORMATS, b"")[1:])).encode()
    return {Buffer.JA3_TEXT: text, Buffer.JA3: hashlib.md5(text, usedforsecurity=False).hexdigest().encode()}


def _vector(data: bytes, width: int) -> tuple[bytes, bytes]:
    """Return what follows a length of `width` bytes, and the rest."""
    end = width + int.from_bytes(data[:width])
    return data[width:end], data[end:]
