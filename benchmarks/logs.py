"""Times whole processes side by side: Oddwire reading a Zeek conn log, and Polars only parsing it.

    uv run python benchmarks/logs.py FOLDER

The logs are made up, and are written to the folder unless they are there already.
"""

import argparse
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
from packets import ODDWIRE, Command, medians, run, show
from xopen import xopen

BLOCK_ROWS = 250_000
STYLES = ("log", "json", "log.gz", "json.gz")

# Everything up to the batches that detectors and writers get.
READ = (
    "import sys; from oddwire.readers import contract, inputs, reader; "
    "sum(1 for _ in reader.Reader(inputs.find_inputs(sys.argv[1]), contract.Reading()).batches())"
)
PARSE_TEXT = (
    "import sys, polars; polars.read_csv(sys.argv[1], "
    "separator='\\t', has_header=False, comment_prefix='#', null_values='-', quote_char=None)"
)
PARSE_JSON = "import sys, polars; polars.read_ndjson(sys.argv[1])"


def connections(first: int, size: int) -> pl.DataFrame:
    """A thousand clients, sixty thousand servers, a tenth IPv6, and a tenth unanswered."""
    random = np.random.default_rng(first)

    def below(limit: int) -> pl.Expr:
        return pl.lit(pl.Series(random.integers(0, limit, size)))

    is_ipv6, is_dns, answered = below(10) == 0, below(3) == 0, below(10) > 0

    def either(condition: pl.Expr, yes: object, no: object) -> pl.Expr:
        return pl.when(condition).then(pl.lit(yes)).otherwise(pl.lit(no))

    def address(ipv6: str, ipv4: str, networks: int) -> pl.Expr:
        parts = (below(networks) + 1, below(250) + 1)
        return pl.when(is_ipv6).then(pl.format(ipv6, *parts)).otherwise(pl.format(ipv4, *parts))

    return pl.select(
        ts=(1.7e9 + (first + pl.int_range(size)) / 100 + below(10_000) / 1e6).round(6),
        uid=pl.format("C{}", below(10**17)),
        **{
            "id.orig_h": address("fd00:0:0:{}::{}", "10.0.{}.{}", 4),
            "id.orig_p": below(28_000) + 32_768,
            "id.resp_h": address("2001:db8:{}::{}", "198.18.{}.{}", 240),
            "id.resp_p": either(is_dns, 53, 443),
        },
        proto=either(is_dns, "udp", "tcp"),
        service=pl.when(answered).then(either(is_dns, "dns", "ssl")),
        duration=pl.when(answered).then(below(10**7) / 1e6),
        orig_bytes=pl.when(answered).then(below(5_000)),
        resp_bytes=pl.when(answered).then(below(500_000)),
        conn_state=either(answered, "SF", "S0"),
        local_orig=True,
        local_resp=False,
        missed_bytes=0,
        history=either(is_dns, "Dd", "ShADadFf"),
        orig_pkts=below(40) + 1,
        orig_ip_bytes=below(7_000) + 60,
        resp_pkts=(below(400) + 1) * answered,
        resp_ip_bytes=(below(520_000) + 60) * answered,
        tunnel_parents=None,
    )


def write(path: Path, rows: int) -> None:
    with xopen(partial := path.with_name(f"partial-{path.name}"), "wb") as file:
        if path.suffix == ".gz":
            with path.with_suffix("").open("rb") as plain:
                shutil.copyfileobj(plain, file)
        for first in range(0, 0 if path.suffix == ".gz" else rows, BLOCK_ROWS):
            block = connections(first, min(BLOCK_ROWS, rows - first))
            if path.suffix == ".json":  # Zeek leaves out what is unset
                lines = block.select(pl.struct(pl.all()).struct.json_encode().str.replace_all(r',"\w+":null', ""))
                lines.write_csv(file, include_header=False, quote_style="never")
                continue
            if not first:
                file.write("\t".join(["#separator \\x09\n#path", "conn\n#fields", *block.columns]).encode() + b"\n")
            block = block.with_columns(pl.col(pl.Boolean).replace_strict({True: "T", False: "F"}))
            block.write_csv(file, include_header=False, separator="\t", null_value="-", float_precision=6)
    partial.rename(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=3, help="with 0, only write the logs")
    parser.add_argument("--style", choices=STYLES, action="append")
    parser.add_argument("--commands", action="store_true", help="also time the commands flows and scan")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for style in arguments.style or STYLES:
        path = arguments.folder.resolve() / f"conn-{arguments.rows}.{style}"
        if not arguments.rounds:
            for needed in (path.with_name(path.name.removesuffix(".gz")), path):
                if not needed.exists():
                    write(needed, arguments.rows)
            continue
        # In a process of its own, since a child's peak memory starts at its parent's.
        run(
            [
                sys.executable,
                Path(__file__).resolve(),
                path.parent,
                f"--rows={arguments.rows}",
                f"--style={style}",
                "--rounds=0",
            ]
        )
        run(["cat", path])
        commands: dict[str, Command] = {
            "Polars, parsing": [sys.executable, "-c", PARSE_JSON if "json" in style else PARSE_TEXT, path],
            "Oddwire, reading": [sys.executable, "-c", READ, path],
        }
        if arguments.commands:
            commands["oddwire flows"] = [ODDWIRE, "flows", path, "-o", "flows.parquet"]
            commands["oddwire scan"] = [ODDWIRE, "scan", path]
        show(f"{path.name}, {path.stat().st_size / 1e6:,.0f} MB", medians(commands, arguments.rounds))


if __name__ == "__main__":
    main()
