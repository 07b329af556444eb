"""The information elements that are read, by their numbers in IANA's IPFIX registry, which extends NetFlow v9's."""

REVERSE = 29305  # the enterprise number of RFC 5103's reverse elements
CERT = 6871  # YAF's
CERT_REVERSE = 0x4000

_IANA = {
    1: "bytes",
    2: "packets",
    4: "proto",
    6: "flags",
    7: "src_port",
    8: "src_ipv4",
    11: "dst_port",
    12: "dst_ipv4",
    21: "end_uptime",
    22: "start_uptime",
    23: "post_bytes",
    24: "post_packets",
    27: "src_ipv6",
    28: "dst_ipv6",
    32: "icmp",
    34: "sampling_interval",
    48: "sampler",
    50: "sampler_interval",
    85: "total_bytes",
    86: "total_packets",
    139: "icmpv6",
    145: "template",
    150: "start_seconds",
    151: "end_seconds",
    152: "start_milliseconds",
    153: "end_milliseconds",
    154: "start_ntp",
    155: "end_ntp",
    156: "start_ntp",
    157: "end_ntp",
    158: "start_age",
    159: "end_age",
    160: "boot",
    161: "duration_milliseconds",
    162: "duration_microseconds",
    176: "icmp_type",
    177: "icmp_code",
    178: "icmpv6_type",
    179: "icmpv6_code",
    180: "udp_src_port",
    181: "udp_dst_port",
    182: "tcp_src_port",
    183: "tcp_dst_port",
    231: "initiator_bytes",
    232: "responder_bytes",
    233: "firewall_event",
    298: "initiator_packets",
    299: "responder_packets",
    302: "sampler",
    305: "packets_taken",
    306: "packets_passed_over",
    309: "sample_size",
    310: "population",
    322: "event_seconds",
    323: "event_milliseconds",
    324: "event_ntp",
    325: "event_ntp",
    352: "link_bytes",
    40005: "firewall_event",  # Cisco ASA before version 9
}
_YAF = {14: "first_flags", 15: "later_flags"}
_REVERSIBLE = ("bytes", "packets", "total_bytes", "total_packets", "flags")

NAMES = {
    **{(0, number): name for number, name in _IANA.items()},
    **{(REVERSE, number): f"reverse_{name}" for number, name in _IANA.items() if name in _REVERSIBLE},
    **{(CERT, number): name for number, name in _YAF.items()},
    **{(CERT, CERT_REVERSE | number): f"reverse_{name}" for number, name in _YAF.items()},
}
"""By enterprise and number."""

FRAME_SECTIONS = {(0, 313), (0, 315)}  # the first bytes of a sampled packet, in place of a flow
ADDRESS_SIZES = {"src_ipv4": 4, "dst_ipv4": 4, "src_ipv6": 16, "dst_ipv6": 16}

# NetFlow v5's fixed record, as numbers and sizes. 0 stands for what is not read.
V5_FIELDS = ((8, 4), (12, 4), (0, 8), (2, 4), (1, 4), (22, 4), (21, 4), (7, 2), (11, 2), (0, 1), (6, 1), (4, 1), (0, 9))
