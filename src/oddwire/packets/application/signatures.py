"""How each service's first message begins.

A pattern is up to 16 bytes: 'text' in any letter case, or hex with a dot for any digit, or hex/mask.
The first rule that fits wins. A rule names ports only where the content alone is too common.
"""

from typing import NamedTuple

from oddwire.records.protocols import TCP, UDP


class Rule(NamedTuple):
    service: str
    proto: int
    patterns: str  # alternatives, between bars
    ports: tuple[int, ...] = ()
    after: str = ""  # what the flow must have been taken for so far


GREETED = "greeted"  # FTP and SMTP servers greet alike, so the client's first command decides

_METHODS = "GET|POST|HEAD|PUT|DELETE|CONNECT|PATCH|TRACE|PROPFIND|PROPPATCH|MKCOL|COPY|MOVE|LOCK|UNLOCK|REPORT"
_METHODS += "|SUBSCRIBE|UNSUBSCRIBE|NOTIFY"
_SIP = "'INVITE sip'|'REGISTER sip'|'OPTIONS sip'|'SUBSCRIBE sip'|'NOTIFY sip'|'BYE sip'|'ACK sip'|'SIP/2.0 '"
_DNS = ".. .. 00/78 .. 00 01 00 .. 00 .. 00 .. 00/c0"  # a standard query or its answer, with one question
_DNS_PORTS = (53, 5353, 5355)
_KERBEROS = "6a/fe 8. .. .. 30 8.|6c/fe 8. .. .. 30 8.|6a 81 .. 30 81|7e .. 30 .. a0 03 02 01 05"
_RPC_CALL = ".. .. .. .. 00 00 00 00 00 00 00 02 00 01 86"
_QUIC = "80/80 00 00 00 01|80/80 6b 33 43 cf|80/80 ff 00 00|80/80 fa ce b0|80/80 'Q0' 3. 3.|80/80 'T0' 3. 3."
_SYSLOG = "'<' 3. '>'|'<' 3. 3. '>'|'<1' 3. 3. '>'"


def _before(prefix: str, patterns: str) -> str:
    return "|".join(f"{prefix} {pattern}" for pattern in patterns.split("|"))


