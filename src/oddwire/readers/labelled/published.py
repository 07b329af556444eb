"""The layouts of the public data sets, and how column names are compared."""

import re
from collections.abc import Iterable, Sequence

KDD_BASIC = (
    "duration",
    "protocol_type",
    "service",
    "flag",
    "src_bytes",
    "dst_bytes",
    "land",
    "wrong_fragment",
    "urgent",
)
KDD_CONTENT = (
    *("hot", "num_failed_logins", "logged_in", "num_compromised", "root_shell", "su_attempted", "num_root"),
    *("num_file_creations", "num_shells", "num_access_files", "num_outbound_cmds", "is_host_login", "is_guest_login"),
)
KDD_WINDOWS = (
    *("count", "srv_count", "serror_rate", "srv_serror_rate", "rerror_rate", "srv_rerror_rate", "same_srv_rate"),
    *("diff_srv_rate", "srv_diff_host_rate", "dst_host_count", "dst_host_srv_count", "dst_host_same_srv_rate"),
    *("dst_host_diff_srv_rate", "dst_host_same_src_port_rate", "dst_host_srv_diff_host_rate", "dst_host_serror_rate"),
    *("dst_host_srv_serror_rate", "dst_host_rerror_rate", "dst_host_srv_rerror_rate"),
)
KDD = (*KDD_BASIC, *KDD_CONTENT, *KDD_WINDOWS)
UNSW_RAW = (
    *("srcip", "sport", "dstip", "dsport", "proto", "state", "dur", "sbytes", "dbytes", "sttl", "dttl", "sloss"),
    *("dloss", "service", "sload", "dload", "spkts", "dpkts", "swin", "dwin", "stcpb", "dtcpb", "smean", "dmean"),
    *("trans_depth", "response_body_len", "sjit", "djit", "stime", "ltime", "sinpkt", "dinpkt", "tcprtt", "synack"),
    *("ackdat", "is_sm_ips_ports", "ct_state_ttl", "ct_flw_http_mthd", "is_ftp_login", "ct_ftp_cmd", "ct_srv_src"),
    *("ct_srv_dst", "ct_dst_ltm", "ct_src_ltm", "ct_src_dport_ltm", "ct_dst_sport_ltm", "ct_dst_src_ltm"),
    *("attack_cat", "label"),
)

# Each data set, by columns that only it has.
SIGNATURES = {
    "NSL-KDD": {"dst_host_srv_count", "num_failed_logins", "difficulty"},
    "KDD": {"dst_host_srv_count", "num_failed_logins"},
    "UNSW-NB15": {"sttl", "ct_state_ttl"},
    "CICFlowMeter": {"flow_duration", "flow_iat_mean"},
    "NetFlow-v2": {"l4_dst_port", "l7_proto", "in_pkts"},
}


def key(name: str) -> str:
    """A column's name, less its letter case and punctuation."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_") or name


def data_set_of(columns: Iterable[str]) -> str | None:
    keys = set(map(key, columns))
    return next((name for name, signature in SIGNATURES.items() if signature <= keys), None)


def names_for(row: Sequence[str]) -> Sequence[str] | None:
    """The columns of a data set that is published with no header, if this is one of its rows."""
    if len(KDD) <= len(row) <= len(KDD) + 2 and row[1].strip().lower() in ("tcp", "udp", "icmp"):
        return (*KDD, "label", "difficulty")[: len(row)]
    if len(row) == len(UNSW_RAW) and row[0].count(".") == 3:
        return UNSW_RAW
    return None
