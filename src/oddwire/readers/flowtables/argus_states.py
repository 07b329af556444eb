"""What the State and Dir columns of `ra` say about each side of a flow."""

import polars as pl

from oddwire.readers.flowtables.fields import flags_from_letters
from oddwire.readers.pairing.records import ALL_FLAGS, IS_TCP, PROTO

BARE_SEGMENT = 80  # bytes of a frame with TCP options and no data

STATE, DIRECTION = pl.col("state").fill_null(""), pl.col("direction").fill_null("")
PACKETS, BYTES = (
    pl.coalesce(f"total_{unit}", pl.col(f"src_{unit}") + pl.col(f"dst_{unit}")) for unit in ("packets", "bytes")
)
HAS_FLAGS = STATE.str.contains("_", literal=True)  # ra -Zb writes each side's, as in FSPA_FSA
SAW_START = ~DIRECTION.str.contains("?", literal=True)


def sent(side: str) -> pl.Expr:
    """For TCP the arrow points away from the originator. Otherwise, and with "?", it shows where packets went."""
    is_source = side == "src"
    by_flags = pl.when(IS_TCP, HAS_FLAGS, STATE != "_").then(
        ~(STATE.str.starts_with("_") if is_source else STATE.str.ends_with("_"))
    )
    by_arrow = pl.when(DIRECTION.str.contains("[<>]"), ~IS_TCP | ~SAW_START).then(
        DIRECTION.str.contains(">" if is_source else "<")
    )
    by_state = (
        pl.when(STATE.is_in(["INT", "REQ", "s"]))
        .then(is_source)
        .when(STATE == "RSP")
        .then(not is_source)
        .when(STATE.is_in(["CON", "ACC", "EST", "FIN", "CLO"]) | (IS_TCP & STATE.str.contains("R|sS") & (PACKETS > 1)))
        .then(True)
    )
    by_counts = pl.max_horizontal(f"{side}_packets", f"{side}_bytes") > 0
    return pl.coalesce(
        by_counts, by_flags, by_arrow, by_state, pl.when(PROTO.is_not_null(), PACKETS == 1).then(is_source)
    )


def flags() -> dict[str, pl.Expr]:
    """Where a state's name implies flags, they serve to give Zeek's state, and are not reported."""
    sides = pl.col("notation").str.split_exact("_", 1).struct
    return {
        **{
            f"{side}_flags": flags_from_letters(sides[role]) * pl.col(f"{side}_sent").fill_null(True)
            for role, side in enumerate(("src", "dst"))
        },
        "reported_flags": pl.when(HAS_FLAGS).then(ALL_FLAGS).otherwise(0),
    }


def notation() -> pl.Expr:
    """Spell the state as `ra -Zb` would. The letters s, S, E, f, F and R are those of `ra -z`."""
    is_reset = STATE.str.contains("^RST$|^[sSEfF]*R$")
    are_bare = (BYTES <= BARE_SEGMENT * PACKETS).fill_null(True)
    answers_each = (pl.col("src_packets") == pl.col("dst_packets")) & (PACKETS <= 6) & (STATE == "RST")
    rules = [
        (HAS_FLAGS, STATE),
        (STATE.is_in(["REQ", "s"]), pl.lit("S_")),
        (STATE.is_in(["ACC", "sS"]), pl.lit("S_SA")),
        (STATE.str.contains("^(CON|EST|s?S?E)$"), pl.when(SAW_START).then(pl.lit("SA_SA")).otherwise(pl.lit("A_A"))),
        (
            STATE.str.contains("^(FIN|CLO|s?S?E?(f|F|fF))$"),
            pl.when(SAW_START).then(pl.lit("FSA_FSA")).otherwise(pl.lit("FA_FA")),
        ),
        (STATE == "sR", pl.lit("S_RA")),
        (STATE == "sSR", pl.lit("SR_SA")),
        (is_reset & (PACKETS == 1), pl.lit("RA_RA")),
        (is_reset & ~SAW_START & (PACKETS == 2), pl.lit("A_R")),
        (is_reset & SAW_START & are_bare & ((PACKETS == 2) | answers_each), pl.lit("S_RA")),
        (is_reset & SAW_START & are_bare & (PACKETS == 3), pl.lit("SR_SA")),
    ]
    return pl.coalesce(pl.when(IS_TCP, condition).then(spelt) for condition, spelt in rules)
