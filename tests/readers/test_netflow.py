import gzip
import struct
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from readers.export_messages import (
    BASIC,
    CLIENT,
    ENDS,
    SERVER,
    UPTIME,
    VARIABLE,
    a_set,
    data_set,
    message,
    options_template,
    read,
    record,
    template,
    v5,
)

import oddwire
from oddwire.readers.netflow import collector, files, store
from oddwire.synthetic import frames
from oddwire.synthetic.traffic import START, Traffic

COUNTS = ["src_packets", "dst_packets", "src_bytes", "dst_bytes"]
NTP = (START - 10 + 2_208_988_800) << 32
both_versions = pytest.mark.parametrize("version", [9, 10])


def at(seconds):
    return datetime.fromtimestamp(START + seconds, UTC)


def whole(fields, *records, version=10, **header):
    return message(template(fields, version=version), data_set(fields, *records), version=version, **header)


def test_v5_pairs_both_directions(save):
    there = (CLIENT, SERVER, 50000, 80, 6, 5, 500, 0x1B, UPTIME - 3000, UPTIME - 1000)
    back = (SERVER, CLIENT, 80, 50000, 6, 4, 900, 0x1B, UPTIME - 2990, UPTIME - 500)
    flows, inspection = read(save(v5(back) + v5(there)))
    assert flows[:, :12].rows() == [(at(-3), at(-0.5), CLIENT, 50000, SERVER, 80, 6, 5, 4, 500, 900, "SF")]
    assert flows.select("src_syn", "src_rst", "src_payload_bytes").row(0) == (None, 0, None)
    assert (inspection.records, inspection.used, inspection.bytes) == (2, 2, None)


def test_v5_across_a_wrap_of_uptime_and_sampled(save):
    flows, inspection = read(save(v5((*record(), 2, 2**32 - 1000, 500), uptime=2000, sampling=0x4000 | 100)))
    assert flows.select("start", "end", "src_packets", "src_bytes").row(0) == (at(-3), at(-1.5), 300, 30000)
    assert any("1 packet in 100" in spot for spot in inspection.blind_spots)


@pytest.mark.parametrize(
    ("version", "fields", "values"),
    [
        (10, [(150, 4), (151, 4)], (START - 10, START - 4)),
        (10, [(152, 8), (153, 8)], (1000 * START - 10_000, 1000 * START - 4000)),
        (10, [(154, 8), (155, 8)], (NTP, NTP + (6 << 32))),
        (10, [(156, 8), (157, 8)], (NTP, NTP + (6 << 32))),
        (10, [(158, 4), (159, 4)], (10_000_000, 4_000_000)),
        (10, [(152, 8), (161, 4)], (1000 * START - 10_000, 6000)),
        (10, [(153, 8), (162, 4)], (1000 * START - 4000, 6_000_000)),
        (10, [(160, 8), (22, 4), (21, 4)], (1000 * START - 2**32 - 60_000, 50_000, 56_000)),
        (9, [(22, 4), (21, 4)], (UPTIME - 10_000, UPTIME - 4000)),
        (9, [(152, 8), (323, 8)], (1000 * START - 10_000, 1000 * START - 4000)),
    ],
)
def test_time_encodings(save, version, fields, values):
    flows, _ = read(save(whole(BASIC + fields, record() + values, version=version)))
    assert flows.select("start", "end").row(0) == (at(-10), at(-4))


def test_uptimes_need_the_start_time_from_options(save):
    export = whole([*BASIC, (22, 4), (21, 4)], (*record(), 50_000, 56_000))
    assert read(save(export))[0].select("start", "end").row(0) == (at(-6), at(0))
    fields = [(143, 4), (160, 8)]
    options = message(options_template(fields), data_set(fields, (1, 1000 * START - 60_000), template_id=300))
    assert read(save(export + options))[0].select("start", "end").row(0) == (at(-10), at(-4))


def test_variable_reduced_and_enterprise_fields(save):
    fields = [(82, VARIABLE), *ENDS, (1, 4, 9), (7, VARIABLE, 9), (2, 1), (1, 3), (2, 2, 29305), (1, 5, 29305)]
    records = [
        (b"x" * size, *record(port)[:5], 77, b"y" * port, 2, 70000, 3, 2**33) for size, port in ((0, 1), (300, 2))
    ]
    flows, _ = read(save(whole(fields, *records)))
    assert sorted(flows.select("dst_port", *COUNTS).rows()) == [(port, 2, 3, 70000, 2**33) for port in (1, 2)]


