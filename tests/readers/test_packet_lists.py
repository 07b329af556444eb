import shutil
import subprocess

import pytest
from logfiles import read

import oddwire

A, B = "10.0.0.1", "10.0.0.2"
PACKETS = [
    ("aa:bb:cc:00:00:01", "Broadcast", "ARP", 42, f"Who has {B}? Tell {A}"),
    ("Intel_00:00:02", "aa:bb:cc:00:00:01", "ARP", 42, f"{B} is at aa:bb:cc:00:00:02"),
    (A, B, "TCP", 74, "40000  >  443 [SYN] Seq=0"),
    (B, A, "TCP", 74, "https(443) → 40000 [SYN, ACK] Seq=0"),
    (A, B, "TLSv1.3", 514, "Client Hello"),
    (A, B, "TCP", 54, "[TCP Retransmission] 40000 → 443 [FIN, ACK] Seq=1"),
    (B, A, "TCP", 54, "443 → 40000 [FIN, ACK] Seq=1"),
    (A, B, "TLSv1.3", 114, "Application Data"),  # between two connections, so of neither for sure
    (A, B, "TCP", 74, "40001 → 23 [SYN] Seq=0"),
    (B, A, "TCP", 54, "23 → 40001 [RST, ACK] Seq=1"),
    (A, B, "DNS", 74, "Standard query 0x1 A a.example"),
    (A, B, "ICMP", 98, "Echo (ping) request  id=0x1"),
    (B, A, "ICMP", 98, "Echo (ping) reply    id=0x1"),
    ("Cisco_00:00:01", "Spanning-tree", "STP", 60, "Conf. Root"),
]
COLUMNS = ("src_ip", "src_port", "dst_ip", "dst_port", "proto", "src_packets", "dst_packets", "src_bytes", "state")


def test_wiresharks_columns(save):
    rows = [("No.", "Time", "Source", "Destination", "Protocol", "Length", "Info")]
    rows += [(number, number / 10, *packet) for number, packet in enumerate(PACKETS)]
    flows, account = read(save("\n".join(",".join(f'"{cell}"' for cell in row) for row in rows)), "flows", *COLUMNS)
    assert flows == [
        (A, None, B, None, None, 1, 1, 28, "OTH"),
        (A, 40000, B, 443, 6, 3, 2, 600, "SF"),
        (A, None, B, None, 6, 1, 0, 100, None),
        (A, 40001, B, 23, 6, 1, 1, 60, "REJ"),
        (A, None, B, None, 17, 1, 0, 60, "S0"),
        (A, 8, B, 0, 1, 1, 1, 84, "OTH"),
    ]
    assert account.skipped == {"not_ip": 1}
    assert "date of the packets" in account.blind_spots[0]


def test_tsharks_fields(save):
    text = "frame.time_epoch\tip.src\tip.dst\tudp.srcport\tudp.dstport\ticmp.type\ticmp.code\tip.len\n"
    text += f"1700000000.5\t{A}\t{B}\t40000\t69\t\t\t28\n1700000000.6\t{B},{A}\t{A},{B}\t40000\t69\t3\t3\t56,28\n"
    assert read(save(text), "flows", *COLUMNS)[0] == [
        (A, 40000, B, 69, 17, 1, 0, 28, "S0"),
        (B, 3, A, 3, 1, 1, 0, 56, "OTH"),
    ]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (f"6\t{A}\t1\t{B}\t2\t1700000000.5", "-E header=y"),
        ("[Sun Dec 04 04:47:44.1 2005] [core:notice] started", "Apache error log"),
        ("2024/01/02 03:04:05 [error] 7#7: *1 open() failed", "nginx error log"),
        ("2024/01/02 03:04:05 kid1| Starting", "cache.log"),
        ("01/02/2024-03:04:05.000006  [**] [1:2:3] Bad [**]", "eve.json"),
    ],
)
def test_useless_logs_are_refused_with_the_reason(save, line, reason):
    with pytest.raises(oddwire.OddwireError, match=reason):
        oddwire.scan(save(line + "\n"))


FIELDS = "frame.time_epoch ip.src ip.dst ipv6.src ipv6.dst ip.proto tcp.srcport tcp.dstport tcp.flags icmp.type"
SUMMARY = "frame.time_epoch _ws.col.Source _ws.col.Destination _ws.col.Protocol frame.len _ws.col.Info"


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
@pytest.mark.parametrize(("name", "fields"), [("ping-sweep", FIELDS), ("port-sweep", SUMMARY), ("arp-sweep", SUMMARY)])
def test_tshark_shows_the_same_scans_as_the_capture(data, save, name, fields):
    capture = data / "scenarios" / name / "capture.pcap"
    command = ["tshark", "-nr", capture, "-T", "fields", "-E", "header=y", *(f"-e{field}" for field in fields.split())]
    listing = save(subprocess.run(command, check=True, capture_output=True).stdout)
    ours, direct = ([(it.id, it.kind, it.target_count) for it in oddwire.scan(path)] for path in (listing, capture))
    assert ours == direct != []


def test_a_time_that_the_end_of_the_file_cut_is_not_trusted(save):
    text = f"ip.src\tip.dst\tip.proto\tframe.time_epoch\n{A}\t{B}\t6\t1700000000.5\n{A}\t{B}\t6\t170000000"
    flows, account = read(save(text), "flows", "src_packets")
    assert (flows, account.skipped) == ([(1,)], {"cut_off_last_line": 1})
