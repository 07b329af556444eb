"""Masks the known credential fields of payloads."""

import polars as pl

from oddwire.records.masking import MASK, SECRET_WORD

_BYTE = r"[\x00-\xff]"
# Each pattern's first group stays, and the rest is masked. A byte is the character of the same number.
_FIELDS = (
    rf"({SECRET_WORD}: ?)[^\r\n]+",  # a header, as of HTTP, SIP or RTSP
    rf"({SECRET_WORD}(?:=|%3[Dd]))[^&\s]+",  # a query or a form
    rf'({SECRET_WORD}"\s*:\s*")(?:[^"\\]|\\.)+',  # JSON
    rf'({SECRET_WORD}"\r\n\r\n)[^\r]+',  # a form in parts
    rf"(<[\w:]*{SECRET_WORD}(?: [^<>]*)?>)[^<]+",  # XML
    r"(://)[^/\s@:]*:[^/\s@]*@",
    r"(?im)^((?:PASS|APOP|AUTH|AUTHINFO PASS|\w+ LOGIN|\w+ AUTHENTICATE) )[^\r\n]+",  # FTP, mail, IRC
    r"(?i)(\$4\r\nAUTH\r\n)(?:\$\d+\r\n[^\r]*(?:\r\n)?)+",  # Redis
    r"(?i)(<auth [^<>]*>)[^<]+",  # XMPP
    rf"(0(?:[\x00-\x7f]|\x81{_BYTE}|\x82{_BYTE}{{2}})\x02\x01[\x00\x01]\x04{_BYTE})[ -~]+",  # an SNMP community
    rf"(`{_BYTE}{{1,5}}\x02\x01[\x02\x03]\x04{_BYTE}[ -~]*\x80{_BYTE})[ -~]+",  # LDAP's simple bind
    rf"(\x00p\x00\x00\x00{_BYTE})[ -~]+",  # PostgreSQL
    r"^(\x05[\x01-\x04][\x00-\x03]{1,4}\x01)[\x01-\x40][ -~]+[\x01-\x40][ -~]+",  # SOCKS 5
    rf"(\x10{_BYTE}{{1,2}}\x00(?:\x04MQTT|\x06MQIsdp){_BYTE}[\x40-\x7f\xc0-\xff]){_BYTE}+",  # MQTT with a password
    rf"((?:\x05|\x08AMQ)PLAIN\x00\x00{_BYTE}{{2}})[^\xce]+",  # AMQP, up to the frame's end
    rf"(\x10\x01{_BYTE}{{2}}\x00\x00{_BYTE}\x00{_BYTE}{{2}}\x00\x00{_BYTE}{{3}}[\x70-\x74]){_BYTE}+",  # TDS LOGIN7
)
_SASL, _SASL_ANSWER = r"(?im)^(\w+ )?AUTH(ENTICATE)? ", r"(?m)^()[A-Za-z0-9+/]{6,}={0,2}(\r?)$"
_PROMPT, _TYPED = r"(?i)password( for \S+)?: ?(\r|$)", r"()[ -~]+"
_TELNET = r"^\xff[\xfb-\xfe][\x00-\x31]"  # its prompt may come after a long banner, or in another language


def masked_sides(client: pl.Series, server: pl.Series) -> tuple[pl.Series, pl.Series]:
    """In Telnet, and where the server prompts for a password, all that the client typed is masked."""
    asked, answered = _text(client), _text(server)
    asked = _replaced(asked, asked.str.contains(_SASL), _SASL_ANSWER, MASK + "${2}")
    prompted = answered.str.contains(_PROMPT) & ~answered.str.starts_with("HTTP/")
    asked = _replaced(asked, prompted | asked.str.contains(_TELNET), _TYPED, MASK)
    return _bytes(masked_text(asked)), _bytes(masked_text(answered))


def masked(payloads: pl.Series) -> pl.Series:
    return _bytes(masked_text(_text(payloads)))


def masked_text(text: pl.Series) -> pl.Series:
    for field in _FIELDS:
        text = _replaced(text, text.str.contains(field), field, MASK)
    return text


def _replaced(text: pl.Series, where: pl.Series, pattern: str, mask: str) -> pl.Series:
    """Finding is far cheaper than replacing."""
    rows = where.arg_true()
    return text.scatter(rows, text.gather(rows).str.replace_all(pattern, mask)) if len(rows) else text


def _text(payloads: pl.Series) -> pl.Series:
    return pl.Series([payload.decode("latin-1") for payload in payloads.to_list()], dtype=pl.String)


def _bytes(text: pl.Series) -> pl.Series:
    return pl.Series([each.encode("latin-1") for each in text.to_list()], dtype=pl.Binary)
