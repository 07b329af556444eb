"""Keeps credentials in URLs out of every table."""

import polars as pl

MASK = "***"
USER_INFO = r"^((?:[A-Za-z][A-Za-z0-9+.-]*:)?//)[^/?#]*@"
# A parameter whose name holds one of the first words, or ends in one of the second.
SECRET_PARAMETER = (
    r"(?i)((?:[?&;#]|%3F|%26)(?:[\w.\-\[\]%]*(?:passw|pwd|secret|token|credential|api[_-]?key|sess|cookie|authoriz)"
    r"[\w.\-\[\]%]*?|(?:[\w.\-]*[_.\-\[])?(?:pass|pw|auth|key|sig|signature|sid|otp|pin|jwt)\]?)(?:=|%3D))[^&;#\s]+"
)


def mask_secrets(http: pl.DataFrame) -> pl.DataFrame:
    urls = pl.col("uri", "referrer").str.replace(USER_INFO, f"${{1}}{MASK}@")
    return http.with_columns(
        urls.str.replace_all(SECRET_PARAMETER, f"${{1}}{MASK}"), pl.col("host").str.replace(r"^.*@", "")
    )
