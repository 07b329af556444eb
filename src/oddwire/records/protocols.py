"""Protocol numbers and ports, as IANA assigns them."""

ICMP = 1
TCP = 6
UDP = 17
ICMPV6 = 58
SCTP = 132

PROTOCOL_NAMES = {ICMP: "icmp", TCP: "tcp", UDP: "udp", ICMPV6: "icmpv6", SCTP: "sctp"}

FIN, SYN, RST, PSH, ACK, URG = 1, 2, 4, 8, 16, 32

# ICMP questions and their answers, as the Community ID specification pairs them.
ICMP_ANSWERS = {8: 0, 13: 14, 15: 16, 10: 9, 17: 18}
ICMPV6_ANSWERS = {128: 129, 130: 131, 133: 134, 135: 136, 139: 140, 144: 145}
NEIGHBOUR_SOLICITATION = 135

IPV4_MAPPED = 0xFFFF << 32  # IPv4's place among the numbers of IPv6

FIRST_USER_PORT = 1024
FIRST_EPHEMERAL_PORT = 32768  # Linux's; other systems start higher

# Ports from 1024 up on which a listener is far likelier than a client.
COMMON_SERVER_PORTS = (
    *(1080, 1194, 1433, 1434, 1521, 1701, 1723, 1812, 1813, 1883, 1900, 2049, 2222, 2323, 2375, 2376),
    *(3128, 3268, 3306, 3389, 3478, 4500, 5060, 5061, 5222, 5223, 5228, 5353, 5355, 5432, 5555, 5671),
    *(5672, 5900, 5985, 5986, 6379, 6443, 6667, 8000, 8080, 8443, 8883, 8888, 9092, 9100, 9200, 11211, 27017),
)
