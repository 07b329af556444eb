"""Keeps credentials in URLs out of every table."""

import polars as pl

from oddwire.records.injections import MARKS, injections

MASK = "${1}***"
USER_INFO = r"(//)[^/?#&]*@"
BEFORE_HOST = r"^()[^/?#]*@"  # as in CONNECT
ANYWHERE_IN_A_NAME = "passw|passphrase|passcode|pwd|secret|token|credential|sess|cookie|authoriz"
AT_THE_END_OF_A_NAME = "pass|pw|auth|key|sig|signature|sid|otp|pin|jwt"
SECRET_WORD = rf"(?i-u:(?:{ANYWHERE_IN_A_NAME})[\w.\-\[\]%$:]*?|(?:{AT_THE_END_OF_A_NAME})\d*(?:\]|%5D)?)"
SECRET_NAME = rf"[^&=#?;]*?{SECRET_WORD}"
MAY_HOLD_A_SECRET = rf"@|{SECRET_WORD}(?:=|%3[Dd])"
IN_QUERY = rf"((?:[?&#]|%3[Ff]|%26){SECRET_NAME}(?:=|%3[Dd]))[^&#]+"
IN_PATH = rf"(;{SECRET_NAME}=)[^?&;#]+"

IN_COMMANDS = (
    r"^()\s*\S+\s*$",  # a lone word may answer a prompt that never came
    r"((?:echo|printf)\s+)(?:\"[^\"]*\"|'[^']*'|[^|;&])*(\|\s*(?:sudo\s+)?(?:\S*/)?(?:(?:ch)?passwd|sudo|su)\b)",
    r"((?:ch)?passwd\b[^|;&]*<<<\s*)(?:\"[^\"]*\"|'[^']*'|\S+)",
    r"(\b(?:sshpass|mysql\w*|useradd|usermod|ftpget|ftpput)\b[^|;&]*?\s-p\s*)(?:\"[^\"]*\"|'[^']*'|\S+)",
    r"(\bcurl\b[^|;&]*?\s(?:-u|--user)\s*|\s--[\w-]*pass(?:word)?[ =]|\bopenssl passwd\s+)[^|;&)]+",
)


def masked_commands(line: pl.Expr) -> pl.Expr:
    """Mask the passwords that shell commands are known to take."""
    for pattern in IN_COMMANDS:
        line = line.str.replace_all(pattern, MASK + "${2}")
    return line


def mask_secrets(http: pl.DataFrame) -> pl.DataFrame:
    urls, size = _masked(pl.concat([http["uri"], http["referrer"]])), len(http)
    return http.with_columns(pl.col("host").str.replace(r"^.*@", ""), uri=urls[:size], referrer=urls[size:])


def _masked(urls: pl.Series) -> pl.Series:
    """Rewrite only the few that may hold a secret, since finding is far cheaper than replacing."""
    rows = urls.str.contains(MAY_HOLD_A_SECRET).arg_true()
    return urls.scatter(rows, _rewritten(urls.gather(rows))) if len(rows) else urls


def _rewritten(urls: pl.Series) -> pl.Series:
    original = urls.unique()
    masked = original.str.replace_all(USER_INFO, f"{MASK}@").str.replace(BEFORE_HOST, f"{MASK}@")
    masked = masked.str.replace_all(IN_QUERY, MASK).str.replace_all(IN_PATH, MASK)
    changes = pl.DataFrame({"uri": original, "masked": masked}).filter(original != masked)
    return urls.replace(changes["uri"], _with_marks(changes)) if len(changes) else urls


def _with_marks(changes: pl.DataFrame) -> pl.Series:
    """Where masking hid an attack, as in a password, name its kind. None of its text stays."""
    attacks, masked = injections(changes["uri"]), changes["masked"]
    if attacks.is_empty():
        return masked
    marks = changes["uri"].replace_strict(attacks["uri"], attacks["attack"].replace(MARKS), default="")
    return masked.zip_with(masked.is_in(injections(masked)["uri"].implode()), masked + marks)
