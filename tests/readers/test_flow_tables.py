import gzip
import json
import os
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from readers.export_messages import CLIENT, SERVER, read

import oddwire
from oddwire.synthetic.stories import capture_of, office, scans

SHOWN = ["src_ip", "src_port", "dst_port", "proto", "src_packets", "dst_packets", "src_bytes", "dst_bytes", "state"]
NOON = datetime(2024, 3, 14, 12, tzinfo=UTC)

BINETFLOW = """\
StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,sTos,dTos,TotPkts,TotBytes,SrcBytes,Label
2024/03/14 12:00:00.000000,1.5,tcp,10.0.0.1,50000,   ->,10.0.0.2,80,FSPA_FSPA,0,0,10,1000,400,flow=Normal
2024/03/14 12:00:01.000000,0,tcp,10.0.0.1,50001,   ->,10.0.0.2,81,S_RA,0,0,2,120,66,flow=Botnet
2024/03/14 12:00:02.000000,0,udp,10.0.0.1,50002,   ->,10.0.0.2,53,INT,0,,3,210,210,
2024/03/14 12:00:03.000000,0,icmp,10.0.0.1,0x0008,  <->,10.0.0.2,0x51a9,ECO,0,0,2,84,42,
2024/03/14 12:00:04.000000,0,icmp,10.0.0.2,0x0d03,   ->,10.0.0.1,0x0104,URFIL,0,,1,70,70,
2024/03/14 12:00:05.000000,0,arp,10.0.0.1,,  who,10.0.0.3,,INT,,,2,84,84,
2024/03/14 12:00:06.000000,0,llc,2e:c0:ef:62:7c:e6,,   ->,ff:ff:ff:ff:ff:ff,,INT,,,1,60,60,
"""
RA = """\
         StartTime      Flgs  Proto            SrcAddr  Sport   Dir            DstAddr  Dport  TotPkts   TotBytes State
   23:59:58.000000              man                  0      0                        0      0        0          0   STA
   23:59:58.000000  e           arp           10.0.0.1          who           10.0.0.2               2         84   CON
   23:59:59.000000  e s         tcp           10.0.0.1.50000     ->           10.0.0.2.81            2        112   RST
   00:00:01.000000  eU          udp        2001:db8::1.50001     ->        2001:db8::2.53            1         90   INT
"""
AWS = """\
2 123456789010 eni-0a 10.0.0.2 10.0.0.1 443 50000 6 4 900 1710417600 1710417660 ACCEPT OK
2 123456789010 eni-0a 10.0.0.1 10.0.0.2 50000 443 6 5 500 1710417600 1710417660 ACCEPT OK
2 123456789010 eni-0a 10.0.0.1 10.0.0.2 50001 23 6 1 44 1710417601 1710417660 REJECT OK
2 123456789010 eni-0a 10.0.0.1 10.0.0.2 0 0 1 1 84 1710417602 1710417660 ACCEPT OK
2 123456789010 eni-0a - - - - - - - 1710417600 1710417660 - NODATA
2 123456789010 eni-0a - - - - - - - 1710417600 1710417660 - SKIPDATA
"""
NFDUMP = """\
ts,te,td,sa,da,sp,dp,pr,flg,ipkt,ibyt,opkt,obyt
2024-03-14 12:00:00,2024-03-14 12:00:01,1.500,10.0.0.1,10.0.0.2,50000,80,TCP,...AP.SF,5,500,0,0
2024-03-14 12:00:00,2024-03-14 12:00:01,1.500,10.0.0.2,10.0.0.1,80,50000,TCP,...AP.SF,4,900,0,0
Summary
flows,bytes,packets,avg_bps,avg_pps,avg_bpp
2,1400,9,0,0,0
"""
USUAL = """\
Timestamp,Source IP,Source Port,Destination IP,Destination Port,Protocol,Duration,spkts,dpkts,sbytes,dbytes,conn_state
2024-03-14T12:00:00Z,10.0.0.1,50000,10.0.0.2,80,TCP,1.5,5,4,500,900,SF
"""
WEB = (CLIENT, 50000, 80, 6, 5, 4, 500, 900, "SF")


