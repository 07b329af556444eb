"""Keeps credentials in URLs out of every table."""

import polars as pl

MASK = "${1}***"
USER_INFO = r"^((?:[A-Za-z][A-Za-z0-9+.-]*:)?//)[^/?#]*@"
ANYWHERE_IN_A_NAME = "passw|pwd|secret|token|credential|api[_-]?key|sess|cookie|authoriz"
LAST_WORD_OF_A_NAME = "pass|pw|auth|key|sig|signature|sid|otp|pin|jwt"
SECRET_NAME = (
    rf"(?i-u:[\w.\-\[\]%]*(?:{ANYWHERE_IN_A_NAME})[\w.\-\[\]%]*?|(?:[\w.\-]*[_.\-\[])?(?:{LAST_WORD_OF_A_NAME})\]?)"
)
IN_QUERY = rf"((?:[?&#]|%3[Ff]|%26){SECRET_NAME}(?:=|%3[Dd]))[^&#]+"
IN_PATH = rf"(;{SECRET_NAME}=)[^?&;#]+"


def mask_secrets(http: pl.DataFrame) -> pl.DataFrame:
    urls = pl.col("uri", "referrer").str.replace(USER_INFO, f"{MASK}@")
    urls = urls.str.replace_all(IN_QUERY, MASK).str.replace_all(IN_PATH, MASK)
    return http.with_columns(urls, pl.col("host").str.replace(r"^.*@", ""))
