import gzip
import json
import shutil
import subprocess

import polars as pl
import pytest
from hypothesis import example, given, strategies

import oddwire
from oddwire import OddwireError, OddwireWarning, read_samples
from oddwire.readers.samples import contents
from oddwire.readers.samples.credentials import masked_sides
from oddwire.readers.samples.traces import layout_of
from oddwire.synthetic.traffic import Traffic

MD5 = "0123456789abcdef" * 2
CALLS = ["open", "read", "read", "close"]
STRACE = """\
101   12:00:00.000001 openat(AT_FDCWD, "/etc/hosts", O_RDONLY) = 3
101   12:00:00.000002 read(3,  <unfinished ...>
102   12:00:00.000003 write(1, "read(3) = 0\\n", 12) = 12 <0.000010>
101   12:00:00.000004 <... read resumed>"x", 1) = 1
102   12:00:00.000005 --- SIGCHLD {si_signo=SIGCHLD} ---
101   12:00:00.000006 exit_group(0)     = ?
101   12:00:00.000007 +++ exited with 0 +++
"""


def contents_of(path, **options):
    return read_samples(path, **options)["content"].to_list()


def labels_of(path, **options):
    return read_samples(path, **options)["label"].to_list()


@pytest.mark.parametrize("separator", [" ", ",", ", ", ";", "\t", "\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_trace_is_read_however_it_is_saved(save, separator, encoding):
    assert contents_of(save((separator.join(CALLS) + "\n").encode(encoding))) == [CALLS]


def test_traces_one_to_a_line_take_their_labels_from_beside_them(save, tmp_path):
    calls = save(gzip.compress(b"1,2,2,1\n\n2,2\n1,1,2\n"), "100_calls.txt.gz")
    save("worm\r\nspy\r\nworm\r\n", "100_types.txt")
    save("open=1\nread=2\n", "index.txt")
    with pytest.warns(OddwireWarning, match="skipped 1 file"):
        rows = read_samples(tmp_path).rows()
    assert rows == [(f"{calls}:1", "worm", [*"1221"]), (f"{calls}:3", "spy", [*"22"]), (f"{calls}:4", "worm", [*"112"])]
    assert labels_of(calls) == ["worm", "spy", "worm"]
    with pytest.raises(OddwireError, match=r"has 2 labels, but .* has 3 traces"):
        read_samples(calls, labels=save("worm\nspy\n", "short"))


@given(strategies.text("ab1 ,\n\x1f\xa0\0("))
@example("a\nb\n\x1f\nc")
def test_any_text_has_a_layout_or_none(text):
    assert layout_of(text) in (None, "strace", "whole", "lines", "letters", "pairs")


def test_a_letter_may_stand_for_a_call(save):
    lines = ["ab" * 50, "a;c", "abc" * 9, "b"]
    assert contents_of(save("\n".join(lines))) == [[*line] for line in lines]


def test_lines_of_a_process_and_a_call_give_a_trace_for_each_process(save):
    assert contents_of(save("7 5\n8 4\n7 3\n8 4\n")) == [["5", "3"], ["4", "4"]]


@pytest.mark.parametrize("text", [STRACE, STRACE.replace("101   ", "").replace("102  ", "[pid   102]")])
def test_strace_counts_each_call_once_and_keeps_processes_apart(save, text):
    assert contents_of(save(text)) == [["openat", "read", "exit_group", "write"]]


def test_strace_on_a_terminal_keeps_the_first_process_whole(save):
    lines = ["fork(strace: Process 8 attached", ") = 8", "[pid 8] read() = 0", "[pid 7] wait4() = 8", "exit() = ?"]
    assert contents_of(save("\n".join(lines))) == [["fork", "wait4", "exit", "read"]]


def test_the_stacks_of_strace_are_passed_over(save):
    assert contents_of(save(("read(3) = 0\n" + " > /lib/libc.so.6(open+0x1) [0x2]\n" * 5) * 2)) == [["read"] * 2]


def test_a_trace_with_no_calls_is_skipped(save, tmp_path):
    for name, text in {"a": "1 2 1", "b": "2 2", "c": ""}.items():
        save(text, name)
    with pytest.warns(OddwireWarning, match="skipped 1 file with no calls"):
        assert contents_of(tmp_path) == [[*"121"], [*"22"]]


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_the_options_of_strace_do_not_change_the_trace(tmp_path):
    for number, options in enumerate(["-q", "-f", "-ftt", "-fr", "-fttt -T -i -n", "-t -r -y"]):
        if subprocess.run(["strace", *options.split(), "-o", tmp_path / str(number), "true"]).returncode:
            pytest.skip("no right to trace")
    first, *others = contents_of(tmp_path)
    assert (first[0], first[-1]) == ("execve", "exit_group")
    assert others == [first] * 5


@pytest.mark.parametrize("listed", [False, True])
def test_a_sandbox_action_is_also_given_without_its_last_arguments(save, listed):
    given = {"key_handle": 12, "base": "0x7ffe", "regkey": "HKCU\\Run", "password": "hunter2", "url": "http://a/b?c=d"}
    arguments = [{"name": name, "value": value} for name, value in given.items()] if listed else given
    report = {"info": {}, "behavior": {"processes": [{"calls": [{"api": "Set", "arguments": arguments}]}]}}
    assert contents_of(save(json.dumps(report, indent=2))) == [["Set", "Set hkcu\\run", "Set hkcu\\run http://a/b"]]
    with pytest.raises(OddwireError, match="not a Cuckoo or CAPE report"):
        read_samples(save(json.dumps(report)[:-9]))


def test_files_are_taken_as_they_lie_up_to_a_limit(save, monkeypatch):
    packed = gzip.compress(bytes(range(256)))
    assert contents_of([save(packed, "a"), save(packed[:20], "b"), save(b"", "c")]) == [packed, packed[:20], b""]
    monkeypatch.setattr(contents, "LARGEST_FILE", 100)
    with pytest.raises(OddwireError, match="is larger than"):
        read_samples(save(packed))


@pytest.mark.parametrize(
    "layout",
    [
        {"normal/a": "normal", "worm/2024/b": "worm"},
        {"test/Benign/a": "Benign", "train/worm/b": "worm"},
        {"normal/a/b": "normal", "normal/c/d": "normal"},
        {"traces/a": None, "traces/b": None},
        {f"unlabelled.http-{MD5}": None, f"worm.slammer-{MD5}.bin": "worm"},
        {"Attack_Data_Master/Hydra_FTP_10/a": "Hydra_FTP", "Training_Data_Master/b": "normal"},
        {"Validation_Data_Master/b": "normal"},
    ],
)
def test_labels_come_from_folders_and_names(save, tmp_path, layout):
    for name in layout:
        save(b"\0", name)
    assert labels_of(tmp_path) == [*layout.values()]


@pytest.mark.parametrize(
    "text",
    [
        "a.bin,worm\nx/b.bin,normal\n",
        "\ufeffSize;x\nlabel;file\r\nworm;a\r\n;\r\nnormal;b\r\n",
        "note,Family,file\n,worm,a.bin\nold,normal,x\\b.bin\n",
        "worm,a.bin\nnormal,b.bin\n",
        "a.bin worm\nb.bin normal",
    ],
)
def test_a_labels_file_names_the_samples(save, text):
    files = [save(b"\0", f"x/{name}.bin") for name in "abc"]
    assert labels_of(files, labels=save(text)) == ["worm", "normal", None]
    with pytest.raises(OddwireError, match="names none of the samples"):
        read_samples(files[2], labels=save(text))


def test_an_empty_labels_file_is_refused(save):
    with pytest.raises(OddwireError, match="holds no labels"):
        read_samples(save(b"\0", "a"), labels=save(",\n"))


def test_no_name_hides_a_file(save, tmp_path):
    for name in ("README", "a.types", "b\udcff"):
        save(b"\0", name)
    assert len(read_samples(tmp_path)) == 3


@pytest.mark.parametrize(
    ("client", "server"),
    [
        (b"GET /?a=1&password=SECRET HTTP/1.1\r\nAuthorization: Basic SECRET\r\nCookie: a=SECRET\r\n\r\n", b""),
        (b'POST / HTTP/1.1\r\nX-Api-Key: SECRET\r\n\r\n{"token": "SECRET"}', b"HTTP/1.1 200\r\nSet-Cookie: SECRET\r\n"),
        (b"POST / HTTP/1.1\r\n\r\npwd=SECRET&b=\xff<a:Password>SECRET</a:Password> ftp://a:SECRET@b", b""),
        (b"USER a\r\npass SECRET\r\n", b""),
        (b"a1 LOGIN a SECRET\r\n", b""),
        (b"EHLO a\r\nAUTH LOGIN\r\nSECRET==\r\nSECRETAA\r\n", b""),
        (b"*2\r\n$4\r\nAUTH\r\n$6\r\nSECRET\r\n", b""),
        (b"0\x29\x02\x01\x01\x04\x06SECRET\xa0\x1c" * 2, b""),
        (b"0\x16\x02\x01\x01`\x11\x02\x01\x03\x04\x04cn=a\x80\x06SECRET", b""),
        (b"AMQP\0\0\x09\x01\x05PLAIN\0\0\0\x09\0a\0SECRET\x05en_US\xce", b""),
        (b"\x10\x01\0\x90\0\0\x01\0\x88\0\0\0\x04\0\0\x74\0\x10SECRET", b""),
        (b"\xff\xfd\x01root\r\nSECRET\r\n", b"A banner that fills the first kilobyte"),
        (b"root\r\nSECRET\r\n", b"Password: "),
        (b"\xff\xfd\x01root\r\nSECRET\r\n", b"login: root\r\nPassword: \r\n"),
    ],
)
def test_credentials_are_masked(client, server):
    kept = b"".join(side[0] for side in masked_sides(pl.Series([client]), pl.Series([server])))
    assert b"SECRET" not in kept
    assert kept[:3] in (client[:3], b"***")


def test_streams_are_the_first_kilobyte_and_come_back_from_their_files(save, tmp_path):
    traffic = Traffic()
    traffic.connect(0, "10.0.0.1", "10.0.0.2", 21, b"PASS hunter2\r\n", b"b" * 3000)
    traffic.connect(1, "10.0.0.1", "10.0.0.2", 9, b"a" * 3000, b"b" * 3000)
    traffic.connect(2, "10.0.0.1", "10.0.0.2", 9, b"", b"")
    capture = save(traffic.pcap(), "normal/day.pcap")
    expected = [b"PASS ***\r\n".ljust(1024, b"b"), b"a" * 512 + b"b" * 512]
    assert contents_of(capture) == expected
    assert contents_of(capture, kind="requests") == [b"PASS ***\r\n", b"a" * 1024]
    assert oddwire.payloads(capture)["dst_payload"][0] == b"b" * 256

    assert oddwire.write_streams(capture, folder := tmp_path / "out") == 2
    assert sorted(read_samples(folder).drop("sample").rows()) == [("normal", content) for content in expected]
    assert not any(path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir()))