def shown(flows):
    return flows.select(SHOWN).rows()


@pytest.mark.parametrize("separator", [",", "\t"])
def test_binetflow(save, separator):
    flows, inspection = read(save(BINETFLOW.replace(",", separator)), labels=True)
    assert shown(flows) == [
        (CLIENT, 50000, 80, 6, None, None, 400, 600, "SF"),
        (CLIENT, 50001, 81, 6, 1, 1, 66, 54, "REJ"),
        (CLIENT, 50002, 53, 17, 3, 0, 210, 0, "S0"),
        (CLIENT, 8, 0, 1, 1, 1, 42, 42, "OTH"),
        (SERVER, 3, 13, 1, 1, 0, 70, 0, "OTH"),
        (CLIENT, None, None, None, 2, 0, 84, 0, "OTH"),
    ]
    assert flows.select("start", "label").row(0) == (NOON, "flow=Normal")
    assert (flows["service"][-1], inspection.skipped, inspection.files) == ("arp", {"not_ip": 1}, {"Argus": 1})


def test_ra_in_columns_with_times_of_day(save):
    os.utime(path := save(RA), (NOON.timestamp(),) * 2)
    flows, inspection = read(path)
    assert shown(flows) == [
        (CLIENT, None, None, None, 1, 1, None, None, "OTH"),
        (CLIENT, 50000, 81, 6, 1, 1, None, None, "REJ"),
        ("2001:db8::1", 50001, 53, 17, 1, 0, 90, 0, "S0"),
    ]
    assert flows["start"].dt.day().to_list() == [14, 14, 15]
    assert flows["src_syn"].null_count() == 3
    assert "without dates" in inspection.warnings[0]


def test_argus_without_a_year_joins_its_status_records(save):
    rows = [
        f"03/14.12:00:{5 * n:02}.0,5,tcp,10.0.0.1,50000,->,10.0.0.2,80,2,3,{state}"
        for n, state in enumerate(["CON", "CON", "FIN"])
    ]
    path = save("\n".join(["StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,SrcPkts,DstPkts,State", *rows]))
    flows, _ = read(path, year=2024, timezone="Europe/Prague")
    assert flows.select("start", "src_packets", "dst_packets", "state").rows() == [(NOON.replace(hour=11), 6, 9, "SF")]


def test_aws_without_a_header(save):
    flows, inspection = read(save(AWS))
    assert shown(flows) == [
        (CLIENT, 50000, 443, 6, 5, 4, 500, 900, None),
        (CLIENT, 50001, 23, 6, 1, 0, 44, 0, "S0"),
        (CLIENT, None, None, 1, 1, 0, 84, 0, "OTH"),
    ]
    assert (inspection.records, inspection.used) == (6, 4)
    assert any("SKIPDATA" in spot for spot in inspection.blind_spots)


def test_aws_in_a_custom_order_as_text_and_parquet(save, tmp_path):
    path = save(
        "tcp-flags protocol dstport srcport pkt-srcaddr srcaddr dstaddr bytes packets start\n"
        "19 6 50000 80 10.0.0.2 10.9.9.9 10.0.0.1 900 4 1710417600\n3 6 80 50000 - 10.0.0.1 10.0.0.2 500 5 1710417600\n"
    )
    pl.read_csv(path, separator=" ", null_values="-").write_parquet(tmp_path / "log")
    for flows, _ in map(read, (path, tmp_path / "log")):
        assert shown(flows) == [WEB]
        assert flows.select("src_rst", "src_ack", "src_psh").row(0) == (0, None, None)


def test_aws_files_are_paired_and_accounted_for_together(save, tmp_path):
    first, second, *_ = AWS.splitlines()
    save(first, "1.log")
    path = save(f"{second}\n{second.replace('50000', 'port')}\n", "2.log")
    flows, inspection = read(tmp_path)
    assert (flows.select("src_packets", "dst_packets").rows(), inspection.first_skipped) == (
        [(5, 4)],
        {"bad_port": f"{path}:2"},
    )