def test_ipv6_and_icmp(save):
    fields = [(8, 4), (12, 4), (27, 16), (28, 16), (4, 1), (32, 2), (2, 4)]
    none = ("0.0.0.0", "0.0.0.0")
    flows, inspection = read(
        save(
            whole(
                fields,
                (*none, "2001:db8::2", "2001:db8::1", 58, 129 << 8, 1),
                (*none, "2001:db8::1", "2001:db8::2", 58, 128 << 8, 2),
                (SERVER, CLIENT, "::", "::", 1, 0x0301, 5),
                (*none, "::", "::", 6, 0, 1),
            )
        )
    )
    assert sorted(flows.select("src_ip", "src_port", "dst_port", *COUNTS[:3]).rows()) == [
        (SERVER, 3, 1, 5, 0, None),
        ("2001:db8::1", 128, 129, 2, 1, None),
    ]
    assert inspection.skipped == {"no_addresses": 1}


def test_firewall_events(save):
    event, counted = [*ENDS, (233, 1)], [*ENDS, (233, 1), (231, 4), (232, 4)]
    created_and_denied = whole(event, (*record(80)[:5], 1), (*record(23)[:5], 3), version=9)
    flows, _ = read(save(created_and_denied + whole(counted, (*record(80)[:5], 2, 120, 4000), version=9)))
    assert flows.sort("dst_port").select(*COUNTS, "state").rows() == [
        (None, 0, None, 0, "S0"),
        (None, None, 120, 4000, None),
    ]


def test_running_totals_count_once(save):
    fields = [*ENDS, (86, 4), (85, 4), (150, 4), (151, 4)]
    flows, _ = read(save(whole(fields, *((*record(packets=n), START - 100, START - 100 + n) for n in (10, 30, 30)))))
    assert flows.select("src_packets", "src_bytes").rows() == [(30, 3000)]


def test_totals_of_separate_pings_add_up(save):
    pings = [(CLIENT, SERVER, 0, 8 << 8, 1, 56, 2), (SERVER, CLIENT, 0, 0, 1, 56, 2)] * 2
    flows, _ = read(save(whole([*ENDS, (85, 4), (233, 1)], *pings)))
    assert flows.select("src_bytes", "dst_bytes").rows() == [(112, 112)]


@both_versions
def test_samplers_from_options_that_come_late_and_change(save, version):
    fields, options = [*BASIC, (48, 1)], [(1, 4), (48, 1), (50, 4)]

    def rates(*pairs):
        values = data_set(options, *((7, *pair) for pair in pairs), template_id=300)
        return message(options_template(options, version=version), values, version=version)

    first = whole(fields, (*record(1), 1), (*record(2), 2), (*record(3), 0), version=version)
    flows, _ = read(
        save(first + rates((1, 10), (2, 50)) + rates((1, 20)) + whole(fields, (*record(4), 1), version=version))
    )
    assert flows.sort("dst_port")["src_packets"].to_list() == [30, 150, 3, 60]


@both_versions
@pytest.mark.parametrize("names", [("a", "b"), ("b", "a"), ("one/a", "two/a")])
def test_template_and_data_in_separate_files(save, tmp_path, version, names):
    save(message(template(BASIC, version=version), version=version), names[0])
    save(gzip.compress(message(data_set(BASIC, record()), version=version) + bytes(700)), names[1])
    flows, inspection = read(tmp_path)
    assert (flows["src_bytes"].to_list(), inspection.skipped, inspection.skipped_files) == ([300], {}, {})


def test_files_of_different_exporters_keep_their_own_templates(save, tmp_path):
    other = [*ENDS, (1, 4), (2, 4)]
    for name, fields, seconds in (("a", BASIC, START), ("b", other, START + 86400)):
        save(message(data_set(BASIC, record()), seconds=seconds), f"{name}-data")
        save(message(template(fields), seconds=seconds + 30), f"{name}-template")
    assert read(tmp_path)[0]["src_packets"].to_list() == [3, 300]


@pytest.mark.parametrize("withdrawn", [256, 2])
def test_domains_redefinition_and_withdrawal(save, withdrawn):
    other = [*ENDS, (1, 4), (2, 4)]
    export = [
        whole(BASIC, record(1)),
        message(template(other), domain=1),
        message(data_set(BASIC, record(2))),
        whole(other, record(3)),
        message(a_set(2, struct.pack("!HH", withdrawn, 0)), data_set(BASIC, record(4))),
    ]
    flows, inspection = read(save(b"".join(export)))
    assert flows.sort("dst_port")["src_packets"].to_list() == [3, 3, 300]
    assert inspection.skipped == {"template_never_seen": 1}


@both_versions
@pytest.mark.parametrize("between", [b"", b"\0", bytes(3), bytes(64), b"\xffjunk" * 9])
def test_what_lies_between_messages_loses_none(save, monkeypatch, version, between):
    monkeypatch.setattr(files, "CHUNK_SIZE", 5000)
    export = between.join(whole(BASIC, record(port), version=version) for port in range(1, 2500))
    flows, inspection = read(save(export))
    assert len(flows) == 2499
    assert bool(inspection.skipped) == any(between)


