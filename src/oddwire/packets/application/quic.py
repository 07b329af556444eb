"""Opens a QUIC client's Initial packets (RFCs 9000, 9001 and 9369), whose keys anyone can derive."""

import hmac
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

LONGEST_HELLO = 1 << 14
KEY_LABELS = ((b" key", 16), (b" iv", 12), (b" hp", 16))
ACK, ACK_WITH_ECN, CRYPTO = 2, 3, 6


class Version(NamedTuple):
    salt: str
    label: bytes = b"quic"
    initial_type: int = 0


_FINAL = Version("38762cf7f55934b34d179ae6a4c80cadccbb7f0a")
_DRAFT_23 = Version("c3eef712c72ebb5a11a7d2432bb46365bef9f502")
_DRAFT = 0xFF00_0000
VERSIONS = {
    1: _FINAL,
    0x6B3343CF: Version("0dede3def700a6db819381be6e269dcbf9bd2ed9", b"quicv2", 1),
    0xFACEB002: _DRAFT_23,  # Meta's mvfst
    **dict.fromkeys(range(_DRAFT + 23, _DRAFT + 29), _DRAFT_23),
    **dict.fromkeys(range(_DRAFT + 29, _DRAFT + 33), Version("afbfec289993d24c9e9786f19c6111e04390a899")),
    **dict.fromkeys(range(_DRAFT + 33, _DRAFT + 35), _FINAL),
}


def _expand(secret: bytes, label: bytes, size: int) -> bytes:
    """HKDF-Expand-Label, for at most one block."""
    info = size.to_bytes(2) + bytes([6 + len(label)]) + b"tls13 " + label + b"\0"
    return hmac.digest(secret, info + b"\x01", "sha256")[:size]


def initial_keys(version: Version, connection_id: bytes) -> tuple[bytes, bytes, bytes]:
    """Return the client's key, nonce and header key."""
    secret = _expand(hmac.digest(bytes.fromhex(version.salt), connection_id, "sha256"), b"client in", 32)
    key, nonce, header_key = (_expand(secret, version.label + name, size) for name, size in KEY_LABELS)
    return key, nonce, header_key


def _number(data: bytes, at: int) -> tuple[int, int]:
    size = 1 << (data[at] >> 6)
    return int.from_bytes(data[at : at + size]) & ((1 << 8 * size - 2) - 1), at + size


def _decrypt(packet: bytes, number_at: int, version: Version, connection_id: bytes) -> bytes:
    key, nonce, header_key = initial_keys(version, connection_id)
    mask = Cipher(algorithms.AES(header_key), modes.ECB()).encryptor().update(packet[number_at + 4 : number_at + 20])
    first = packet[0] ^ mask[0] & 0x0F
    size = (first & 3) + 1
    number = int.from_bytes(packet[number_at : number_at + size]) ^ int.from_bytes(mask[1 : 1 + size])
    header = bytes([first]) + packet[1:number_at] + number.to_bytes(size)
    return AESGCM(key).decrypt((int.from_bytes(nonce) ^ number).to_bytes(12), packet[len(header) :], header)


def _crypto_frames(frames: bytes) -> Iterator[tuple[int, bytes]]:
    while frames := frames.lstrip(b"\0\x01"):  # padding and pings
        kind, at = frames[0], 1
        if kind == CRYPTO:
            offset, at = _number(frames, at)
            size, at = _number(frames, at)
            yield offset, frames[at : at + size]
            at += size
        elif kind in (ACK, ACK_WITH_ECN):
            for _ in range(3):
                ranges, at = _number(frames, at)
            for _ in range(1 + 2 * ranges + 3 * (kind == ACK_WITH_ECN)):
                at = _number(frames, at)[1]
        else:
            return
        frames = frames[at:]


@dataclass
class Handshake:
    """One client's ClientHello, which may come in any order over several datagrams."""

    time: int
    connection_id: bytes | None = None
    pieces: dict[int, bytes] = field(default_factory=dict)

    def add(self, datagram: bytes) -> bytes | None:
        """Return the ClientHello once it is whole."""
        with suppress(IndexError, InvalidTag):  # cut short or forged
            while datagram and (size := self._packet(datagram)):
                datagram = datagram[size:]
        hello = b""
        for offset, piece in sorted(self.pieces.items()):
            hello += piece[len(hello) - offset :] if offset <= len(hello) else b""
        return hello if len(hello) >= 4 + int.from_bytes(hello[1:4]) else None

    def _packet(self, data: bytes) -> int:
        version = VERSIONS.get(int.from_bytes(data[1:5]))
        if not version or data[0] >> 4 & 0b1011 != 0b1000 | version.initial_type:
            return 0
        connection_id = data[6 : 6 + data[5]]
        at = 6 + len(connection_id)
        token_size, at = _number(data, at + 1 + data[at])
        size, at = _number(data, at + token_size)
        try:
            frames = _decrypt(data[: at + size], at, version, self.connection_id or connection_id)
            self.connection_id = self.connection_id or connection_id
        except InvalidTag:  # the keys stay when the server picks its own id, but follow that of a Retry
            frames = _decrypt(data[: at + size], at, version, connection_id)
            self.connection_id, self.pieces = connection_id, {}
        for offset, piece in _crypto_frames(frames):
            if offset < LONGEST_HELLO and len(piece) > len(self.pieces.get(offset, b"")):
                self.pieces[offset] = piece
        return at + size
