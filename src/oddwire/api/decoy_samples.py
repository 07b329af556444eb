"""What was sent to decoys and honeypots, as samples, and beside them what a rule for them must not match."""

import re
from collections.abc import Sequence
from itertools import starmap

import polars as pl

from oddwire.detectors.decoys.touches import with_decoys
from oddwire.errors import OddwireError
from oddwire.readers.inputs import Input, PathLike, head_of
from oddwire.readers.logs.cowrie import is_cowrie
from oddwire.readers.samples.streams import capture_streams
from oddwire.records.decoys import Decoys
from oddwire.records.networks import PRIVATE, Networks
from oddwire.site.folder import Site
from oddwire.site.store import Store

MOST_BYSTANDERS = 50_000
# A honeypot's log shows nothing harmless, so its rules are held against what an administrator types.
EVERYDAY_COMMANDS = (
    b"uname -a; uname -s -v -n -r -m; uptime; whoami; hostname; id; w; last; free -m; df -h; nproc; lscpu; top",
    b"cat /proc/cpuinfo | grep name | wc -l; cat /proc/meminfo; cat /proc/mounts; cat /proc/uptime",
    b"cat /etc/os-release; cat /etc/passwd; cat /etc/hosts; cat /etc/resolv.conf; cat /etc/issue",
    b"ps aux | grep -v grep; ps -ef; ifconfig -a; ip addr show; ip route; netstat -tulpn; crontab -l; history",
    b"cd /tmp; ls -la; cd /var/log; ls -lh; cd ~; pwd; mkdir -p; chmod +x; chmod 755; rm -rf; which ls; sudo su",
    b"wget https://; wget http://; curl -O https://; curl -s http://; /bin/busybox; /bin/bash; > /dev/null 2>&1",
    b"show running-config; show version; show interfaces; configure terminal; terminal length 0; write memory",
)
HOST = r"(?im)^host: *([^\r\n]+)"


def is_honeypot_log(source: Input) -> bool:
    try:
        return is_cowrie(head_of(source))
    except OddwireError:  # a sample may only begin like a compressed file
        return False


def decoy_samples(inputs: Sequence[Input], site: PathLike | None) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The second frame holds the requests of those who touched no decoy, and everyday commands."""
    decoys, home = _declared(site) if site is not None else (Decoys(), PRIVATE)
    parts, everyday = [], pl.DataFrame({"content": EVERYDAY_COMMANDS})
    for source in inputs:
        is_log = is_honeypot_log(source)
        parts += [_marked(rows, decoys, home, is_log) for rows in capture_streams(source, "requests")]
    if not parts or (sent := (rows := pl.concat(parts)).filter("lured")).is_empty():
        hint = "" if decoys else "; declare them under [decoys] in the site's settings, or give a Cowrie log"
        raise OddwireError(f"nothing in the input was sent to a decoy{hint}")
    others = rows.join(sent, on="src_ip", how="anti").select("content").unique(maintain_order=True)
    contents = pl.Series("content", starmap(_without_own_name, sent.select("content", "dst_ip", "name").iter_rows()))
    samples = sent.select("sample", pl.lit(None, pl.String).alias("label"), contents, "service")
    samples = samples.with_columns(client_bytes=pl.col("content").bin.size().cast(pl.Int64))
    bystanders = others.gather_every(len(others) // MOST_BYSTANDERS + 1)
    return samples, pl.concat([bystanders, everyday if sent["from_log"].any() else everyday.clear()])


def _declared(site: PathLike) -> tuple[Decoys, Networks]:
    with (opened := Site(site)).reading() as database:
        settings = opened.settings()
        named, seen = Networks.parse(settings.home_networks), Networks.parse(Store(database).home_networks())
    return settings.decoys, named if named.members else Networks((*PRIVATE.members, *seen.members))


def _marked(streams: pl.DataFrame, decoys: Decoys, home: Networks, is_log: bool) -> pl.DataFrame:
    heads = pl.Series([content.decode("latin-1") for content in streams["content"]], dtype=pl.String)
    rows = with_decoys(streams, decoys).with_columns(host=heads.str.extract(HOST))
    rows = rows.with_columns(name=pl.coalesce(decoys.named(pl.col("host")), decoys.named(pl.col("dst_name"))))
    at_decoy = ~pl.col("decoy").str.starts_with("*") | home.contain(pl.col("number"))
    lured = (pl.col("decoy").is_not_null() & at_decoy) | pl.col("name").is_not_null() | is_log
    return rows.select("sample", "content", "service", "src_ip", "dst_ip", "name", lured=lured, from_log=is_log)


def _without_own_name(content: bytes, *names: str | None) -> bytes:
    """A rule that quoted the decoy would match nowhere else, and give it away."""
    for name in filter(None, names):
        content = re.sub(re.escape(name.encode()), b"***", content, flags=re.IGNORECASE)
    return content