def test_a_cut_message_is_counted_with_its_place(save):
    one = v5((*record(1), 2, 0, 0))
    flows, inspection = read(path := save(one + v5((*record(2), 2, 0, 0), (*record(3), 2, 0, 0))[:-5]))
    assert (len(flows), inspection.first_skipped) == (2, {"malformed_export": f"{path}:byte {len(one)}"})


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (message(template(BASIC)), "only templates"),
        (message(data_set(BASIC, record())), "template is missing"),
        (whole([(2, 4), (56, 6)], (1, 2)), "without IP addresses"),
        (bytes([0, 0, 0, 5, 0, 0, 0, 1]) + bytes(40), "sFlow"),
    ],
)
def test_refusals(save, content, reason):
    with pytest.raises(oddwire.OddwireError, match=reason):
        read(save(content))


def test_caps(save, monkeypatch):
    monkeypatch.setattr(store, "MOST_TEMPLATES", 8)
    monkeypatch.setattr(collector, "MOST_WAITING_BYTES", 3 * collector.WAITING_OVERHEAD)
    orphans = [message(data_set(BASIC, record(), template_id=400 + number)) for number in range(10)]
    flows, inspection = read(save(b"".join([*orphans, *(whole(BASIC, record(n), domain=n) for n in range(1, 11))])))
    assert len(flows) == 10
    assert inspection.evicted == {"templates": 6, "data sets waiting for a template": 8}
    assert inspection.skipped == {"template_never_seen": 10}


def exported(traffic, time, payload, exporter="192.0.2.1", target="192.0.2.9"):
    traffic.send(time, frames.udp(exporter, 40000, target, 2055, payload))


def test_capture_of_two_exporters(save):
    traffic, other = Traffic(), [*ENDS, (1, 4), (2, 4)]
    for port in range(1, 31):
        exported(traffic, port, message(data_set(BASIC, record(port))), f"192.0.2.{1 + port % 2}")
    exported(traffic, 40, message(template(BASIC)))
    exported(traffic, 41, message(template(other)), "192.0.2.2")
    traffic.ask(42, "10.9.9.9", "10.9.9.1", 53)
    flows, inspection = read(save(traffic.pcap()))
    assert flows.sort("dst_port")["src_packets"].to_list() == [300, 3] * 15 + [1]
    assert flows["flow_id"].n_unique() == 31
    assert (inspection.records, inspection.skipped) == (33, {"templates_only": 2})


def test_capture_with_a_fragmented_export(save):
    datagram = frames.udp("192.0.2.1", 40000, "192.0.2.9", 2055, whole(BASIC, *map(record, range(1, 101))))[20:]
    traffic = Traffic()
    pieces = ((datagram[:1480], 0x2000), (datagram[1480:], 1480 // 8))
    traffic.send(0, *(frames.ip("192.0.2.1", "192.0.2.9", 17, piece, identity=7, fragment=at) for piece, at in pieces))
    flows, inspection = read(save(traffic.pcap()))
    assert (len(flows), inspection.records, inspection.used) == (100, 2, 2)


def test_a_forged_export_in_ordinary_traffic_injects_nothing(save):
    traffic = Traffic()
    exported(traffic, 0, whole(BASIC, record()))
    traffic.connect(1, "10.9.9.9", "10.9.9.1", 443)
    assert read(save(traffic.pcap()))[0]["dst_port"].to_list() == [2055, 443]


def test_files_need_no_numba(save):
    script = "import sys, oddwire; assert len(oddwire.flows(sys.argv[1])) == 1 and 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, save(whole(BASIC, record()))], check=True)


RICH = [*BASIC, (6, 1), (22, 4), (21, 4), (154, 8), (34, 4), (82, VARIABLE), (1, 3, 29305)]
OPTIONS = [(302, 4), (160, 8), (305, 4), (306, 4)]
SOUND = [
    v5((*record(), 2, 5, 9)),
    whole(RICH, (*record(), 2, 5, 9, NTP, 10, b"name", 9)),
    message(options_template(OPTIONS), data_set(OPTIONS, (1, 1000 * START, 1, 9), template_id=300)),
    whole(RICH[:-1], (*record(), 2, 5, 9, NTP, 10, b"name"), version=9),
]


@given(st.permutations(SOUND), st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), min_size=1, max_size=12))
def test_damage_never_crashes_or_loses_the_first_message(save, order, changes):
    damaged = bytearray(b"".join(order))
    for place, value in changes:
        damaged[place % len(damaged)] = value
    flows, inspection = read(save(whole(BASIC, record(7), domain=99) + damaged))
    assert 7 in flows["dst_port"]
    assert inspection.used >= len(flows)
