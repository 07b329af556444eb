"""A site's indicators as a STIX 2.1 bundle that carries its own signature, and the way back.

The first object is an identity with the public key and the time of issue. The last is an artifact with the Ed25519
signature of all the rest, taken in a form that no change of layout or encoding alters.
"""

import base64
import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, NamedTuple

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from oddwire.errors import OddwireError
from oddwire.outputs.stix import StixObject, indicator_of, stix_id, stix_object
from oddwire.records.peers import PUBLIC_KEY
from oddwire.records.tables import EPOCH
from oddwire.records.wording import rfc3339

CONTEXT = b"Oddwire shared warnings 1\n"  # so that the key's signature on anything else is no bundle
PATTERN = re.compile(r"\[(?:ipv4-addr|ipv6-addr|domain-name):value = '([\w.:-]{1,253})'\]", re.ASCII)
Time = Annotated[datetime, msgspec.Meta(tz=True)]


class Validity(NamedTuple):
    since: datetime
    until: datetime


class Received(NamedTuple):
    key: str
    issued: datetime
    indicators: list[tuple[str | None, datetime]]
    """Each one's value, if its pattern names just one, and its expiry."""


class _Indicator(msgspec.Struct):
    pattern: str
    valid_until: Time
    revoked: bool = False


def public_text(key: Ed25519PrivateKey) -> str:
    return f"ed25519:{key.public_key().public_bytes_raw().hex()}"


def _signed_part(bundle: StixObject) -> bytes:
    return CONTEXT + json.dumps(bundle, sort_keys=True, separators=(",", ":")).encode()


def signed(indicators: Mapping[str, Validity], key: Ed25519PrivateKey, issued: datetime) -> bytes:
    """Ids derive from the key and the indicators alone."""
    public = public_text(key)
    reference = {"source_name": "oddwire-key", "external_id": public}
    author = stix_object(
        "identity",
        public,
        EPOCH,
        issued,
        name="An Oddwire site",
        identity_class="system",
        external_references=[reference],
    )
    objects = [
        indicator_of(value, public, since, issued, valid_until=rfc3339(until), created_by_ref=author["id"])
        for value, (since, until) in sorted(indicators.items())
    ]
    bundle = {"type": "bundle", "id": stix_id("bundle", f"{public} {issued}"), "objects": [author, *objects]}
    signature = base64.b64encode(key.sign(_signed_part(bundle))).decode()
    seal = {"type": "artifact", "spec_version": "2.1", "id": stix_id("artifact", signature)}
    seal |= {"mime_type": "application/octet-stream", "payload_bin": signature}
    return json.dumps(bundle | {"objects": [author, *objects, seal]}).encode() + b"\n"


def verified(content: bytes, peers: Mapping[str, str]) -> Received:
    """`peers` maps names to keys. An error's message goes after the file's name."""
    try:
        bundle: Any = json.loads(content)
        signature = base64.b64decode(bundle["objects"].pop()["payload_bin"], validate=True)
        author, *objects = bundle["objects"]
        if not PUBLIC_KEY.fullmatch(key := author["external_references"][0]["external_id"]):
            raise ValueError(key)
        if key not in peers.values():
            raise OddwireError(f"bears the key {key}, which is not among the [peers] of the site's settings")
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key.partition(":")[2])).verify(signature, _signed_part(bundle))
        listed = msgspec.convert([one for one in objects if one["type"] == "indicator"], list[_Indicator])
        values = [
            ((found := PATTERN.fullmatch(one.pattern)) and found[1], one.valid_until)
            for one in listed
            if not one.revoked
        ]
        return Received(key, msgspec.convert(author["modified"], Time), values)
    except InvalidSignature:
        raise OddwireError("has a wrong signature: it was changed, or another key signed it") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, msgspec.ValidationError):
        raise OddwireError("is not a signed bundle as oddwire share export writes it") from None