def test_nfdump_csv(save):
    flows, inspection = read(save(NFDUMP + NFDUMP.replace("50000", "50001")))
    assert (shown(flows.sort("src_port"))[0], inspection.records, inspection.used) == (WEB, 4, 4)
    assert (flows["end"][0] - NOON).total_seconds() == 1.5


def test_nfdump_firewall_event_without_an_end(save):
    row = "2024-03-14 12:00:00,1970-01-01 00:00:00,1.8e16,10.0.0.1,10.0.0.2,50000,80,TCP,........,0,81,0,763"
    flows, _ = read(save(f"{NFDUMP.splitlines()[0]}\n{row}\n"))
    assert (flows["end"][0], shown(flows)) == (NOON, [(CLIENT, 50000, 80, 6, None, None, 81, 763, None)])


def test_nfdump_json_with_keys_that_come_late(save):
    common = {"first": "2024-03-14T12:00:00.000", "in_packets": 1, "in_bytes": 40}
    tcp = {**common, "proto": 6, "tcp_flags": "......S.", "src4_addr": CLIENT, "dst4_addr": SERVER, "dst_port": 80}
    ping = {**common, "proto": 58, "icmp_type": 128, "icmp_code": 0, "src6_addr": "2001:db8::1", "dst6_addr": "::1"}
    flows, _ = read(save(json.dumps([*({**tcp, "src_port": 50000 + n} for n in range(500)), ping], indent=1)))
    assert flows["state"].to_list().count("S0") == 500
    assert shown(flows.filter(proto=58)) == [("2001:db8::1", 128, 129, 58, 1, 0, 40, 0, "OTH")]


@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl", "arff"])
def test_own_files_give_the_same_table_and_incidents(save, tmp_path, extension):
    capture, path = save(capture_of([office.work, *scans.LOOK_ALIKES, *scans.ATTACKS])), tmp_path / f"flows.{extension}"
    oddwire.write_flows(capture, path)
    expected, incidents = oddwire.flows(capture), oddwire.scan(capture).incidents
    if extension == "arff":
        expected = expected.with_columns(pl.col("start", "end").dt.truncate("1ms"))
    assert_frame_equal(oddwire.flows(path), expected, check_exact=True)
    again = oddwire.scan(save(gzip.compress(path.read_bytes()), "zipped")).incidents
    assert [(found.id, found.summary) for found in again] == [(found.id, found.summary) for found in incidents] != []


def test_arff_keeps_quotes_and_commas(save, tmp_path):
    name = 'it\'s, "odd" \\ 100%'
    oddwire.flows(save(USUAL)).with_columns(dst_name=pl.lit(name)).write_parquet(tmp_path / "named")
    oddwire.write_flows(tmp_path / "named", tmp_path / "flows.arff")
    assert oddwire.flows(tmp_path / "flows.arff")["dst_name"].to_list() == [name]


@pytest.mark.parametrize(
    "text",
    [
        USUAL,
        "sIP|dIP|sPort|dPort|pro|packets|bytes|flags|\n10.0.0.1|10.0.0.2|50000|80|  6|5|500|FS PA   |\n"
        "10.0.0.2|10.0.0.1|80|50000|  6|4|900|FS PA   |\n",
        "IPV4_SRC_ADDR,L4_SRC_PORT,IPV4_DST_ADDR,L4_DST_PORT,PROTOCOL,IN_BYTES,IN_PKTS,OUT_BYTES,OUT_PKTS,"
        "CLIENT_TCP_FLAGS,SERVER_TCP_FLAGS\n10.0.0.1,50000,10.0.0.2,80,6,500,5,900,4,27,27\n",
        "Date first seen;Proto;Src IP Addr;Src Pt;Dst IP Addr;Dst Pt;Packets;Bytes;Flags\n"
        "2024-03-14 12:00:00;TCP;10.0.0.2;80;10.0.0.1;50000;4;900;.AP.SF\n"
        "2024-03-14 12:00:00;TCP;10.0.0.1;50000;10.0.0.2;80;5;500;.AP.SF\n",
        '{"@timestamp":"2024-03-14T12:00:00Z","source":{"ip":"10.0.0.1","port":50000,"packets":5,"bytes":500},"state":"SF",'
        '"destination":{"ip":"10.0.0.2","port":80,"packets":4,"bytes":900},"network":{"transport":"tcp"}}\n',
    ],
)
def test_usual_names(save, text):
    assert shown(read(save(text))[0]) == [WEB]


