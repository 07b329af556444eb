"""Compares a sender's wavelet variability with that of like flows: other clients', on its port in its hour."""

import polars as pl

from oddwire.detectors.timing.senders import ENERGIES, SENDER, UNIT

ALIKE = ("proto", "port", "by_src", "window")
MOST_PEERS = 50
NEAR = 2  # doublings of the energy, so twice the amplitude


def _distance(others: list[pl.Expr]) -> pl.Expr:
    """In doublings of the energy, at the scale where it is greatest."""
    return pl.max_horizontal((pl.col(name) - other).abs() for name, other in zip(ENERGIES, others, strict=True))


def compared(senders: pl.DataFrame, suspect: pl.Expr) -> pl.DataFrame:
    """Give the suspects, with their `peers`, the `twins` among those, the `nearest` one, and the peers' `scatter`."""
    senders = senders.with_columns(pl.col(ENERGIES) / (UNIT * pl.col("blocks")))
    suspects = senders.filter(suspect).with_row_index()
    # One flow speaks for each client, so that no host can vouch for itself or outvote the rest.
    peers = (
        senders.join(suspects, on=ALIKE, how="semi", nulls_equal=True)
        .sort("blocks", *SENDER, descending=True)
        .unique([*ALIKE, "source"], keep="first", maintain_order=True)
        .group_by(ALIKE)
        .head(MOST_PEERS)
        .with_columns(astray=_distance([pl.median(name).over(ALIKE) for name in ENERGIES]))
        .select(*ALIKE, pl.col("source", "stepped", "astray", *ENERGIES).name.prefix("peer_"))
    )
    pairs = (
        suspects.lazy()
        .select("index", "source", *ALIKE, *ENERGIES)
        .join(peers.lazy(), on=ALIKE, nulls_equal=True)
        .filter(pl.col("source") != pl.col("peer_source"))
        .with_columns(distance=_distance([pl.col(f"peer_{name}") for name in ENERGIES]))
    )
    found = pairs.group_by("index").agg(
        peers=pl.len(),
        twins=((pl.col("distance") <= NEAR) & (pl.col("peer_stepped") > 0)).sum(),
        nearest=pl.min("distance"),
        scatter=pl.quantile("peer_astray", 0.75),
    )
    return suspects.join(found.collect(), on="index", how="left").with_columns(pl.col("peers", "twins").fill_null(0))
