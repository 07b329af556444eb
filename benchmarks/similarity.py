"""Measures the metrics and the clustering. Each part runs alone.

    uv run python benchmarks/similarity.py PART DATA/traffic [--development]
    uv run python benchmarks/similarity.py files FOLDER

A stream's label is the application in its capture's name. With --development the streams are instead those of the
captures that have no one application, labelled by the service that Oddwire recognises; settings are chosen on those.
FOLDER has a folder for each program, which holds its versions.
"""

import argparse
import gzip
import resource
import subprocess
import tempfile
import time
import warnings
import zlib
from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import linkage
from sklearn.metrics import roc_auc_score, roc_curve

import oddwire
from oddwire.readers.inputs import find_inputs
from oddwire.readers.samples import read_samples
from oddwire.readers.samples.streams import capture_streams
from oddwire.similarity.clustering import cluster_samples
from oddwire.similarity.defaults import default_metric
from oddwire.similarity.methods import METHODS
from oddwire.similarity.metrics import METRICS, metric_named
from oddwire.similarity.scoring import f_measure
from oddwire.similarity.search import nearest
from oddwire.similarity.space import Space
from oddwire.synthetic.frames import udp
from oddwire.synthetic.traffic import Traffic

UNLABELLED = ("mixed", "voip", "video")
SHORTEST, MOST_OF_A_CAPTURE = 32, 60
FILE_METRICS = ("shingles", "jaccard", "cosine", "ncd", "spamsum", "spamsum-reversed", "texture", "structure")
NO_LABELS = pl.lit(None, pl.String).alias("label")


def streams(folder: Path, development: bool, most: int = MOST_OF_A_CAPTURE) -> pl.DataFrame:
    found = [
        rows.select("sample", "content", capture=pl.lit(name), label="service" if development else pl.lit(application))
        for source in find_inputs(folder)
        if ((application := (name := Path(source.name).name).split("--")[0]) in UNLABELLED) == development
        for rows in capture_streams(source, "streams")
    ]
    rows = pl.concat(found).filter(pl.col("content").bin.size() >= SHORTEST).drop_nulls("label")
    return rows.filter(pl.int_range(pl.len()).over("capture") < most)


def variants(samples: pl.DataFrame, count: int) -> pl.DataFrame:
    """Real streams in which three fields of up to 16 bytes are new, so that no two are the same."""
    random, originals, made = np.random.default_rng(0), samples["content"].to_list(), []
    for row in random.integers(len(originals), size=count):
        content = bytearray(originals[row])
        for place, old, new in random.integers([4, 1, 2], [len(content), 17, 17], (3, 3)):
            content[place : place + old] = random.bytes(new)
        made.append((samples["label"][int(row)], bytes(content[:1024])))
    return pl.DataFrame(made, ["label", "content"], orient="row").with_columns(sample=pl.row_index().cast(str))