def test_cicflowmeter(save):
    flows, _ = read(
        save(
            " Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Flow Duration,"
            " Total Fwd Packets, Total Backward Packets,Total Length of Fwd Packets, Label\n"
            "10.0.0.1,50000,10.0.0.2,53,17,4/7/2017 8:55,2000000,2,0,70,BENIGN\n"
        ),
        labels=True,
    )
    assert flows.select("end", "src_payload_bytes", "src_bytes", "state", "label").rows() == [
        (datetime(2017, 7, 4, 8, 55, 2, tzinfo=UTC), 70, None, "S0", "BENIGN")
    ]


def test_totals_of_connections_do_not_pass_for_unanswered(save):
    rows = "".join(f"1710417600,10.0.0.1,50000,10.0.0.2,53,udp,{packets}\n" for packets in (1, 2))
    flows, inspection = read(save("time,src,sport,dst,dport,proto,packets\n" + rows))
    assert flows.select("dst_packets", "state").rows() == [(0, "S0"), (None, None)]
    assert any("answered" in spot for spot in inspection.blind_spots)


def test_mapping_and_what_is_said_without_it(save, tmp_path):
    path = save(USUAL.replace("Source IP", "Von").replace("Destination IP", "Nach"), "odd.csv")
    with pytest.raises(oddwire.OddwireError, match=r"no column for src_ip and dst_ip.*--column src_ip=NAME"):
        read(path)
    save(USUAL, "usual.csv")
    assert [*read(tmp_path)[1].skipped_files] == [str(path)]
    assert shown(read(tmp_path, columns={"src_ip": "Von", "dst_ip": "Nach"})[0]) == [WEB, WEB]
    with pytest.raises(oddwire.OddwireError, match="has no column 'Vom'"):
        read(path, columns={"src_ip": "Vom"})
    with pytest.raises(oddwire.OddwireError, match="cannot set 'from'"):
        read(path, columns={"from": "Von"})


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("% flowers\n@RELATION iris\n@ATTRIBUTE 'petal length' REAL\n@DATA\n1.5\n", "holds no flows"),
        ("name,age,town\nAnn,40,Brno\n", "holds no flows"),
        ("time,src_ip,src_port,dst_ip,dst_port,proto,query,qtype,rcode,answers\n", "dns table"),
        (USUAL.encode("utf-16"), "UTF-16"),
        (b"PAR1" + bytes(99), "Parquet file that cannot be read"),
        (b"\x0c\xa5\x02\x00" + bytes(99), "nfdump -r"),
    ],
)
def test_refusals(save, content, reason):
    with pytest.raises(oddwire.OddwireError, match=reason):
        read(save(content))


def test_a_bad_row_is_counted_with_its_line(save):
    flows, inspection = read(path := save(BINETFLOW.replace("10.0.0.2,81", "10.0.0.256,81")))
    assert (len(flows), inspection.first_skipped) == (5, {"bad_address": f"{path}:3"})


@settings(max_examples=25)
@given(st.sampled_from([BINETFLOW, RA, AWS, NFDUMP, USUAL]), st.data())
def test_a_damaged_row_never_loses_the_others(save, text, data):
    lines = text.splitlines()
    row = bytearray(lines[data.draw(st.integers(1, len(lines) - 1))].encode())
    for _ in range(data.draw(st.integers(1, 4))):
        place = data.draw(st.integers(0, len(row) - 1))
        row[place : place + 1] = data.draw(
            st.sampled_from([b"", b'"', b",", b" ", b"-", b"\xff", b"9" * 20, b"x", b"\0"])
        )
    sound = read(save(text))[1]
    assert read(save(text.encode() + row + b"\n"))[1].used >= sound.used


