"""Finds the user's name in the lines of one login attempt, and never what follows it."""

import base64

import polars as pl

SASL = r"^(?i:AUTH|AUTHENTICATE) (?<mechanism>[\w-]+)[ \n](?<response>[A-Za-z0-9+/]+=*)"
IN_CLEAR = (
    r"(?s).*(?:^|\n)(?i:USER|APOP) ([^ \n]+)",
    r"^(?i:LOGIN) \{\d+\+?\}\n([^ \n]+)",
    r'^(?i:LOGIN) "((?:[^"\\\n]|\\.)*)"',
    r'^(?i:LOGIN) ([^ "{\n]+)',
)
# Where each mechanism's first response has it: RFCs 4616, 2195 and 7628, and two that have no RFC.
IN_SASL = {
    "PLAIN": r"^[^\x00]*\x00([^\x00]+)\x00",
    "CRAM-MD5": r"^(.+) [0-9a-f]{32}$",
    "OAUTHBEARER": r"^n,a=([^,\x01]+),",
    "LOGIN": r"^(.+)$",
    "XOAUTH2": r"^user=([^\x01]+)\x01",
}


def _decoded(response: str) -> str:
    digits = response.rstrip("=")
    return base64.b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==").decode(errors="backslashreplace")


def _in_sasl(lines: pl.Series) -> pl.Series:
    found = lines.str.extract_groups(SASL).struct.unnest()
    if not found["response"].count():
        return found["response"]
    decoded = found["response"].map_elements(_decoded, return_dtype=pl.String)
    mechanism = pl.col("mechanism").str.to_uppercase()
    names = (pl.when(mechanism == name).then(decoded.str.extract(pattern)) for name, pattern in IN_SASL.items())
    return found.select(pl.coalesce(names)).to_series()


def user_names(lines: pl.Series) -> pl.Series:
    if not lines.count():
        return lines
    user = pl.coalesce(_in_sasl(lines), *(pl.first().str.extract(pattern) for pattern in IN_CLEAR))
    return lines.to_frame().select(user.str.replace_all(r"\p{Cc}", "\ufffd")).to_series()
