import numpy as np
import polars as pl
import pytest
from families import families, mutant, parts

from oddwire.errors import OddwireError
from oddwire.similarity.clustering import cluster_samples
from oddwire.similarity.metrics import METRICS
from oddwire.similarity.scoring import f_measure
from oddwire.similarity.shared import shared_runs

HEADER = b"POST /api/v1/upload HTTP/1.1\r\nHost: files.example\r\nAccept: */*\r\n\r\n"


def frame(contents):
    return pl.DataFrame({"content": contents}).with_columns(sample=pl.row_index().cast(str), label=pl.lit(None, str))


def texts(count, members, loners, size, header=b"", shift=1):
    """Of one made-up language, so that the unrelated share words too. A member has up to `shift` bytes in front."""
    random, rows = np.random.default_rng(0), []
    words = [random.integers(97, 110, random.integers(2, 8), np.uint8).tobytes() for _ in range(1500)]
    odds = 1 / np.arange(3, len(words) + 3)
    for family in range(count + loners):
        text = b" ".join(words[at] for at in random.choice(len(words), size // 5, p=odds / odds.sum()))
        for _ in range(members if family < count else 1):
            rows.append((family, header + random.bytes(random.integers(shift)) + mutant(text, random, 0.02)))
    return frame([content for _, content in rows]).with_columns(family=pl.Series([family for family, _ in rows]))


@pytest.mark.parametrize(
    "samples",
    [
        families(1, 20),
        families(0, 0, loners=20),
        families(5, 8, loners=4, rate=0.1),
        families(5, 8, header=HEADER),
        families(3, 4, loners=2, size=9000),
        families(4, 5, loners=2, tokens=True),
        families(3, 50, loners=2, rate=0),
        pl.concat([families(3, 4), *[families(3, 4)[:1]] * 300]),
    ],
    ids=["one family", "none", "distant", "one header", "files", "traces", "only copies", "many copies of one"],
)
def test_the_defaults_find_the_families(samples):
    assert parts(cluster_samples(samples).members["cluster"]) == parts(samples["family"])


@pytest.mark.parametrize("count", [0, 3])
@pytest.mark.parametrize("size", [400, 1500, 6000])
@pytest.mark.parametrize("manner", [{}, {"shift": 200}, {"header": HEADER}], ids=["plain", "shifted", "one header"])
def test_texts_join_their_family_and_no_other(count, size, manner):
    samples = texts(count, 5, 10, size, **manner)
    assert parts(cluster_samples(samples).members["cluster"]) == parts(samples["family"])


def test_protocols_are_told_by_their_openings():
    samples = pl.concat(families(8, 1, header=bytes(range(at, at + 16)), seed=at) for at in (0, 16, 128))
    result = cluster_samples(samples)
    assert (result.metric, result.clusters["size"].to_list()) == ("opening", [8, 8, 8])


@pytest.mark.parametrize("metric", ["ncd", "ncd-lzma", "hybrid"])
def test_compression_that_would_take_long_is_refused(metric):
    with pytest.raises(OddwireError, match="would take over five minutes on 1,400 samples"):
        cluster_samples(frame([b"%d " % number * 10_000 for number in range(1000, 2400)]), metric)


def test_order_does_not_matter_and_the_largest_cluster_is_first():
    samples = families(3, 5, loners=2)[2:]
    result = cluster_samples(samples)
    assert result.members.equals(cluster_samples(samples.reverse()).members.reverse())
    assert result.clusters["size"].to_list() == [5, 5, 3]
    assert result.members["representative"].sum() == 3


def test_labels_set_the_grain_unless_they_fit_nothing():
    samples = pl.concat([families(3, 5, header=HEADER), families(3, 5, header=HEADER[::-1], seed=1)])
    fine = pl.int_range(30) // 5
    for label, count in ((fine, 6), (fine // 3, 2)):
        result = cluster_samples(samples.with_columns(label=label.cast(str)), "opening")
        assert (result.threshold.source, len(result.clusters), f_measure(result.members)) == ("labels", count, 1)
    assert cluster_samples(samples.with_columns(label=(pl.int_range(30) % 2).cast(str))).threshold.source == "distances"


@pytest.mark.parametrize("metric", METRICS)
def test_scraps_and_ciphertext_form_no_cluster(metric):
    random = np.random.default_rng(0)
    noise = [random.bytes(2500) for _ in range(4)]
    members = cluster_samples(frame([b"", b"", b"ok\r\n", b"ok\r\n", *noise, noise[-1]]), metric).members
    assert members["cluster"].to_list() == [None] * 7 + [1, 1]
    assert members["note"].to_list() == ["too short"] * 4 + ["looks encrypted"] * 5


def test_nothing_to_compare():
    assert cluster_samples(frame([b"a", b""])).clusters.is_empty()
    with pytest.raises(OddwireError, match="for files"):
        cluster_samples(families(1, 2, tokens=True), "texture")


def test_shared_runs_are_whole_and_masked():
    random = np.random.default_rng(0)
    contents = [b"<one>%b Cookie: hunter2\r\n%b<two two>" % (random.bytes(9), random.bytes(9)) for _ in range(5)]
    assert [run.content for run in shared_runs(pl.Series(contents))] == [b" Cookie: ***\r\n", b"<two two>", b"<one>"]
    assert [run.content for run in shared_runs(pl.Series([b"abcdefg", b"abcde.cdefg"]))] == [b"abcde"]
    assert [run.content for run in shared_runs(pl.Series([[*"xabcd"], [*"abcdy"]]))] == [[*"abcd"]]
