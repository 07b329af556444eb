"""KDD's names for services, by port."""

import polars as pl

from oddwire.records.protocols import FIRST_USER_PORT, ICMP, ICMPV6, TCP, UDP


def _by_port(pairs: str) -> dict[int, str]:
    return {int(port): name for port, name in (pair.split(":") for pair in pairs.split())}


TCP_SERVICES = _by_port(
    "5:rje 7:echo 9:discard 11:systat 13:daytime 15:netstat 20:ftp_data 21:ftp 22:ssh 23:telnet 25:smtp 37:time "
    "42:name 43:whois 53:domain 57:mtp 70:gopher 71:remote_job 79:finger 80:http 84:ctf 87:link 95:supdup "
    "101:hostnames 102:iso_tsap 105:csnet_ns 109:pop_2 110:pop_3 111:sunrpc 113:auth 117:uucp_path 119:nntp "
    "137:netbios_ns 138:netbios_dgm 139:netbios_ssn 143:imap4 150:sql_net 175:vmnet 179:bgp 194:IRC 210:Z39_50 "
    "389:ldap 433:nnsp 443:http_443 512:exec 513:login 514:shell 515:printer 520:efs 530:courier 540:uucp "
    "543:klogin 544:kshell 2784:http_2784 5190:aol 6000:X11 6667:IRC 8001:http_8001"
)
UDP_SERVICES = _by_port("53:domain_u 69:tftp_u 123:ntp_u")
ICMP_SERVICES = _by_port("8:eco_i 0:ecr_i 5:red_i 11:tim_i 3:urp_i")  # by type, which flows keep as the source port
ICMPV6_SERVICES = _by_port("128:eco_i 129:ecr_i 137:red_i 3:tim_i 1:urp_i")

_PROTO, _PORT, _TYPE = pl.col("proto"), pl.col("dst_port"), pl.col("src_port")
_UNNAMED = pl.when(_PORT < FIRST_USER_PORT).then(pl.lit("private")).otherwise(pl.lit("other"))
SERVICE = (
    pl.when(_PROTO == TCP)
    .then(_PORT.replace_strict(TCP_SERVICES, default=_UNNAMED))
    .when(_PROTO == UDP)
    .then(_PORT.replace_strict(UDP_SERVICES, default=_UNNAMED))
    .when(_PROTO == ICMP)
    .then(_TYPE.replace_strict(ICMP_SERVICES, default="other"))
    .when(_PROTO == ICMPV6)
    .then(_TYPE.replace_strict(ICMPV6_SERVICES, default="other"))
    .otherwise(pl.lit("other"))
)
