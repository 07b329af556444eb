"""The key with which a site signs its warnings. It never leaves the site's folder."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from oddwire.errors import OddwireError
from oddwire.outputs.files import whole_file
from oddwire.site.folder import Site

KEY_FILE = "signing.key"


def signing_key(site: Site) -> Ed25519PrivateKey:
    path = site.folder / KEY_FILE
    with site.writing():  # or two commands might each make one
        if not path.exists():
            with whole_file(path, private=True) as file:
                file.write(Ed25519PrivateKey.generate().private_bytes_raw().hex().encode() + b"\n")
    try:
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(path.read_text()))
    except (OSError, ValueError):
        raise OddwireError(f"cannot use {path}; restore it, or delete it and give your peers the new key") from None
