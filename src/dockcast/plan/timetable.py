"""When each stop of some routes is made, and what it saves."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dockcast.plan.problem import NO_DEPOT, Problem, Stops, minutes_at_stop

TIMETABLE = pl.Schema(
    dict.fromkeys(["crew", "place", "move", "broken_bikes", "load"], pl.Int64)
    | dict.fromkeys(["arrive_minute", "leave_minute"], pl.Float64)
)


def timetable(problem: Problem, routes: Sequence[Stops]) -> pl.DataFrame:
    """A row for each stop, by crew and time, with the way back to any depot.

    Returns:
        `crew` and `place`, as numbers; `move`; `broken_bikes` collected; `load`, the working bikes aboard on leaving;
        `arrive_minute` and `leave_minute`; and `lost_trips_saved`, beyond what earlier stops at the station save.
    """
    rows: list[tuple[float, ...]] = []
    for crew, route in enumerate(routes):
        here, clock, load = problem.start[crew], problem.ready[crew], problem.load[crew]
        stops = np.column_stack(route).tolist()
        if problem.depot not in (NO_DEPOT, route.stations[-1]):
            stops.append([problem.depot, 0, 0])
        for stop, (place, move, collected) in enumerate(stops):
            arrival = clock + (problem.minutes[here, place] if place != here else 0.0)
            here, load = place, load - move
            clock = arrival + minutes_at_stop.py_func(problem, place, abs(move) + collected)  # not worth compiling for
            if stop == 1 and place == rows[-1][1] and not any(rows[-1][2:4]):  # loading at the start is one stop
                rows.pop()
            rows.append((crew, place, move, collected, load, arrival, clock))
    table = pl.DataFrame(rows, TIMETABLE, orient="row")
    levels, saved, slots = problem.stock.copy(), np.zeros(table.height), np.arange(len(problem.trips))
    in_order = table.select("place", "move", "arrive_minute").with_row_index().sort("arrive_minute")
    for row, place, move, arrival in in_order.rows():
        by_slot = problem.trips[:, place, levels[place] + move] - problem.trips[:, place, levels[place]]
        saved[row] = np.interp(arrival / problem.slot_minutes, slots, by_slot)
        levels[place] += move
    return table.with_columns(lost_trips_saved=saved)
