import re
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from families import families, mutant

from oddwire.similarity import symbols
from oddwire.similarity.executables import executable, look_packed
from oddwire.similarity.metrics import METRICS, metric_named
from oddwire.similarity.metrics.spamsum import scores
from oddwire.similarity.noise import look_encrypted
from oddwire.similarity.piecewise import digest
from oddwire.similarity.profiles import MOST_GRAMS, profiles

FOR_STRINGS = [name for name in METRICS if name != "structure"]


def distances(name, contents):
    metric = metric_named(name)
    points = metric.prepare(pl.Series(contents))
    return metric.between(points, points)


def ancestors(tokens):
    """Two families that differ in their tone too."""
    contents = families(2, 2, size=2100, rate=0.002, tokens=tokens)["content"].to_list()
    return contents if tokens else [*contents[:2], *(bytes(byte + 100 for byte in each) for each in contents[2:])]


@pytest.mark.parametrize("tokens", [False, True])
@pytest.mark.parametrize("name", FOR_STRINGS)
def test_every_metric_keeps_the_contract(name, tokens):
    metric = metric_named(name)
    tokens &= metric.takes_tokens
    contents = pl.Series([*ancestors(tokens), *(each[:size] for each in ancestors(tokens)[:1] for size in (0, 1))])
    matrix = distances(name, contents)
    assert matrix.dtype == np.float32
    assert 0 <= matrix.min() <= matrix.max() <= 1
    assert np.allclose(matrix, matrix.T, atol=1e-4)
    assert not matrix.diagonal()[:4].any()
    assert max(matrix[0, 1], matrix[2, 3]) < min(matrix[:2, 2:4].min(), metric.unrelated)
    apart = metric.between(metric.prepare(contents[:3]), metric.prepare(contents[1:])[np.array([2, 0])])
    assert np.allclose(apart, matrix[:3, [3, 1]], atol=1e-4)
    assert metric.between(metric.prepare(contents[:0]), metric.prepare(contents)).shape == (0, 6)


def test_jaccard_is_that_of_the_sets():
    contents = families(2, 2, rate=0.1)["content"].to_list()
    sets = [{each[at : at + 3] for at in range(len(each) - 2)} for each in contents]
    expected = [[1 - len(one & other) / len(one | other) for other in sets] for one in sets]
    assert np.allclose(distances("jaccard", contents), expected, atol=0.005)


def test_long_samples_are_profiled_in_pieces(monkeypatch):
    contents = pl.Series([np.random.default_rng(0).bytes(6000) * 2, b"short"])
    whole = profiles(contents, (3, 6))
    monkeypatch.setattr(symbols, "BATCH", 5000)
    assert (profiles(contents, (3, 6)) != whole).nnz == 0
    assert whole[[0]].nnz <= MOST_GRAMS


def test_ncd_follows_its_formula():
    contents = [b"a common opening of some length " + each for each in families(2, 2, rate=0.1)["content"]]

    def size(content):
        return len(zlib.compress(content)) - len(zlib.compress(b""))

    for row, one in enumerate(contents[1:], 1):
        simpler, other = sorted([contents[0], one], key=lambda each: (size(each), each))
        expected = (size(simpler + other) - size(simpler)) / size(other)
        assert distances("ncd-zlib", contents)[0, row] == pytest.approx(expected)


@pytest.mark.skipif(not shutil.which("ssdeep"), reason="ssdeep is not installed")
def test_digests_and_scores_are_ssdeeps(save, tmp_path):
    random, contents = np.random.default_rng(0), []
    for size in (0, 1, 7, 30, 192, 193, 500, 6144, 50_000):
        for alphabet in (2, 256):
            base = random.integers(0, alphabet, size, np.uint8).tobytes()
            contents += [base, base + bytes(9), mutant(base, random, 0.002), base[size // 3 :], base[:40] * 30]
    names = [save(content, str(row)).name for row, content in enumerate(contents)]

    def ssdeep(*options):
        return subprocess.check_output(["ssdeep", "-s", "-b", *options, *names], cwd=tmp_path, text=True)

    assert [line.split(",")[0] for line in ssdeep().splitlines()[1:]] == [str(digest(each)) for each in contents]
    one, other, expected = np.array(re.findall(r"(\d+) matches (\d+) \((\d+)\)", ssdeep("-a", "-d")), int).T
    points = metric_named("spamsum").prepare(pl.Series(contents))
    assert len(set(expected)) > 20
    assert scores(points, points)[one, other].tolist() == expected.tolist()


def test_reversal_and_the_hybrid_only_bring_samples_nearer():
    contents = families(3, 6, rate=0.03)["content"]
    plain, both, ncd, hybrid = (distances(name, contents) for name in ("spamsum", "spamsum-reversed", "ncd", "hybrid"))
    assert np.array_equal(both, np.minimum(plain, distances("spamsum", [each[::-1] for each in contents])))
    assert (both < plain).any()
    assert np.array_equal(hybrid, np.minimum(ncd, both))


def test_random_bytes_look_encrypted_and_text_does_not():
    noise = np.random.default_rng(0).bytes(5000)
    contents = [noise, noise[:200], noise[:20], noise.hex().encode(), Path(__file__).read_bytes(), bytes(500), b""]
    assert look_encrypted(pl.Series(contents)).tolist() == [True, True, False, False, False, False, False]


@pytest.mark.skipif(sys.platform != "linux", reason="needs ELF programs")
def test_structure_of_system_tools():
    cat, sed = (Path(shutil.which(name)).read_bytes() for name in ("cat", "sed"))
    program = executable(cat)
    assert "malloc" in program.imports
    assert not program.looks_packed()
    assert ".text" in [section.name for section in program.sections]
    matrix = distances("structure", [cat, cat + b"trailer", sed, b"text" * 50, b"more" * 50, b"MZ" * 50, cat[:100]])
    assert matrix[0, 1] == 0 < matrix[0, 2] < 1
    assert matrix[3:, :].min() == 1


def windows_program(name, code, flags):
    """The headers of a PE file, and one section."""
    optional = struct.pack("<H26xIII16xII28xI", 0x10B, 0x400000, 0x1000, 0x200, 0x3000, 0x200, 16) + bytes(128)
    head = b"MZ" + bytes(58) + struct.pack("<I4sHH12xHH", 64, b"PE", 0x14C, 1, len(optional), 2) + optional
    section = struct.pack("<8sIIII12xI", name, len(code), 0x1000, len(code), 0x200, flags)
    return (head + section).ljust(0x200, b"\0") + code


def test_signs_of_packing():
    packed = windows_program(b"UPX1", np.random.default_rng(0).bytes(4096), 0xE0000020)
    plain = windows_program(b".text", bytes(range(32)) * 128, 0x60000020)
    assert executable(packed).signs_of_packing() == ["code of high entropy", "writable code", "few imports"]
    assert look_packed(pl.Series([packed, plain, b"MZ" + packed[600:], b""])).tolist() == [True, False, False, False]
