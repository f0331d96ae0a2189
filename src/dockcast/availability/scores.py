"""Scores of forecasts of availability. Tables have `minutes`, `bikes`, `p_empty`, `p_full` and the `OUTCOMES`."""

import polars as pl

from dockcast.availability.result import LIKELY

OUTCOMES = ("actual_bikes", "is_empty", "is_full", "was_empty", "was_full")
FAILURES = ("empty", "full")
LEAST_CHANCE = 1e-4  # so that a forecast of never has a finite log score


def score_sums(table: pl.DataFrame) -> pl.DataFrame:
    """By horizon, sums that can be added over days, for `scores_from`."""

    def both(term: pl.Expr, other: pl.Expr) -> pl.Expr:
        return term.cast(pl.Float64).sum() + other.cast(pl.Float64).sum()

    sides = [(pl.col(f"p_{name}"), pl.col(f"is_{name}"), ~pl.col(f"was_{name}")) for name in FAILURES]
    error = (pl.col("bikes") - pl.col("actual_bikes")).cast(pl.Float64)
    return table.group_by("minutes").agg(
        forecasts=pl.len().cast(pl.Int64),
        brier=both(*((chance - fails) ** 2 for chance, fails, _ in sides)) / 2,
        log_score=-both(*((1 - chance - fails).abs().clip(LEAST_CHANCE).log() for chance, fails, _ in sides)) / 2,
        squared=(error**2).sum(),
        failures=both(*(works & fails for _, fails, works in sides)),
        warnings=both(*(works & (chance >= LIKELY) for chance, _, works in sides)),
        hits=both(*(works & fails & (chance >= LIKELY) for chance, fails, works in sides)),
    )


def scores_from(sums: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """Scores for each group of `score_sums`.

    `brier` and `log_score` are means over empty and full; `rmse` is in bikes. A new failure is one that the
    station did not have at the origin, and a warning is a chance of one from `LIKELY` up. `caught` is the share of new
    failures that had a warning, and `warnings_right` the share of warnings that came true.
    """
    count = pl.sum("forecasts")
    return sums.group_by(by, maintain_order=True).agg(
        count,
        pl.sum("brier", "log_score") / count,
        rmse=(pl.sum("squared") / count).sqrt(),
        caught=(pl.sum("hits") / pl.sum("failures")).fill_nan(None),
        warnings_right=(pl.sum("hits") / pl.sum("warnings")).fill_nan(None),
    )


def calibration(table: pl.DataFrame) -> pl.DataFrame:
    """For each `failure` and tenth of the scale: its `share` of forecasts, their mean `chance`, and the `outcome`."""
    parts = [
        table.group_by(tenth=(pl.col(f"p_{name}") * 10).cast(pl.Int64).clip(0, 9) + 1)
        .agg(share=pl.len() / table.height, chance=pl.mean(f"p_{name}"), outcome=pl.mean(f"is_{name}"))
        .select(pl.lit(name).alias("failure"), pl.all())
        .sort("tenth")
        for name in FAILURES
    ]
    return pl.concat(parts)