def timed(work: Callable[[], Any]) -> tuple[Any, str, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return result, f"{wall:.2f} s, {cpu:.2f} CPU s", cpu


def space_of(contents: pl.Series, name: str) -> Space:
    space = Space.of(contents, metric_named(name))
    _ = space.matrix
    return space


def f_measures(samples: pl.DataFrame, metric: str | None, method: str = "upgma") -> str:
    """At the threshold chosen without the labels, then with them."""
    results = (cluster_samples(rows, metric, method) for rows in (samples.with_columns(NO_LABELS), samples))
    scores = ((f_measure(each.members.with_columns(samples["label"])), each.threshold.value) for each in results)
    return " | ".join(f"{score:.2f} at {threshold:.2f}" for score, threshold in scores)


def compare_metrics(samples: pl.DataFrame, names: Sequence[str]) -> None:
    labels, pairs = samples["label"].to_numpy(), np.triu_indices(len(samples), 1)
    is_like = (labels[:, None] == labels)[pairs]
    print(f"{len(samples)} samples, {samples['content'].n_unique()} distinct, {len(set(labels))} classes")
    print(f"{samples['label'].is_unique().sum()} alone in their class; default: {default_metric(samples['content'])}")
    print("| Metric | Accuracy | ROC AUC | Like pairs at 1% | CPU s | F, no labels | F, labels |")
    for name in names:
        space_of(samples["content"][:2], name)
        space, _, seconds = timed(lambda name=name: space_of(samples["content"], name))
        others = space.matrix + 2 * np.eye(len(samples))
        is_nearest = others == others.min(axis=1, keepdims=True)  # a tie earns its share
        accuracy = ((is_nearest & (labels[:, None] == labels)).sum(axis=1) / is_nearest.sum(axis=1)).mean()
        area, (unlike, like, _) = (score(is_like, -space.matrix[pairs]) for score in (roc_auc_score, roc_curve))
        figures = f"{accuracy:.1%} | {area:.3f} | {like[unlike <= 0.01].max():.0%} | {seconds:.2f}"
        clustered = "| " if name.startswith("ncd-") else f_measures(samples, name)  # two more matrices are too slow
        print(f"| `{name}` | {figures} | {clustered} |", flush=True)


def accuracy(folder: Path, development: bool) -> None:
    compare_metrics(streams(folder, development), [name for name in METRICS if name not in ("texture", "structure")])


def methods(folder: Path, development: bool) -> None:
    samples = streams(folder, development)
    for name in (name for name in METHODS if name != "quartet"):
        print(f"| `{name}` | {f_measures(samples, None, name)} |", flush=True)


def plain_ncd(contents: list[bytes]) -> None:
    sized = [(content, len(zlib.compress(content))) for content in contents]
    pairs = combinations(sized, 2)
    linkage([(len(zlib.compress(x + y)) - min(a, b)) / max(a, b) for (x, a), (y, b) in pairs], "average")


def speed(folder: Path, development: bool) -> None:
    contents = streams(folder, development, most=1000)["content"].sample(1000, seed=0)
    _, spent, plain = timed(lambda: plain_ncd(contents.to_list()))
    print(f"1,000 streams of {contents.bin.size().mean():.0f} bytes on average\nplain zlib loop: {spent}")
    for name in ("opening", "jaccard", "ncd"):
        metric_named(name)
        _, spent, seconds = timed(lambda name=name: space_of(contents, name).tree)
        print(f"{name}: {spent}, {plain / seconds:.1f} times as fast by CPU time")


def large(folder: Path, development: bool) -> None:
    samples = variants(streams(folder, development), 100_000)
    result, spent, _ = timed(lambda: cluster_samples(samples.with_columns(NO_LABELS)))
    print(f"{len(result.space):,} distinct: {spent}, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")
    print(f"{len(result.clusters)} clusters by {result.metric} at {result.threshold.value}")
    print(f"F-measure {f_measure(result.members.with_columns(samples['label'])):.2f}")
    space, rows = result.space, np.arange(0, len(result.space), 200)
    found = space.neighbours.distances[rows]
    exact = nearest(space.metric, space.points, found.shape[1] + 1, space.points[rows]).distances[:, 1:] + 1e-5
    print(f"nearest found: {(found[:, 0] <= exact[:, 0]).mean():.1%}; of ten: {(found <= exact[:, -1:]).mean():.1%}")


def command(folder: Path, development: bool) -> None:
    """The payloads of `large` as a capture, from the command's start to its end."""
    traffic = Traffic()
    for at, content in enumerate(variants(streams(folder, development), 100_000)["content"]):
        traffic.send(at / 100, udp(f"10.0.0.{1 + at // 50_000}", 1024 + at % 50_000, "10.0.1.1", 9000, content))
    with tempfile.TemporaryDirectory() as scratch:
        (capture := Path(scratch, "large.pcap")).write_bytes(traffic.pcap())
        run = ["oddwire", "cluster", capture, "--format", "json", "--report", Path(scratch, "report.html")]
        lines = subprocess.run(run, check=True, stdout=subprocess.PIPE).stdout.count(b"\n")
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{lines:,} streams: {used.ru_utime + used.ru_stime:.0f} CPU s, {used.ru_maxrss >> 10} MB")


def quartet(folder: Path, development: bool) -> None:
    samples = streams(folder, development).unique("content", maintain_order=True).sample(200, seed=0)
    result, spent, _ = timed(lambda: cluster_samples(samples.with_columns(NO_LABELS), method="quartet"))
    score = f_measure(result.members.with_columns(samples["label"]))
    print(f"{len(result.space)} leaves: {spent}, benefit {result.benefit:.3f}, F-measure {score:.2f}")


def rules(folder: Path, _: bool) -> None:
    """Does each rule fire when Suricata reads the capture that it came from?"""
    benign, made, fired = sorted(folder.glob("mixed--desktop*")), 0, 0
    for capture in sorted(path for path in folder.iterdir() if not path.name.startswith(UNLABELLED)):
        with tempfile.NamedTemporaryFile("w", suffix=".rules") as file:
            try:
                print(oddwire.cluster_rules(oddwire.cluster(capture), "suricata", benign=benign), file=file, flush=True)
            except oddwire.OddwireError:
                continue
            made += Path(file.name).read_text().count("\nalert ")
            fired += len(fired_rules(capture, file.name))
    print(f"{made} rules, of which {fired} fire on the capture that they came from")


def fired_rules(capture: Path, rules: str) -> set[str]:
    with tempfile.TemporaryDirectory() as logs:
        options = ["-k", "none", "--runmode", "single", "--set", "stream.midstream=true", "--init-errors-fatal"]
        subprocess.run(["suricata", "-r", capture, "-S", rules, "-l", logs, *options], check=True, capture_output=True)
        return {line.split()[2] for line in Path(logs, "fast.log").read_text().splitlines()}


def files(folder: Path, _: bool) -> None:
    programs = read_samples(folder, kind="files")
    compare_metrics(programs, FILE_METRICS)
    with tempfile.TemporaryDirectory() as scratch:
        for row, (name, content) in enumerate(programs.select("sample", "content").rows()):
            Path(scratch, f"{row}.gz").write_bytes(gzip.compress(content, mtime=0))
            subprocess.run(["upx", "-1", "-o", Path(scratch, f"{row}.upx"), name], capture_output=True)
        for suffix in ("gz", "upx"):
            paths = sorted(Path(scratch).glob(f"*.{suffix}"))
            copies = read_samples(paths, kind="files").with_columns(programs["label"][[int(p.stem) for p in paths]])
            print(suffix, summary(copies))
    print("plain", summary(programs))


def summary(samples: pl.DataFrame) -> str:
    members = cluster_samples(samples.with_columns(NO_LABELS)).members.with_columns(samples["label"])
    purity = members.drop_nulls("cluster").group_by("cluster").agg(pl.n_unique("label"))["label"]
    return f"{members['note'].value_counts().rows()}; {len(purity)} clusters, {(purity > 1).sum()} mix programs"


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, methods, speed, large, command, quartet, rules, files)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--development", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", oddwire.OddwireWarning)
    parts[arguments.part](arguments.folder, arguments.development)


if __name__ == "__main__":
    main()
