"""The names that rules have for buffers and protocols."""

from typing import NamedTuple

from oddwire.matching.kernels.layout import Buffer, Kind
from oddwire.records.protocols import ICMP, ICMPV6, SCTP, TCP, UDP

TO_CLIENT, TO_SERVER, EITHER = frozenset({False}), frozenset({True}), frozenset({False, True})


class Named(NamedTuple):
    buffer: Buffer
    directions: frozenset[bool] = EITHER
    kind: Kind | None = Kind.HTTP


PAYLOAD = Named(Buffer.PAYLOAD, kind=None)

# A sticky buffer goes before the keywords that look at it.
STICKY = {
    name: named
    for names, named in {
        "pkt_data": PAYLOAD,
        "http.method": Named(Buffer.METHOD, TO_SERVER),
        "http.uri": Named(Buffer.URI, TO_SERVER),
        "http.uri.raw": Named(Buffer.RAW_URI, TO_SERVER),
        "http.request_line http_request_line": Named(Buffer.FIRST_LINE, TO_SERVER),
        "http.response_line http_response_line": Named(Buffer.FIRST_LINE, TO_CLIENT),
        "http.protocol http_protocol": Named(Buffer.PROTOCOL),
        "http.stat_code": Named(Buffer.STATUS, TO_CLIENT),
        "http.stat_msg": Named(Buffer.REASON, TO_CLIENT),
        "http.start http_start": Named(Buffer.START),
        "http.header": Named(Buffer.HEADER),
        "http.header.raw": Named(Buffer.RAW_HEADER),
        "http.header_names http_header_names": Named(Buffer.HEADER_NAMES),
        "http.host": Named(Buffer.HOST, TO_SERVER),
        "http.host.raw": Named(Buffer.RAW_HOST, TO_SERVER),
        "http.user_agent": Named(Buffer.USER_AGENT, TO_SERVER),
        "http.cookie": Named(Buffer.COOKIE),
        "http.referer http_referer": Named(Buffer.REFERER, TO_SERVER),
        "http.accept http_accept": Named(Buffer.ACCEPT, TO_SERVER),
        "http.accept_enc http_accept_enc": Named(Buffer.ACCEPT_ENCODING, TO_SERVER),
        "http.accept_lang http_accept_lang": Named(Buffer.ACCEPT_LANGUAGE, TO_SERVER),
        "http.connection http_connection": Named(Buffer.CONNECTION),
        "http.content_type http_content_type": Named(Buffer.CONTENT_TYPE),
        "http.content_len http_content_len": Named(Buffer.CONTENT_LENGTH),
        "http.server": Named(Buffer.SERVER, TO_CLIENT),
        "http.location": Named(Buffer.LOCATION, TO_CLIENT),
        "http.request_body": Named(Buffer.BODY, TO_SERVER),
        "http.response_body": Named(Buffer.BODY, TO_CLIENT),
        "file.data file_data": Named(Buffer.BODY),
        "dns.query dns_query": Named(Buffer.QUERY, TO_SERVER, Kind.DNS),
        "tls.sni tls_sni": Named(Buffer.SERVER_NAME, TO_SERVER, Kind.TLS),
        "tls.cert_subject tls_cert_subject": Named(Buffer.SUBJECT, EITHER, Kind.TLS),
        "tls.cert_issuer tls_cert_issuer": Named(Buffer.ISSUER, EITHER, Kind.TLS),
        "tls.cert_serial tls_cert_serial": Named(Buffer.SERIAL, EITHER, Kind.TLS),
        "tls.cert_fingerprint tls_cert_fingerprint": Named(Buffer.THUMBPRINT, EITHER, Kind.TLS),
        "ja3.hash ja3_hash": Named(Buffer.JA3, TO_SERVER, Kind.TLS),
        "ja3.string ja3_string": Named(Buffer.JA3_TEXT, TO_SERVER, Kind.TLS),
        "quic.sni": Named(Buffer.QUIC_NAME, TO_SERVER, Kind.FINGERPRINT),
        "ja4.hash": Named(Buffer.JA4, TO_SERVER, Kind.FINGERPRINT),
    }.items()
    for name in names.split()
}

# The older way: a modifier after a content, or a letter after a pattern.
_LEGACY = (
    ("http_uri", "U", "http.uri"),
    ("http_raw_uri", "I", "http.uri.raw"),
    ("http_method", "M", "http.method"),
    ("http_header", "H", "http.header"),
    ("http_raw_header", "D", "http.header.raw"),
    ("http_cookie", "C", "http.cookie"),
    ("http_user_agent", "V", "http.user_agent"),
    ("http_host", "W", "http.host"),
    ("http_raw_host", "Z", "http.host.raw"),
    ("http_stat_code", "S", "http.stat_code"),
    ("http_stat_msg", "Y", "http.stat_msg"),
    ("http_client_body", "P", "http.request_body"),
    ("http_server_body", "Q", "http.response_body"),
)
MODIFIERS = {modifier: STICKY[name] for modifier, _, name in _LEGACY}
STICKY_NAMES = {modifier: name for modifier, _, name in _LEGACY}
LETTERS = {letter: STICKY[name] for _, letter, name in _LEGACY}
HOST_NAMES = (Buffer.HOST, Buffer.RAW_HOST, Buffer.QUERY, Buffer.SERVER_NAME, Buffer.QUIC_NAME)

TRANSPORTS = {
    **dict.fromkeys(("ip", "pkthdr"), tuple(range(256))),
    **dict.fromkeys(("tcp", "tcp-pkt", "tcp-stream"), (TCP,)),
    "udp": (UDP,),
    "icmp": (ICMP, ICMPV6),
    "icmpv4": (ICMP,),
    "icmpv6": (ICMPV6,),
    "sctp": (SCTP,),
}
OTHER_SERVICE_NAMES = {"http1": "http", "ssl": "tls", "krb5": "kerberos", "rfb": "vnc", "pgsql": "postgresql"}
SERVICES_OF = {Kind.HTTP: ("http",), Kind.DNS: ("dns",), Kind.TLS: ("tls",), Kind.FINGERPRINT: ("tls", "quic")}
