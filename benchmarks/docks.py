"""What a proposal for docks saves in the four weeks after it, and the time of `docks` against that of `plan`.

Usage: docks.py CITY DAY DOCKS [time]
"""

import sys
import time
from functools import partial

from measure import dockcast_command

from dockcast import City


def savings(city, day, docks):
    for action in ("add", "move"):
        check = city.docks(day, check_days=28, **{action: docks}).check
        _, rule, proposed, hindsight = check["percent_saved"]
        print(
            f"{action} {docks}: {check['lost_trips'][0]:,.1f} lost a day as built. The rule saves {rule:.1f}%, "
            f"the proposal {proposed:.1f}% and hindsight {hindsight:.1f}% (ratio {proposed / hindsight:.2f})"
        )


def best_seconds(*works):
    """The least time of each over three turns, after one to warm up."""

    def seconds(work):
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    turns = [[seconds(work) for work in works] for _ in range(4)]
    return map(min, zip(*turns[1:], strict=True))


def times(city, day, docks):
    command = partial(partial, dockcast_command)
    for way, works in {
        "Python": (partial(city.docks, day, move=docks), partial(city.plan, day)),
        "Command": (
            command("docks", city.path, "--from", day, "--move", docks),
            command("plan", city.path, "--from", day),
        ),
    }.items():
        ours, plan = best_seconds(*works)
        print(f"{way}: docks {ours:.2f} s, plan {plan:.2f} s, ratio {ours / plan:.2f}")


if __name__ == "__main__":
    folder, day, docks, *timed = sys.argv[1:]
    (times if timed else savings)(City(folder), day, int(docks))