@pytest.mark.parametrize("scanned", [False, True])
@pytest.mark.parametrize(
    ("columns", "web", "poll", "probe"),
    [
        ("packets,bytes", "26,9000", "2,230", "2,84"),
        ("packets,bytes", "26,9000", "2,230", "1,44"),
        ("packets", "26", "2", "2"),
        ("bytes", "9000", "230", "84"),
        ("packets,bytes,flags", "26,9000,SAPF", "2,230,", "2,84,SRA"),
        ("flags", "SYN|ACK|PSH", "", "syn"),
        ("state", "SF", "SF", "REJ"),
        ("action", "allow", "allow", "Deny"),
    ],
)
def test_a_plain_table_shows_a_scan_and_nothing_else(save, columns, web, poll, probe, scanned):
    rows = [f"{CLIENT},{SERVER},{40000 + n},{50000 + n},TCP,{web}" for n in range(200)]
    rows += [f"{CLIENT},10.0.1.{n},{40000 + n},161,UDP,{poll}" for n in range(1, 200)]
    rows += [f"10.0.0.66,{SERVER},44444,{port},TCP,{probe}" for port in range(1, 200) if scanned]
    header = f"timestamp,src_ip,dst_ip,src_port,dst_port,protocol,{columns}\n"
    scan = oddwire.scan(save(header + "".join(f"1710417600,{row}\n" for row in rows)))
    assert [(found.kind, found.source) for found in scan] == [("port_scan", "10.0.0.66")] * scanned


def test_replies_far_down_a_table_are_paired(save, monkeypatch):
    monkeypatch.setattr("oddwire.readers.text.lines.CHUNK_SIZE", 40)
    rows = f"1,{CLIENT},50000,{SERVER},53,udp,1\n" * 9 + f"1,{SERVER},53,{CLIENT},50000,udp,1\n"
    flows, _ = read(save("time,src,sport,dst,dport,proto,packets\n" + rows))
    assert flows.select("src_packets", "dst_packets").rows() == [(9, 1)]


@pytest.mark.parametrize("header", ["srcaddr dstaddr srcport dstport interface-id", "src dst sport dport bytes"])
def test_a_table_without_protocols_has_null_ones(save, tmp_path, header):
    flows, inspection = read(path := save(f"{header}\n{CLIENT} {SERVER} 50000 80 900\n"))
    assert flows.select("src_ip", "dst_port", "proto", "service", "state").rows() == [(CLIENT, 80, None, None, None)]
    assert "--column proto=NAME" in inspection.warnings[-1]
    with pytest.warns(oddwire.OddwireWarning):
        oddwire.write_flows(path, tmp_path / "flows.csv")
    assert len(read(tmp_path / "flows.csv")[0]) == 1


def test_counts_of_the_opener_alone_do_not_pass_for_unanswered(save):
    rows = [f"1,10.0.0.{n},50000,10.0.0.53,53,udp,1" for n in range(3)] + [f"1,{CLIENT},50000,{SERVER},23,tcp,1"]
    flows, _ = read(save("\n".join(["time,src,sport,dst,dport,proto,packets", *rows])))
    assert flows["dst_packets"].to_list() == [None, None, None, 0]


def test_a_reply_in_the_next_file_is_paired(save, tmp_path):
    header = "time,src,sport,dst,dport,proto,packets\n"
    save(f"{header}1,{CLIENT},50000,{SERVER},53,udp,1\n", "1.csv")
    save(f"{header}1,{SERVER},53,{CLIENT},50000,udp,1\n", "2.csv")
    assert read(tmp_path)[0].select("src_packets", "dst_packets").rows() == [(1, 1)]


def test_values_as_people_write_them(save):
    rows = ["[::1]:50000,10.0.0.2:3389,RDP,NULL", "::1,10.0.0.2:53,dns,NaN", "::1,10.0.0.2:443,HTTPS,9"]
    flows, _ = read(save("\n".join(["src,dst,protocol,packets", *rows])))
    assert flows.select("src_ip", "src_port", "dst_port", "proto", "src_packets").rows() == [
        ("::1", 50000, 3389, 6, None),
        ("::1", None, 53, 17, None),
        ("::1", None, 443, 6, 9),
    ]
