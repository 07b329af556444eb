"""A host looks up many domains that do not exist and that no person would have chosen."""

from collections.abc import Iterator

import polars as pl

from oddwire.detectors import messages
from oddwire.detectors.contract import Detector, Reduction, Scene
from oddwire.detectors.episodes import commonest, each_episode, finding, time_taken, with_episodes
from oddwire.detectors.names.spelling import randomness
from oddwire.detectors.tallies import hourly
from oddwire.records.domains import has_public_suffix, registered_domain
from oddwire.records.incidents import ACTIVITY_KEYS, Finding
from oddwire.records.severity import Severity
from oddwire.records.wording import counted, listed

RANDOM_BITS = 5  # about one real name in fourteen scores more
FEWEST_RANDOM, RANDOM_SHARE = 8, 0.4  # of the domains that failed
ODD_BITS, FEWEST_ODD, ODD_SHARE = 1, 11, 0.5  # short and pronounceable names say less each, so more are needed
FEWEST_OF_ANY_SPELLING, MISSING_SHARE = 50, 0.5  # of the look-ups of bare domains; nobody mistypes so often
UNMISTAKABLE_DOMAINS = 100
OTHER_ENDINGS = r"\.(?:bit|bazar|example|test)$"  # of blockchains' name systems, and of laboratories

DOMAIN, RANDOM, ODD, MISSING, RESOLVED = map(pl.col, ("domain", "random", "odd", "missing", "resolved"))
FAILED = ~RESOLVED


def _bare_domains(queries: pl.Series) -> pl.DataFrame:
    """Pick the names that are a whole registered domain. Search suffixes and browsers' probes never make one."""
    name = pl.col("query").str.to_lowercase().str.strip_suffix(".").str.strip_prefix("www.")
    names = queries.unique().to_frame().with_columns(domain=name)
    names = names.filter(DOMAIN.str.contains(r"^[a-z0-9-]+\."), ~DOMAIN.str.contains(r"^xn--|\.arpa$"))
    if len(names):
        names = names.filter(
            registered_domain(DOMAIN).eq(DOMAIN), has_public_suffix(DOMAIN) | DOMAIN.str.contains(OTHER_ENDINGS)
        )
    bits = randomness(names["domain"].str.extract("^([^.]+)"))
    return names.with_columns(random=bits > RANDOM_BITS, odd=bits > ODD_BITS)


def _rows(dns: pl.LazyFrame) -> pl.LazyFrame:
    # Mail servers ask for the MX and TXT records of the made-up domains in spam.
    dns = dns.filter(messages.ASKS_A_RESOLVER, pl.col("qtype").is_in(["A", "AAAA"]).fill_null(True))
    rows = dns.join(_bare_domains(dns.select("query").collect().to_series()).lazy(), on="query")
    resolved = pl.col("rcode").eq_missing("NOERROR")
    return rows.select(
        *messages.ACTIVITY,
        *(RANDOM, ODD),
        domain=pl.when(RANDOM | ~resolved).then(DOMAIN),  # the ordinary rest is only counted
        resolved=resolved,
        missing=pl.col("rcode").eq_missing("NXDOMAIN"),
    )


BARE_DOMAINS = Reduction(
    name="looked-up domains",
    table="dns",
    rows=_rows,
    keys=(*ACTIVITY_KEYS, "domain"),
    measures=(*messages.MEASURES, pl.max("random", "odd", "resolved", "missing")),
    cap=messages.MOST_ROWS,
    keep=messages.keep_first(RANDOM & FAILED),
)


def _domains(which: pl.Expr) -> pl.Expr:
    return DOMAIN.filter(which).n_unique()


def _enough(spelled: pl.Expr, fewest: int, share: float) -> pl.Expr:
    return _domains(spelled & FAILED) >= (share * _domains(FAILED)).clip(fewest)


_NOT_THERE = MISSING & FAILED
BY_SPELLING = _enough(RANDOM, FEWEST_RANDOM, RANDOM_SHARE) | _enough(ODD, FEWEST_ODD, ODD_SHARE)
BY_FAILURES = (_domains(_NOT_THERE) >= FEWEST_OF_ANY_SPELLING) & (
    pl.col("flows").filter(_NOT_THERE).sum() >= MISSING_SHARE * pl.sum("flows")
)


def _searches(scene: Scene) -> pl.DataFrame:
    rows = scene[BARE_DOMAINS]
    failures = rows.filter(FAILED).group_by("source").agg(DOMAIN.n_unique())
    rows = rows.join(failures.filter(DOMAIN >= FEWEST_RANDOM), on="source", how="semi")
    if rows.is_empty():
        return rows
    rows = messages.outgoing(rows, scene.home, "domain")
    rows = with_episodes(rows.with_columns(RESOLVED.max().over("source", DOMAIN)), ["source"], FAILED)
    # An hour counts by itself too, or weeks of a busy host's typos would hide it.
    found = BY_SPELLING.over("episode") | (BY_SPELLING | BY_FAILURES).over("episode", "window")
    return rows.filter(found, DOMAIN.is_not_null(), RANDOM | FAILED)


def _explain(rows: pl.DataFrame) -> Finding:
    source = rows["source"][0]
    counts = {"failed": FAILED, "random": RANDOM & FAILED, "odd": ODD & FAILED}
    failed, random, odd = rows.select(**{name: _domains(which) for name, which in counts.items()}).row(0)
    sample = commonest(rows.filter(FAILED, RANDOM | (random < FEWEST_RANDOM))["domain"])
    spelled = f"{odd:,} of them oddly spelled" if random < FEWEST_RANDOM else f"{random:,} of them spelled at random"
    resolved = commonest(rows.filter(RESOLVED)["domain"])
    return finding(
        hourly(rows),
        kind="generated_domains",
        severity=Severity.MEDIUM,
        family="generated domains",
        anchor=source,
        summary=f"{source} looked up {counted(failed, 'domain')} in vain in {time_taken(rows)}, {spelled}: "
        f"{listed(sample, failed, 2)}.",
        usual="about one real domain in fourteen looks random, and few look-ups of a bare domain fail",
        could_be="a tool that checks lists of domains, or a resolver that asks for a host that is not seen",
        technique="T1568.002",
        domains=tuple(rows["domain"].unique().sort().head(UNMISTAKABLE_DOMAINS)),
        strength=max(random / FEWEST_RANDOM, odd / FEWEST_ODD, failed / FEWEST_OF_ANY_SPELLING),
        unmistakable=random >= UNMISTAKABLE_DOMAINS,
        picture=messages.running_total(rows, pl.col("flows").filter(FAILED).sum(), "Failed look-ups so far"),
        evidence={"domains_failed": failed, "spelled_at_random": random, "failed": sample, "resolved": resolved},
    )


def score(scene: Scene) -> Iterator[Finding]:
    rows = _searches(scene)
    return scene.explained(_explain, each_episode(rows, "source") if len(rows) else ())


DETECTOR = Detector("generated domain names", (BARE_DOMAINS,), score)
