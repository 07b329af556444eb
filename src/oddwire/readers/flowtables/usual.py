"""Any other table of flows, by the names that its columns usually have."""

from collections.abc import Iterator
from itertools import chain

import polars as pl

from oddwire.readers.flowtables.fields import fill_missing, label, parse_ports, parse_protocol, tcp_flags
from oddwire.readers.flowtables.own import parse_facts
from oddwire.readers.flowtables.tables import Dialect, Records, Source
from oddwire.readers.logs.packet_lists import summaries
from oddwire.readers.pairing import unpaired
from oddwire.readers.pairing.records import COUNTS, IS_ICMP, IS_TCP
from oddwire.readers.text import values
from oddwire.readers.text.delimited import plain_name
from oddwire.readers.text.rows import Rows
from oddwire.readers.text.times import Clock
from oddwire.records.protocols import PSH, SYN, UDP
from oddwire.records.tables import FLOWS, SIDES, STATE, own_strings

_SOURCE, _TARGET = (
    ("src", "source", "client", "orig", "idorig"),
    ("dst", "dest", "destination", "server", "resp", "idresp"),
)


def _either(suffixes: str, source: str, target: str) -> tuple[str, str]:
    """Join each word for a side to each suffix, and add the names that follow no such rule."""
    first, second = (
        " ".join(word + suffix for word in words for suffix in suffixes.split()) for words in (_SOURCE, _TARGET)
    )
    return f"{first} {source}", f"{second} {target}"


_BY_SIDE = {
    "ip": _either(
        "ip addr address ipaddr ipaddress ipv4address ipv6address h host",
        "ipv4srcaddr ipv6srcaddr ipsrc saddr sip src source",
        "ipv4dstaddr ipv6dstaddr ipdst daddr dip dst dest destination",
    ),
    "port": _either("port pt p transportport", "l4srcport portsrc sport spt", "l4dstport portdst dport dsport dpt"),
    "packets": _either(
        "packets pkts",
        "spkts totalfwdpackets totalfwdpacket totfwdpkts src2dstpackets packetsout packetssent pktssent pktstoserver",
        "dpkts totalbackwardpackets totalbwdpackets totbwdpkts dst2srcpackets packetsin packetsreceived pktsreceived "
        "pktstoclient outpkts outpackets",
    ),
    "bytes": _either(
        "ipbytes bytes",
        "sbytes src2dstbytes bytesout bytessent bytestoserver",
        "dbytes dst2srcbytes bytesin bytesreceived bytestoclient outbytes",
    ),
    "payload_bytes": _either(
        "payloadbytes",
        "totallengthoffwdpackets totallengthoffwdpacket totlenfwdpkts",
        "totallengthofbwdpackets totallengthofbwdpacket totlenbwdpkts",
    ),
    "flags": _either("flags tcpflags", "", ""),
}
# Units of a duration, in seconds.
DURATIONS = {
    **dict.fromkeys(("duration", "dur", "durationseconds", "elapsedtimesec"), 1),
    **dict.fromkeys(("durationms", "flowdurationmilliseconds", "bidirectionaldurationms"), 1e-3),
    "flowduration": 1e-6,  # CICFlowMeter
    "eventduration": 1e-9,  # Elastic Common Schema
}
ALIASES = {
    **{name: plain_name(name) for name in FLOWS if name != "flow_id"},
    **{
        f"{side}_{name}": names
        for name, pair in _BY_SIDE.items()
        for side, names in zip(("src", "dst"), pair, strict=True)
    },
    "start": "start starttime stime flowstart flowstartmilliseconds flowstartseconds eventstart firstseen "
    "datefirstseen bidirectionalfirstseenms timestart timestamp ts datetime time",
    "end": "end endtime etime ltime flowend flowendmilliseconds flowendseconds eventend lastseen datelastseen "
    "bidirectionallastseenms timeend",
    "day": "date",
    "duration": " ".join(DURATIONS),
    "proto": "proto ipproto ipprotocol protocolidentifier networkiananumber networktransport transport protocol pro",
    "packets": "packets pkts inpkts inpackets packetdeltacount packetcount totalpackets networkpackets",
    "bytes": "bytes inbytes octets octetdeltacount bytecount totalbytes networkbytes",
    "flags": "flags tcpflags tcpcontrolbits",
    "icmp": "icmptypecodeipv4 icmptype",
    "state": "state connstate",
    "action": "action",
    "label": "label class attack attackcat",
}
DERIVED = {"start", "end", "src_ip", "dst_ip", "src_port", "dst_port", "proto", "state", *COUNTS}
ABOUT_REPLY = {"dst_packets", "dst_bytes", "dst_payload_bytes", "dst_flags"}
PAYLOADS = ("src_payload_bytes", "dst_payload_bytes")
NO_REPLIES = "whether connections were answered, since a table of flows does not say"
MISSING = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N"]
ROWS_JUDGED, ROWS_CARRIED = 100_000, 2_000
EVIDENCE = ("src_ip", "src_port", "dst_ip", "dst_port", "proto", "state", "packets", "src_packets")
FEWEST_CLIENTS = 3  # so that one host's sweep for name servers proves nothing
DENIED = r"(?i)^(?:den[yi]|drop|block|reject|discard)"
MOST_PROBE_PACKETS = 4  # a TCP conversation takes more
LONGEST_HEADERS = 74  # of a SYN on Ethernet


