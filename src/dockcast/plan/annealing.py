"""Which stations each van visits, and in what order: simulated annealing over stops and their loads together.

A routing solver needs each stop's load fixed beforehand, and most of the saving lies in choosing it.
A route is two rows: its stations, and the bikes left at each (negative where they are taken).
"""

import numpy as np
from numba import njit

kernel = njit(cache=True, nogil=True)


@kernel
def _merit(
    route: np.ndarray,
    size: int,
    gains: np.ndarray,
    stock: np.ndarray,
    minutes: np.ndarray,
    limits: np.ndarray,
    price: float,
) -> float:
    """Trips saved, less a price on time and a steep one on overtime. Minus infinity if a load is impossible."""
    room, shift, per_stop, per_bike = limits
    here, load, time, saved = len(stock), 0, 0.0, 0.0
    for stop in range(size):
        station, left = route[0, stop], route[1, stop]
        load -= left
        after = stock[station] + left
        if load < 0 or load > room or after < 0 or after >= gains.shape[1]:
            return -np.inf
        saved += gains[station, after]
        time += minutes[here, station] + per_stop + per_bike * abs(left)
        here = station
    time += minutes[here, len(stock)]
    return saved - price * time - 2.0 * max(time - shift, 0.0)


@kernel
def _pick(count: int) -> int:
    return int(np.random.random() * count)


@kernel
def _insert(route: np.ndarray, size: int, position: int, station: int, left: int) -> int:
    for stop in range(size, position, -1):
        route[0, stop], route[1, stop] = route[0, stop - 1], route[1, stop - 1]
    route[0, position], route[1, position] = station, left
    return size + 1


@kernel
def _remove(route: np.ndarray, size: int, position: int) -> int:
    for stop in range(position, size - 1):
        route[0, stop], route[1, stop] = route[0, stop + 1], route[1, stop + 1]
    return size - 1


@kernel
def _spread(route: np.ndarray, size: int, around: int, bikes: int, gains: np.ndarray, stock: np.ndarray) -> None:
    """Leave `bikes` more in all at the stops near one, each bike where it does the most good."""
    step, reach = (1 if bikes > 0 else -1), 1 + _pick(5)
    for _ in range(abs(bikes)):
        best, most = min(around, size - 1), -np.inf
        for stop in range(max(around - reach, 0), min(around + reach + 1, size)):
            station = route[0, stop]
            now = stock[station] + route[1, stop]
            if (
                min(now, now + step) >= 0
                and max(now, now + step) < gains.shape[1]
                and gains[station, now + step] - gains[station, now] > most
            ):
                best, most = stop, gains[station, now + step] - gains[station, now]
        route[1, best] += step


