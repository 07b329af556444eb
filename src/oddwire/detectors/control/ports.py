"""The ports on which a client is expected to call the Internet, and the protocols that belong on them."""

import polars as pl

from oddwire.detectors.columns import IS_ICMP, PORT, PROTO
from oddwire.records.protocols import TCP, UDP

_VPNS = (500, 1194, 1701, 1723, 4500, 41641, 51820)
_CALLS = (5004, 5060, 5061, 5349, *range(3478, 3482), *range(8801, 8811), *range(19302, 19310))
_USUAL = (
    *(20, 21, 22, 43, 53, 80, 123, 443, 853, 873, 989, 990, 9418, 11371),  # the web and files
    *(25, 110, 119, 143, 465, 563, 587, 993, 995),  # mail and news
    *(1883, 4244, 5222, 5223, 5228, 5229, 5230, 5242, 5269, 5671, 5672, 5683, 5684, 6697, 8883),  # push and chat
    *(*_VPNS, *_CALLS, 322, 554, 1935, 4070),  # and media
    *(1119, 3074, 3724, 25565, *range(27015, 27051)),  # games
    *(88, 389, 636, 1433, 1521, 3306, 3389, 5432, 5938, 6379, 6443, 6568, 9092, 9093, 9200),  # servers and support
    *(161, 162, 179, 514, 1514, 1812, 1813, 4317, 4318, 5044, 6514, 7547, 9997, 10050, 10051),  # operations
)
_SPARE_WEB = (3128, 8000, 8008, 8080, 8443, 8888)
# The defaults of njRAT, DarkComet, NetWire, Poison Ivy, Metasploit, Quasar, AsyncRAT, Back Orifice and NanoCore.
_OF_TOOLS = (1177, 5552, 1604, 3360, 3460, 4444, 4782, 6606, 7707, 8808, 31337, 54984)
_IRC = range(6660, 6670)
_SERVICE = pl.col("service")

IS_SPARE_WEB_PORT = PORT.is_in(_SPARE_WEB)
IS_ODD_PORT = ~IS_ICMP & ~PORT.is_in([*_USUAL, *_SPARE_WEB])
IS_TOOLS_PORT = (PROTO == TCP) & PORT.is_in(_OF_TOOLS)
IS_CALL_OR_VPN = (PROTO == UDP) & PORT.is_in([*_VPNS, *_CALLS])
IS_IRC = _SERVICE.eq_missing("irc")
FITS_ITS_PORT = IS_IRC & PORT.is_in(_IRC)
# Firewalls leave these open, so other protocols borrow them.
IS_BORROWED_PORT = (PROTO == TCP) & PORT.is_in([53, 80, 443])
# Their ends agree on a port, so it says nothing.
NEGOTIATES_PORTS = _SERVICE.is_in(
    ["bittorrent", "dtls", "ftp-data", "openvpn", "rtmp", "rtsp", "sip", "stun", "wireguard"]
).fill_null(False)
