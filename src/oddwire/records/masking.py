"""Keeps credentials in URLs out of every table."""

import polars as pl

MASK = "${1}***"
USER_INFO = r"(//)[^/?#&]*@"
BEFORE_HOST = r"^()[^/?#]*@"  # as in CONNECT
ANYWHERE_IN_A_NAME = "passw|passphrase|passcode|pwd|secret|token|credential|sess|cookie|authoriz"
AT_THE_END_OF_A_NAME = "pass|pw|auth|key|sig|signature|sid|otp|pin|jwt"
SECRET_NAME = rf"[^&=#?;]*?(?i-u:(?:{ANYWHERE_IN_A_NAME})[\w.\-\[\]%$:]*?|(?:{AT_THE_END_OF_A_NAME})\d*(?:\]|%5D)?)"
IN_QUERY = rf"((?:[?&#]|%3[Ff]|%26){SECRET_NAME}(?:=|%3[Dd]))[^&#]+"
IN_PATH = rf"(;{SECRET_NAME}=)[^?&;#]+"


def mask_secrets(http: pl.DataFrame) -> pl.DataFrame:
    urls = pl.col("uri", "referrer").str.replace_all(USER_INFO, f"{MASK}@").str.replace(BEFORE_HOST, f"{MASK}@")
    urls = urls.str.replace_all(IN_QUERY, MASK).str.replace_all(IN_PATH, MASK)
    return http.with_columns(urls, pl.col("host").str.replace(r"^.*@", ""))
