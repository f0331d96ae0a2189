"""Telling a log of polls, where silence is unknown, from a log of changes, where it means that nothing happened."""

import polars as pl

JUDGED_ROWS = 100_000
# The share of a station's rows that come one round after its last. Polls lose a few to errors and vanishing stations.
# A log that never repeats a count is probably one of changes, and has to be nearly perfect to pass for polls.
STEADY_WITH_REPEATS = 0.8
STEADY_WITHOUT_REPEATS = 0.95


def kind_of_log(rows: pl.DataFrame, *, by_own_time: bool) -> str:
    """`polls` if every station has a row in each round, or `changes` if it has one only when it reports.

    Args:
        rows: Status with `place`, `time`, `bikes` and `docks`.
        by_own_time: Rows are dated by when the station reported, and not by when it was asked.
    """
    if rows.height > JUDGED_ROWS:
        rows = rows.filter(pl.col("time") <= pl.col("time").quantile(JUDGED_ROWS / rows.height))
    rows = rows.select("place", "time", "bikes", "docks").unique(["place", "time"]).sort("place", "time")
    if rows.height == rows["place"].n_unique():
        return "polls"
    is_shared = rows["time"].n_unique() * 2 <= rows.height
    if by_own_time and not is_shared:
        return "changes"
    same_station = pl.col("place") == pl.col("place").shift()
    steps = rows.select(
        rounds=pl.when(same_station).then(pl.col("time").rank("dense").cast(pl.Int64).diff()),
        repeats=same_station & (pl.col("bikes").diff() == 0) & (pl.col("docks").diff().fill_null(0) == 0),
    )
    rounds = steps["rounds"]
    steady = (rounds == 1).sum() / rounds.count()
    # A logger that stamps each row as it writes it gives every round many times, and as many as the round before.
    ratio = (rounds / rounds.shift()).drop_nulls()
    if len(ratio) >= 4 and not is_shared:
        steady = max(steady, ratio.is_between(0.8, 1.25).sum() / len(ratio))
    has_repeats = steps["repeats"].sum() > 0.02 * rounds.count()
    return "polls" if steady >= (STEADY_WITH_REPEATS if has_repeats else STEADY_WITHOUT_REPEATS) else "changes"