def _convert(source: Source) -> Iterator[Records | pl.DataFrame]:
    is_cic = source.columns.get("duration") == "flowduration" and "src_payload_bytes" in source.columns
    clock = Clock(source.input, source.reading.log_settings, day_first=is_cic or None)
    parsed = (_parse(rows, source, clock) for rows in source.rows())
    first: list[Rows] = []
    while sum(len(rows.frame) for rows in first) < ROWS_JUDGED and (more := next(parsed, None)):
        first.append(more)
    if not first:
        return
    judged = pl.concat((rows.frame for rows in first), how="vertical_relaxed")[:ROWS_JUDGED]
    if carry := source.reading.carry:  # a slice may be a single row, so those before it are judged too
        judged = judged.select(pl.selectors.by_name(EVIDENCE, require_all=False))
        key = " ".join(source.table.names)
        judged = pl.concat([carry.held.get(key, judged.clear()), judged], how="diagonal_relaxed")
        carry.held[key] = own_strings(judged[:ROWS_CARRIED])
    is_one_way, omits_replies = _is_one_way(judged, source), _omits_replies(judged)
    for rows in chain(first, parsed):
        if is_one_way:
            rows.add(dst_packets=pl.lit(0), dst_bytes=pl.lit(0), src_flags=pl.coalesce("src_flags", "flags"))
            yield Records(rows.frame)
        else:
            yield _whole_flows(rows, source, omits_replies)


