"""Groups payloads, files or traces, and turns the groups into trees and rules."""

import warnings
from dataclasses import replace
from pathlib import Path

import polars as pl

from oddwire.api.decoy_samples import decoy_samples, is_honeypot_log
from oddwire.api.reporting import check_report
from oddwire.errors import OddwireError, OddwireWarning, require_choice
from oddwire.outputs.cluster_rules import LANGUAGES, MOST_RULES, Evidence
from oddwire.outputs.files import whole_file
from oddwire.outputs.newick import newick as newick
from oddwire.readers.inputs import PathLike, Paths, find_inputs
from oddwire.readers.samples import read_samples, sample_batches
from oddwire.readers.samples.kinds import sorted_out
from oddwire.records.wording import counted, listed
from oddwire.similarity.clustering import Clustering as Clustering
from oddwire.similarity.clustering import cluster_samples
from oddwire.similarity.methods import method_named
from oddwire.similarity.symbols import are_tokens

MOST_OTHERS = 200
IS_NORMAL = pl.col("label").str.contains("(?i)^(normal|benign)$").fill_null(False)


def cluster(
    paths: Paths,
    *,
    metric: str | None = None,
    method: str = "upgma",
    threshold: float | None = None,
    kind: str | None = None,
    labels: PathLike | None = None,
    site: PathLike | None = None,
    report: PathLike | None = None,
) -> Clustering:
    """Group samples that are alike. Unless they are given, the metric and the threshold follow from the samples.

    With a `site`, the samples are what was sent to its decoys. Of a Cowrie log, they are each session's commands.
    """
    method_named(method)
    if threshold is not None and not 0 <= threshold <= 1:
        raise OddwireError(f"the threshold is a distance from 0 to 1, not {threshold}")
    inputs, bystanders = find_inputs(paths), None
    if report is not None:
        check_report(report, [source.name for source in inputs])
    if site is not None and (kind or labels):
        raise OddwireError("--site picks what was sent to decoys, so it goes with neither --kind nor --labels")
    if site is not None or (not (kind or labels) and all(map(is_honeypot_log, inputs))):
        samples, bystanders = decoy_samples(inputs, site)
    else:
        samples = pl.concat(sample_batches(sorted_out(inputs, kind), labels))
    result = replace(cluster_samples(samples, metric, method, threshold), bystanders=bystanders)
    if report is not None:
        from oddwire.outputs.cluster_report import cluster_report

        with whole_file(Path(report), private=True) as file:
            file.write(cluster_report(result))
    return result


def cluster_rules(result: Clustering, language: str, *, benign: Paths | None = None, only: int | None = None) -> str:
    """Write a `suricata` or `yara` rule for each of the largest clusters, or for `only` one.

    No rule matches a sample in `benign`, one that is labelled normal or benign, or the traffic beside a decoy's.
    """
    require_choice(language, "rule language", LANGUAGES)
    harmless, rules = _benign(result, benign), {}
    numbers = result.clusters["cluster"].to_list() if only is None else [only]
    for number in numbers[:MOST_RULES]:
        others = result.samples.filter(result.members["cluster"].ne_missing(number))
        others = others.gather_every(len(others) // MOST_OTHERS + 1)
        rules[number] = LANGUAGES[language](Evidence(number, result.samples_of(number), harmless, others))
    if not any(rules.values()):
        raise OddwireError("no rule can be made: no cluster shares enough bytes that the benign samples lack")
    if failed := [str(number) for number, rule in rules.items() if not rule]:
        _warn(f"no rule for cluster {listed(failed, len(failed))}: too few shared bytes that the benign samples lack")
    if rest := len(numbers[MOST_RULES:]):
        _warn(f"no rule for {counted(rest, 'smaller cluster')}; --only makes one for any cluster")
    return "\n".join(filter(None, rules.values()))


def _benign(result: Clustering, paths: Paths | None) -> pl.DataFrame:
    samples = result.samples
    if are_tokens(samples["content"]):
        raise OddwireError("rules are made from payloads or files, and these samples are traces")
    found = [samples.filter(IS_NORMAL) if result.bystanders is None else result.bystanders]
    if paths:
        found.append(read_samples(paths, kind=None if "client_bytes" in samples else "files"))
    if are_tokens(found[-1]["content"]) or not sum(map(len, found)):
        raise OddwireError("a rule is checked against benign payloads or files; name some with --benign")
    return pl.concat(rows.select("content") for rows in found)


def _warn(message: str) -> None:
    warnings.warn(message, OddwireWarning, stacklevel=3)
