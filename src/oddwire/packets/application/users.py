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


def user_name(lines: pl.Expr) -> pl.Expr:
    mechanism, response = lines.str.extract(SASL, 1).str.to_uppercase(), lines.str.extract(SASL, 2)
    decoded = response.map_elements(_decoded, return_dtype=pl.String)
    in_sasl = (pl.when(mechanism == name).then(decoded.str.extract(pattern)) for name, pattern in IN_SASL.items())
    user = pl.coalesce(*in_sasl, *(lines.str.extract(pattern) for pattern in IN_CLEAR))
    return user.str.replace_all(r"\p{Cc}", "\ufffd")