@kernel
def _mutate(
    route: np.ndarray,
    size: int,
    visited: np.ndarray,
    nearby: np.ndarray,
    wanted: np.ndarray,
    gains: np.ndarray,
    stock: np.ndarray,
    room: int,
) -> int:
    """Change a route at random, keeping its loads adding up to zero. Returns its new size, or -1 to give up."""
    move, stop = (np.random.random() if size else 0.0), _pick(size)
    other = min(max(stop + _pick(13) - 6, 0), size - 1)
    station = nearby[route[0, stop], int(nearby.shape[1] * np.random.random() ** 2)] if size else _pick(len(stock))
    amount = int(
        min(max(wanted[station], -room), room) * (0.4 + 0.6 * np.random.random()) + 0.5 * np.sign(wanted[station])
    )
    if move < 0.6 and (visited[station] or amount == 0 or size + 2 > route.shape[1]):
        return -1
    if move < 0.15:  # two new stops, one to take and one to leave
        partner = nearby[station, _pick(nearby.shape[1])] if size else _pick(len(stock))
        if visited[partner] or wanted[partner] * amount >= 0:
            return -1
        amount = np.sign(amount) * min(abs(amount), abs(wanted[partner]))
        position = min(stop + _pick(2), size)
        size = _insert(route, size, position, station, amount)
        return _insert(route, size, position + _pick(2), partner, -amount)
    if move < 0.4:  # a new stop
        _spread(route, size, stop, -amount, gains, stock)
        return _insert(route, size, stop + _pick(2), station, amount)
    if move < 0.6:  # another station in this one's place
        change = route[1, stop] - amount
        route[0, stop], route[1, stop] = station, amount
        _spread(route, size, stop, change, gains, stock)
    elif move < 0.7:  # one stop fewer
        left = route[1, stop]
        size = _remove(route, size, stop)
        if size:
            _spread(route, size, stop, left, gains, stock)
    elif move < 0.86:  # a bike more here, and one fewer there
        route[1, stop] += 1
        route[1, other if move < 0.8 else _pick(size)] -= 1
    elif move < 0.93:  # a stop made earlier or later
        station, left = route[0, stop], route[1, stop]
        _insert(route, _remove(route, size, stop), other if move < 0.9 else _pick(size), station, left)
    else:  # a stretch driven the other way
        other = other if move < 0.97 else _pick(size)
        first, last = min(stop, other), max(stop, other)
        for offset in range((last - first + 1) // 2):
            for row in range(2):
                route[row, first + offset], route[row, last - offset] = (
                    route[row, last - offset],
                    route[row, first + offset],
                )
    return size


@kernel
def _swap_tails(
    routes: np.ndarray, sizes: np.ndarray, van: int, other: int, nearby: np.ndarray, trials: np.ndarray
) -> tuple[int, int]:
    """Two vans exchange the rest of their routes, at points close together where they carry the same load."""
    cut = _pick(sizes[van])
    meeting = nearby[routes[van, 0, cut], _pick(min(nearby.shape[1], 12))]
    for other_cut in range(sizes[other]):
        if (
            routes[other, 0, other_cut] == meeting
            and routes[van, 1, : cut + 1].sum() == routes[other, 1, :other_cut].sum()
        ):
            ours, theirs = cut + 1 + sizes[other] - other_cut, other_cut + sizes[van] - cut - 1
            if max(ours, theirs) <= routes.shape[2]:
                for row in range(2):
                    for stop in range(ours):
                        trials[0, row, stop] = (
                            routes[van, row, stop] if stop <= cut else routes[other, row, other_cut + stop - cut - 1]
                        )
                    for stop in range(theirs):
                        trials[1, row, stop] = (
                            routes[other, row, stop]
                            if stop < other_cut
                            else routes[van, row, cut + 1 + stop - other_cut]
                        )
                return ours, theirs
    return -1, -1


@kernel
def anneal(
    routes: np.ndarray,
    sizes: np.ndarray,
    gains: np.ndarray,
    stock: np.ndarray,
    minutes: np.ndarray,
    nearby: np.ndarray,
    wanted: np.ndarray,
    limits: np.ndarray,
    heat: float,
    price: float,
    steps: int,
    seed: int,
) -> float:
    """Improve `routes` and `sizes` in place at one temperature, and return their merit.

    The last row of `minutes` is the depot's.
    """
    np.random.seed(seed)
    vans, visited, merits = len(sizes), np.zeros(len(stock), np.bool_), np.zeros(len(sizes))
    for van in range(vans):
        merits[van] = _merit(routes[van], sizes[van], gains, stock, minutes, limits, price)
        for stop in range(sizes[van]):
            visited[routes[van, 0, stop]] = True
    trials, changed, new_sizes, new_merits = (
        np.zeros((2, 2, routes.shape[2]), np.int64),
        np.zeros(2, np.int64),
        np.zeros(2, np.int64),
        np.zeros(2),
    )
    for _ in range(steps):
        van, other = _pick(vans), _pick(vans)
        changed[0], changed[1] = van, other
        count = 2 if van != other and sizes[van] and np.random.random() < 0.15 else 1
        if count == 2:
            new_sizes[0], new_sizes[1] = _swap_tails(routes, sizes, van, other, nearby, trials)
        else:
            for stop in range(sizes[van]):
                trials[0, 0, stop], trials[0, 1, stop] = routes[van, 0, stop], routes[van, 1, stop]
            new_sizes[0] = _mutate(trials[0], sizes[van], visited, nearby, wanted, gains, stock, int(limits[0]))
        if new_sizes[0] < 0:
            continue
        gain = 0.0
        for which in range(count):
            new_merits[which] = _merit(trials[which], new_sizes[which], gains, stock, minutes, limits, price)
            gain += new_merits[which] - merits[changed[which]]
        if gain > -20 * heat and gain > heat * np.log(np.random.random()):
            for which in range(count):
                for stop in range(sizes[changed[which]]):
                    visited[routes[changed[which], 0, stop]] = False
            for which in range(count):
                van = changed[which]
                sizes[van], merits[van] = new_sizes[which], new_merits[which]
                for stop in range(sizes[van]):
                    routes[van, 0, stop], routes[van, 1, stop] = trials[which, 0, stop], trials[which, 1, stop]
                    visited[routes[van, 0, stop]] = True
    return merits.sum()
