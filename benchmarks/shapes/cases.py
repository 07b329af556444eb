"""What is timed. A case's parameters name its inputs, which the functions of those names in `MAKERS` write."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import stock
import traffic

import oddwire
from oddwire.outputs.formats import MODULES
from oddwire.similarity.methods import METHODS
from oddwire.similarity.metrics import METRICS

MAKERS = vars(traffic) | vars(stock)
SHAPES = ("office", "many_hosts", "giant_flow", "dns_only", "ipv6_only", "tiny_files", "incidents")
FORMATS = (
    *("capture", "netflow_v5", "netflow_v9", "ipfix", "zeek_json", "zeek_gzip", "suricata", "access_log", "sshd"),
    *("cowrie", "packet_list", "flow_csv", "flow_parquet"),
)
TABLE_FILES = ("parquet", "csv", "jsonl", "arff")


class Case(NamedTuple):
    call: Callable[..., object]
    command: str = ""
    """The same on the command line, with `{0}` for the first input."""
    of: str = ""
    """The inputs, if not those that `call` names."""
    prepare: Callable[..., tuple] = lambda *paths: paths
    """Turns the inputs into arguments, before the clock starts."""

    @property
    def inputs(self) -> list[str]:
        return self.of.split() or [*inspect.signature(self.call).parameters]


@cache
def _scanned(path):
    return (oddwire.scan(path),)


def _with_an_incident(site):
    return site, oddwire.proposals(site, 1)[0].incident.id


def _commands() -> dict[str, Case]:
    return {
        "scan": Case(lambda incidents: oddwire.scan(incidents), "scan {0}"),
        "scan --site": Case(lambda incidents, site: oddwire.scan(incidents, site=site), "scan {0} --site {1}"),
        "inspect": Case(lambda office: oddwire.inspect(office), "inspect {0}"),
        "flows": Case(lambda office: oddwire.flows(office), "flows {0} -o out.parquet"),
        "streams": Case(lambda few_streams: oddwire.write_streams(few_streams, "out"), "streams {0} -o out"),
        "extract": Case(
            lambda log, name: oddwire.extract(name, log, "out.log"),
            "extract {1} {0} -o out.log",
            "incidents",
            lambda log: (log, _scanned(log)[0][0].id),
        ),
        "learn": Case(lambda office: oddwire.learn(office, site="out"), "learn {0} --site out"),
        "watch": Case(lambda office: [*oddwire.watch(office, site="out", once=True)], "watch {0} --site out --once"),
        "history": Case(lambda site: oddwire.history(site), "history --site {0}"),
        "search": Case(lambda site: oddwire.search(site, host="10.0.0.7"), "search --site {0} --host 10.0.0.7"),
        "status": Case(lambda site: oddwire.status(site), "status --site {0}"),
        "rollback": Case(lambda site: oddwire.roll_back(site, 0), "rollback 0 --site {0}"),
        "label": Case(lambda site: oddwire.proposals(site), "label --site {0}"),
        "label ID": Case(
            lambda site, name: oddwire.label(site, name, "attack"),
            "label {1} attack --site {0}",
            "site",
            _with_an_incident,
        ),
        "allow": Case(
            lambda site: oddwire.allow(site, kind="beacon", port=4444, reason="test"),
            "allow --kind beacon --port 4444 --reason test --site {0}",
        ),
        "share": Case(lambda site: oddwire.export_warnings(site, "out.json"), "share export --site {0} -o out.json"),
        "train": Case(lambda table: oddwire.train(table, "out"), "train {0} -o out"),
        "predict": Case(lambda model, table: oddwire.predict(model, table), "predict {0} {1} -o out.csv"),
        "evaluate": Case(lambda model, table: oddwire.evaluate(model, table), "evaluate {0} {1}"),
        "calibrate": Case(lambda model, table: oddwire.calibrate(model, table, "out"), "calibrate {0} {1} -o out"),
        "propose": Case(lambda model, table: oddwire.propose(model, table), "propose {0} {1} -o out.csv"),
        "compare": Case(lambda table: oddwire.compare(table, ["sgd", "c45"]), "compare {0} --model sgd --model c45"),
        "cluster": Case(lambda few_streams: oddwire.cluster(few_streams), "cluster {0}"),
    }


def _each(title, names, call, of, **more) -> dict[str, Case]:
    return {f"{title} {name}": Case(lambda it, name=name: call(it, name), of=of, **more) for name in names}


def _train(data, model):
    return oddwire.predict(oddwire.train(data, model=model), data)


def cases(group: str) -> dict[str, Case]:
    if group == "commands":
        return _commands()
    if group == "shapes":
        return {shape: Case(lambda path: oddwire.scan(path), of=shape) for shape in SHAPES}
    if group == "formats":
        return {name: Case(lambda path: oddwire.scan(path), of=name) for name in FORMATS}
    if group == "outputs":
        report = Case(lambda scan: oddwire.write_report(scan, "out.html"), of="incidents", prepare=_scanned)
        tables = _each("table", TABLE_FILES, lambda log, kind: oddwire.write_flows(log, f"out.{kind}"), "office")
        return {"report": report, **_each("export", MODULES, oddwire.export, "incidents", prepare=_scanned), **tables}
    if group == "metrics":
        metrics = _each("metric", METRICS, lambda files, name: oddwire.cluster(files, metric=name), "samples")
        return metrics | _each("method", METHODS, lambda files, name: oddwire.cluster(files, method=name), "samples")
    from oddwire.models.recipe import LEARNERS
    from oddwire.models.samples.recipe import SampleRecipe

    return _each("table", LEARNERS, _train, "table") | _each("samples", SampleRecipe.learners, _train, "traces")