def _parse(rows: Rows, source: Source, clock: Clock) -> Rows:
    text = pl.selectors.string() - pl.selectors.by_name("label", require_all=False)
    rows.add(pl.when(~text.is_in(MISSING)).then(text))
    for side in SIDES:
        if f"{side}_port" not in rows.frame:
            rows.split_port(side)
    if "day" in rows.frame:  # the date may hold the time too, or leave it to another column
        day = pl.col("day").cast(pl.String)
        time = pl.col("start").cast(pl.String) if "start" in rows.frame else None
        if time is None or rows.frame.select(time.str.contains(r"^\d\d?:").any()).item():
            rows.add(start=day if time is None else day + " " + time)
    rows.addresses("src_ip", "dst_ip")
    rows.times(clock, "start")
    rows.times(clock, "end", required=False)
    if "duration" in rows.frame and "start" in rows.frame and "end" not in rows.frame:
        unit = DURATIONS.get(source.columns["duration"], 1)
        # CICFlowMeter writes -1 for some flows of one packet.
        rows.parse(lambda column: values.seconds(values.reals(column).clip(0) * unit), "bad_duration", "duration")
        rows.add(end=pl.col("start") + pl.col("duration"))
    if source.columns.get("proto") == "protocol" and rows.frame.schema["proto"] == pl.String:
        _name_transports(rows)
    parse_protocol(rows)
    parse_ports(rows, zero_is_echo_reply=False)
    fill_missing(rows, pl.Int64, *COUNTS, "packets", "bytes", "flags", "src_flags", "icmp", "action")
    rows.counts(*COUNTS, "packets", "bytes")
    rows.add(icmp=pl.when(IS_ICMP).then(pl.lit(values.ports(rows.frame["icmp"]))))
    packed = pl.when(pl.col("icmp") > 255).then("icmp")
    rows.add(src_port=pl.coalesce(packed // 256, "src_port"), dst_port=pl.coalesce(packed % 256, "dst_port"))
    rows.add(
        *(tcp_flags(rows.frame[name]).alias(name) for name in ("flags", "src_flags", "dst_flags") if name in rows.frame)
    )
    rows.add(
        label(rows, source.reading.labels),
        src_packets=pl.coalesce("src_packets", "packets"),
        src_bytes=pl.coalesce("src_bytes", "bytes"),
        denied=pl.col("action").cast(pl.String).str.contains(DENIED).fill_null(False),
    )
    return rows


def _name_transports(rows: Rows) -> None:
    """Under "protocol", people also write HTTP or DNS."""
    names = rows.frame.select(protocol=pl.col("proto").drop_nulls().unique())
    names = names.with_columns(number=summaries.proto().cast(pl.String)).drop_nulls()
    rows.add(pl.col("proto").replace(names["protocol"], names["number"]))


def _is_one_way(frame: pl.DataFrame, source: Source) -> bool:
    """Whether a row is one direction: no column is about the reply, and rows mirror others more than by chance."""
    if source.columns.keys() & ABOUT_REPLY:
        return False
    if frame.select(
        pl.col("state").cast(pl.String).is_in(STATE.categories.implode()).any() if "state" in frame else False
    ).item():
        return False
    ends = frame.filter(pl.col("src_port") != pl.col("dst_port"))
    forth, back = ["src_ip", "src_port", "dst_ip", "dst_port"], ["dst_ip", "dst_port", "src_ip", "src_port"]
    mirrored = len(ends.join(ends, left_on=forth, right_on=back, how="semi"))
    return 10 * mirrored > (ends["src_packets"] > MOST_PROBE_PACKETS).sum()


def _omits_replies(frame: pl.DataFrame) -> bool:
    """Whether most hosts' DNS lookups have one packet, as they do where only the opener's packets are counted."""
    lookups = frame.filter(proto=UDP, dst_port=53).group_by("src_ip").agg(lone=pl.median("packets") == 1)
    return len(lookups) >= FEWEST_CLIENTS and 2 * lookups["lone"].sum() > len(lookups)


def _infer_from_totals(rows: Rows, omits_replies: bool) -> None:
    """Work out what counts and flags that may cover both directions still show of the reply."""
    packets, size, flags = pl.col("src_packets"), pl.col("src_bytes"), pl.col("flags")
    is_lone = (pl.col("packets") == 1) & (IS_TCP | (not omits_replies))
    unanswered = is_lone | (IS_TCP & (flags == SYN)) | pl.col("denied")
    rows.add(
        pl.col("dst_packets", "dst_bytes").fill_null(pl.when(unanswered).then(0)),
        src_flags=pl.coalesce("src_flags", pl.when(unanswered).then(flags)),
    )
    fits_headers = (size <= LONGEST_HEADERS * packets.fill_null(2)).fill_null(packets <= 2)
    is_probe = IS_TCP & fits_headers & (packets.fill_null(0) <= MOST_PROBE_PACKETS) & (flags.fill_null(0) & PSH == 0)
    rows.add(**{name: pl.when(is_probe).then(0) for name in PAYLOADS if name not in rows.frame})


def _whole_flows(rows: Rows, source: Source, omits_replies: bool) -> pl.DataFrame:
    if not source.columns.keys() & ABOUT_REPLY:
        _infer_from_totals(rows, omits_replies)
    facts = [name for name in FLOWS if name in rows.frame and name not in DERIVED]
    parse_facts(rows, facts)
    flows = unpaired(rows.frame)
    stated = [
        rows.frame[name].cast(FLOWS[name]).fill_null(flows[name]) if name in flows else rows.frame[name]
        for name in facts
    ]
    if "state" in rows.frame:  # other tools' states have other meanings, and are left out
        stated.append(rows.frame["state"].cast(pl.String).cast(STATE, strict=False).fill_null(flows["state"]))
    flows = flows.with_columns(stated)
    if flows.select(pl.all_horizontal(pl.col("dst_packets", "dst_bytes", "state").is_null()).any()).item():
        source.reading.ledger.blind_spots.append(NO_REPLIES)
    return flows


USUAL = Dialect("flow table", lambda names: True, ALIASES, _convert)