RULES = (
    Rule("tls", TCP, "16 03 0. .. .. 01|16 03 0. .. .. 02|17 03 00/fc|80 .. 01 03 0.|80 .. 01 00 02"),
    Rule("sip", TCP, _SIP),
    Rule("rtsp", TCP, "'RTSP/'|'OPTIONS rtsp'|'DESCRIBE rtsp'|'SETUP rtsp'|'PLAY rtsp'|'GET_PARAMETER '"),
    Rule("http2", TCP, "'PRI * HTTP/2.0'"),
    Rule("http", TCP, "'HTTP/1.'|'OPTIONS /'|'OPTIONS * HTTP'|'CONNECT ' 20/a0|'CONNECT ' 40/c0"),
    Rule("http", TCP, "|".join(f"'{name} /'|'{name} http'" for name in _METHODS.split("|"))),
    Rule("ssh", TCP, "'SSH-'"),
    Rule(GREETED, TCP, "'220 '|'220-'"),
    Rule("smtp", TCP, "'EHLO '|'HELO '|'LHLO '"),
    Rule("ftp", TCP, "'USER '|'AUTH '|'FEAT'|'SYST'|'OPTS '|'HOST '|'CLNT '", after=GREETED),
    Rule("ftp", TCP, "'RETR '|'STOR '|'LIST'|'NLST'|'SITE '|'PORT '|'EPRT '|'PASV'|'EPSV'", after=GREETED),
    Rule("smtp", TCP, "'MAIL FROM:'|'RCPT TO:'|'DATA' 0d 0a", after=GREETED),
    Rule("ftp", TCP, "'USER '", (21,)),
    Rule("redis", TCP, "'*' 3. 0d 0a '$'"),
    Rule("pop3", TCP, "'+OK'"),
    Rule("imap", TCP, "'* OK'|'* PREAUTH'"),
    Rule("nntp", TCP, "'MODE READER'|'AUTHINFO '"),
    Rule("nntp", TCP, "'200 '|'201 '", (119,)),
    Rule("irc", TCP, "'NICK '|'CAP LS'|'NOTICE AUTH'|'PING :'|'PRIVMSG '|'JOIN #'"),
    Rule("irc", TCP, "'USER '|'PASS '|':'", (6665, 6666, 6667, 6668, 6669)),
    Rule("xmpp", TCP, "'<stream:stream'"),
    Rule("xmpp", TCP, "'<'", (5222, 5269)),
    Rule("smb", TCP, "00 .. .. .. fc/fc 'SMB'|81 00 00 44 20"),
    Rule("rdp", TCP, "03 00 .. .. .. e0 00 00 00 00 00 'Cooki'|03 00 00 13 0e d0/c0 00 00 .. .. 00 00/fc .. 08 00"),
    Rule("rdp", TCP, "03 00", (3389,)),
    Rule("s7comm", TCP, "03 00 .. .. 02 f0 80 32|03 00 .. .. 02 f0 80 72"),
    Rule("vnc", TCP, "'RFB 00'"),
    Rule("telnet", TCP, "ff fb .. ff|ff fc/fc .. ff f.|ff fd 18|ff fb 01"),
    Rule("socks", TCP, "05 0.|04 01", (1080,)),
    Rule("mysql", TCP, ".. 00 00 00 0a 3. '.'|.. 00 00 00 0a 3. 3. '.'"),
    Rule("postgresql", TCP, "00 00 00 08 04 d2 16|00 00 0. .. 00 03 00 0. 60/e0"),
    Rule("mssql", TCP, "12 01 00 .. 00 00 0. 00 00 00|04 01 00 .. 00 .. 01 00 00 00"),
    Rule("mssql", TCP, "00/e0 00/e6 .. .. .. .. .. 00", (1433,)),
    Rule("ldap", TCP, "30 00/80 02 01 .. 60/f8|30 81 .. 02 01 .. 60/f8|30 84 00 00 .. .. 02 01 .. 60/f8"),
    Rule("ldap", TCP, "30 00/80 02 01 .. 77|30 82 .. .. 02 01 .. 60/f8"),
    Rule("kerberos", TCP, _before("00 00 .. ..", _KERBEROS)),
    Rule("nfs", TCP, "80 00 .. .. .. .. .. .. 00 00 00 00 00 00 00 02", (2049,)),
    Rule("dcerpc", TCP, "05 00 0b .. 10 00 00 00"),
    Rule("amqp", TCP, "'AMQP'"),
    Rule("amqp", TCP, "00/f0 00", (5672,)),
    Rule("mqtt", TCP, "10 .. 00 04 'MQTT'|10 .. .. 00 04 'MQTT'|10 .. 00 06 'MQIsdp'"),
    Rule("git", TCP, "'0' .. .. .. 'git-'"),
    Rule("fix", TCP, "'8=FIX'"),
    Rule("bittorrent", TCP, "13 'BitTorrent prot'"),
    Rule("rtmp", TCP, "03", (1935,)),
    Rule("opcua", TCP, "'HELF' .. .. 00 00|'ACKF' 1c 00 00 00"),
    Rule("modbus", TCP, ".. .. 00 00 00 .. ..", (502,)),
    Rule("modbus", TCP, ".. .. 00 00 00 06 .. 01|.. .. 00 00 00 06 .. 02/fe|.. .. 00 00 00 06 .. 04/fc"),
    Rule("iec104", TCP, "68 04 07 00 00 00|68 04 43 00 00 00"),
    Rule("iec104", TCP, "68", (2404,)),
    Rule("syslog", TCP, _SYSLOG),
    Rule("dns", TCP, ".. .. .. .. .. .. 00", (53,)),
    Rule("dns", TCP, f"00/f0 .. {_DNS}"),
    Rule("dns", UDP, ".. .. .. .. 00", _DNS_PORTS),
    Rule("netbios", UDP, ".. .. .. .. 00 00/fe 00 00/fe", (137,)),
    Rule("netbios", UDP, "10/f8", (138,)),
    Rule("quic", UDP, f"{_QUIC}|08/f8 .. .. .. .. .. .. .. .. 'Q0' 3. 3."),
    Rule("dtls", UDP, "14/fc fe fd/fd 00"),
    Rule("stun", UDP, "00/c0 .. .. .. 21 12 a4 42"),
    Rule("dhcp", UDP, "00/fc 01 06", (67, 68)),
    Rule("dhcpv6", UDP, "0.", (546, 547)),
    Rule("ntp", UDP, "08/38|10/30|20/38", (123,)),
    Rule("ssdp", UDP, "'M-SEARCH * '|'NOTIFY * '|'HTTP/1.1 200'"),
    Rule("sip", UDP, _SIP),
    Rule("snmp", UDP, "30 .. 02 01 00/fe 04|30 81 .. 02 01 00/fe 04|30 82 .. .. 02 01 00/fe 04"),
    Rule("snmp", UDP, "30 .. 02 01 03 30|30 81 .. 02 01 03 30|30 82 .. .. 02 01 03 30"),
    Rule("kerberos", UDP, _KERBEROS),
    Rule("nfs", UDP, f"{_RPC_CALL} a3|{_RPC_CALL} a5"),
    Rule("sunrpc", UDP, _RPC_CALL),
    Rule("syslog", UDP, _SYSLOG),
    Rule("tftp", UDP, "00 01|00 02", (69,)),
    Rule("bittorrent", UDP, "'d1:ad2:'|'d1:rd2:'|'d2:ip6:'|00 00 04 17 27 10 19 80"),
    Rule("dns", UDP, _DNS),
    Rule("wireguard", UDP, "04 00 00 00 .. .. .. .. .. .. .. 00 00 00 00 00"),
    *(
        rule
        for proto in (TCP, UDP)
        for rule in (
            Rule("dnp3", proto, "05 64 .. 40/50"),
            Rule("c37118", proto, "aa 40/fc 00 12"),
            Rule("hartip", proto, "01 00/fe 00 00 .. .. 00 0d 00/fe"),
        )
    ),
)

SERVICES = ("", *dict.fromkeys(rule.service for rule in RULES))
UNKNOWN = 0
