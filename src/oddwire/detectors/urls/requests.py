"""Sorts web requests into attacks, guesses at pages, carriers of encoded data, and the ordinary rest."""

import polars as pl

from oddwire.detectors import messages
from oddwire.detectors.contract import Reduction
from oddwire.records.incidents import ACTIVITY_KEYS
from oddwire.records.injections import injections

GUESS, CARRIER, ORDINARY = "forced browsing", "encoded data", "ordinary"
LONGEST_PAGE = 80
SHORTEST_PAYLOAD = 40  # shorter attacks are in every textbook, so strangers share them

NOT_THERE = [401, 403, 404]
# Word lists hold short paths. Broken pages, map tiles and package managers miss other files.
SHORT_PATH = r"^(?:/+[^/]*){1,4}$"
ASSET = r"(?i)\.(?:png|jpe?g|gif|ico|svg|webp|css|woff2?|ttf|map|mp[34]|ts|m4s|pbf|pom|jar|deb|rpm|whl|crl|cab)$"
# What no visitor asks for by mistake.
SENSITIVE = (
    r"(?i)/\.(?:env|git|svn|aws|ht)|wp-(?:login|admin|config)|xmlrpc\.php|phpmyadmin|/admin|/cgi-bin/|/manager/html"
    r"|/actuator|/hnap1|/boaform|/vendor/phpunit|\.(?:bak|sql)$"
)

FEWEST_ENCODED = 48  # in one value, which is more than a SHA-1 or a UUID has
ENCODED_SHARE, MOST_FIELDS, LARGEST_RECEIPT = 0.5, 5, 2048
# Hex, Base32 or Base64. Not Base64 that starts like JSON, which is how analytics events and JWTs travel.
ENCODED = rf"[?&=](?:[A-Za-z0-9+/_-]|%2[BbFf]){{{FEWEST_ENCODED},}}"
NOT_ENCODED = r"^.(?:eyJ|W3si)|(?:(?:[+_/-]|%2[BbFf])[A-Za-z][a-z]{2,}){3}"

URI, STATUS, WHAT = pl.col("uri"), pl.col("status"), pl.col("what")
ACTIVITY = (*messages.ACTIVITY, pl.col("host").str.to_lowercase().alias("site"))


def _carriers(uris: pl.Series) -> pl.DataFrame:
    """Pick the URLs that are mostly `encoded` values of a few fields."""
    size, value = URI.str.len_bytes(), pl.element()
    urls = uris.to_frame().filter(size > FEWEST_ENCODED, URI.str.count_matches("&", literal=True) < MOST_FIELDS)
    values = URI.str.extract(r"\?.*", 0).str.extract_all(ENCODED)
    sizes = values.list.eval(value.filter(~value.str.contains(NOT_ENCODED)).str.len_bytes().cast(pl.Int64) - 1)
    return urls.with_columns(encoded=sizes.list.sum()).filter(pl.col("encoded") / size >= ENCODED_SHARE)


def _judged(rows: pl.DataFrame) -> pl.DataFrame:
    """Say `what` each request is, and give those that say the same one `message`."""
    page, missing = pl.col("page"), STATUS.is_in(NOT_THERE).fill_null(False)
    rows = rows.with_columns(page=URI.str.extract("^[^?#]*", 0))
    sensitive = missing & page.str.contains(SENSITIVE)
    guesses = missing & (sensitive | page.str.contains(SHORT_PATH)) & ~page.str.contains(ASSET)
    carries = pl.col("encoded").is_not_null() & (pl.col("response_bytes").fill_null(0) <= LARGEST_RECEIPT)
    what = pl.when(carries).then(pl.lit(CARRIER)).when(guesses).then(pl.lit(GUESS)).otherwise(pl.lit(ORDINARY))
    # Without digits, a request that is repeated with a counter or a time is still one.
    gist = pl.concat_str(page, "text", ignore_nulls=True).str.replace_all("[0-9]", "")
    message = pl.when(carries).then(URI).otherwise(gist).hash()
    return rows.select(
        *ACTIVITY,
        "encoded",
        what=pl.coalesce("attack", what),
        message=message,
        payload=pl.when(pl.col("text").str.len_bytes() >= SHORTEST_PAYLOAD).then(pl.col("text").hash()),
        variant=message % messages.VARIANTS,
        page=page.str.head(LONGEST_PAGE),
        sensitive=sensitive,
        refused=STATUS.is_between(300, 499).fill_null(False),
    )


def _rows(requests: pl.LazyFrame) -> pl.LazyFrame:
    http = requests.drop_nulls(["src_ip", "uri"]).collect()
    uris = http["uri"].unique()
    marked = injections(uris).join(_carriers(uris), on="uri", how="full", coalesce=True)
    # A request that a page caused is the page's doing: a broken link, an advertisement or a tracker.
    unprompted = pl.col("referrer").is_in(["", "-"]).fill_null(True)
    notable = URI.is_in(marked["uri"].implode()) | STATUS.is_in(NOT_THERE).fill_null(False)
    http = http.with_columns(notable=notable)
    judged = http.filter("notable").join(marked, on="uri", how="left")
    judged = _judged(judged.filter(unprompted | pl.col("attack").is_not_null()))
    rest = http.lazy().filter(unprompted, ~pl.col("notable")).select(*ACTIVITY, what=pl.lit(ORDINARY))
    rows = pl.concat([judged.lazy(), rest], how="diagonal")
    return rows.with_columns(pl.when(WHAT != ORDINARY).then(pl.col("message", "variant", "page")))


REQUESTS = Reduction(
    name="web requests",
    table="http",
    rows=_rows,
    keys=(*ACTIVITY_KEYS, "site", "what", "variant"),
    measures=(*messages.MEASURES, pl.min("message", "payload", "page", "refused"), pl.max("encoded", "sensitive")),
    cap=messages.MOST_ROWS,
    keep=messages.keep_first(WHAT != ORDINARY),
)
