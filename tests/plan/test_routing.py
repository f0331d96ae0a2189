"""Both searches against the rules and against brute force, with the rules written afresh."""

import numpy as np
import pytest

from dockcast import DockcastError
from dockcast.plan import Costs, Crew, DispatchSettings, StationRules, Vans, expected_lost_trips, next_stops
from dockcast.plan.daytime import plan_daytime
from dockcast.plan.overnight import hours_needed, overnight_problem, overnight_situation, shift_routes
from dockcast.plan.situation import Situation


def random_city(random, stations, docks):
    capacity = random.integers(docks // 3, docks + 1, stations)
    points = random.random((stations + 1, 2)) * 8
    minutes = np.linalg.norm(points[:, None] - points, axis=2) * random.uniform(1, 1.5, (stations + 1, stations + 1))
    return random.gamma(0.7, docks / 5, (2, stations, 8)), capacity, random.integers(0, capacity + 1), minutes


def random_rules(random, stations):
    opening = random.uniform(-20, 60, (stations, 1))
    barred = np.stack([opening, opening + 30 * (random.random((stations, 1)) < 0.3)], axis=2)
    return StationRules(
        random.integers(0, 3, stations), random.uniform(0, 2, stations), random.poisson(0.4, stations), barred
    )


def overnight(rates, capacity, bikes, minutes, vans, **options):
    situation = overnight_situation(rates.transpose(0, 2, 1), capacity, bikes, minutes, vans, **options)
    losses = np.stack([expected_lost_trips(*rates[..., hour:], capacity) for hour in range(hours_needed(vans))])
    return situation, overnight_problem(situation, losses)


def check(situation, routes):
    rules, vans, events, collected = situation.rules, situation.vans, [], np.zeros(len(situation.bikes))
    for crew, route, deadline in zip(situation.crews, routes, situation.deadlines, strict=True):
        here, clock, load, broken = crew.station, crew.arrives_in, crew.load, crew.broken
        assert route.stations[0] == here
        for stop, (station, move, picked) in enumerate(zip(*route, strict=True)):
            clock += situation.minutes[here, station] if stop else 0
            here, load, broken = station, load - move, picked + broken * (station != situation.depot)
            collected[station] += picked
            assert load >= 0 and load + broken <= (crew.capacity or vans.capacity)
            if move or picked:
                assert not any(first <= clock < last for first, last in rules.barred[station])
                events.append((clock, station, move))
                clock += vans.stop_minutes + (abs(move) + picked) * vans.bike_seconds / 60
                assert clock <= deadline + 1e-5
            elif station != situation.depot and situation.capacity[station] + rules.broken[station]:
                clock += vans.stop_minutes
        if len(route.stations) > 1 and situation.depot is not None:
            assert clock + situation.minutes[here, situation.depot] <= deadline + 1e-5
    assert (collected <= rules.broken).all()
    stock = situation.bikes.copy()
    for _, station, move in sorted(events):
        stock[station] += move
        assert (rules.minimum[station] if move < 0 else 0) <= stock[station] <= situation.capacity[station]


@pytest.mark.parametrize("seed", range(150))
def test_every_daytime_route_keeps_the_rules(seed):
    random = np.random.default_rng(seed)
    stations = int(random.integers(1, 25))
    rates, capacity, bikes, minutes = random_city(random, stations, random.choice([2, 12, 60]))
    vans = Vans(1, int(random.integers(1, 25)), stop_minutes=seed % 3, bike_seconds=random.choice([0, 30]))
    crews = []
    for room in random.integers(1, 25, random.integers(1, 6)):
        load, planned = random.integers(room + 1), tuple(random.integers(stations, size=random.integers(4)))
        times = random.choice([0, 9.5]), random.choice([0, 5, 25, 300])
        crews.append(Crew(random.integers(stations), load, *times, room, random.integers(room - load + 1), planned))
    rules = random_rules(random, stations) if seed % 2 else StationRules()
    depot = None if seed % 4 < 2 else 0
    situation = Situation(*rates, capacity, bikes, minutes[:-1, :-1], crews, vans, random.uniform(0, 60), rules, depot)
    check(situation, plan_daytime(situation, Costs(), DispatchSettings())[1])


@pytest.mark.parametrize("seed", range(30))
def test_every_overnight_route_keeps_the_rules(seed):
    random = np.random.default_rng(seed)
    stations, room = int(random.integers(1, 15)), int(random.integers(2, 20))
    spare = {"depot_bikes": random.choice([0, 25]), "start_load": random.choice([0, room // 2])}
    vans = Vans(int(random.integers(1, 4)), room, random.choice([0.2, 1, 3]), **spare)
    rules = random_rules(random, stations + 1) if seed % 2 else StationRules()
    situation, problem = overnight(*random_city(random, stations, random.choice([6, 50])), vans, rules=rules)
    routes = shift_routes(problem, seed, effort=0.05)
    check(situation, routes)
    assert all(route.moves.sum() >= 0 for route in routes)


def all_routes(problem, van, stops, levels=None, path=(), here=None, clock=None, load=None, worth=0.0):
    """The worth and the stops of every possible route, with at most this many stops."""
    if not path:
        levels, here, clock, load = (
            problem.stock if levels is None else levels,
            problem.start[van],
            problem.ready[van],
            problem.load[van],
        )
    elif load <= problem.last_load[van]:
        yield worth, path
    if len(path) == stops:
        return
    for station in [s for s in range(len(levels)) if s != here] if path else [here]:
        arrival = clock + problem.minutes[here, station] * bool(path)
        slot = min(int(arrival / problem.slot_minutes + 0.5), len(problem.gains) - 1)
        slots = np.arange(len(problem.gains)) * problem.slot_minutes
        for move in range(load - problem.room[van], load + 1):
            level, moved = levels[station] + move, levels[station] - problem.stock[station]
            fits = problem.lowest[slot, station] <= level <= problem.highest[slot, station]
            if not (fits and move * moved >= 0 if move else not path):
                continue
            done = arrival + (problem.stop_minutes[station] + problem.bike_minutes * abs(move)) * (
                station != problem.depot
            )
            if (
                move
                and done + (problem.minutes[station, problem.depot] if problem.depot >= 0 else 0)
                > problem.deadline[van]
            ):
                continue
            gain = np.interp(
                arrival, slots, problem.gains[:, station, level] - problem.gains[:, station, levels[station]]
            )
            gain = np.exp(-done / problem.patience) * (gain - problem.minute_cost * (done - clock))
            after = levels + move * (np.arange(len(levels)) == station)
            yield from all_routes(
                problem, van, stops, after, (*path, (station, move)), station, done, load - move, worth + gain
            )


def as_path(route):
    return tuple(zip(route.stations, route.moves, strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_the_next_stops_in_a_small_city_match_brute_force(seed):
    random = np.random.default_rng(seed)
    rates, capacity, bikes, minutes = random_city(random, 4, 6)
    crews = [Crew(0, int(random.integers(4)), minutes_left=random.choice([25, 200]))]
    situation = Situation(*rates, capacity, bikes, minutes[:-1, :-1], crews, Vans(1, capacity=3), 20)
    problem, routes = plan_daytime(situation, Costs(), DispatchSettings(stops=4))
    worths = {path: worth for worth, path in all_routes(problem, 0, 4)}
    assert worths[as_path(routes[0])] == pytest.approx(max(worths.values()), abs=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_an_overnight_route_in_a_small_city_matches_brute_force(seed):
    random = np.random.default_rng(seed)
    _, problem = overnight(*random_city(random, 4, 4), Vans(1, capacity=4, shift_hours=0.55))
    worths = {path: worth for worth, path in all_routes(problem, 0, 5) if len(dict(path)) == len(path)}
    assert worths[as_path(shift_routes(problem)[0])] == pytest.approx(max(worths.values()), abs=0.01)


def test_a_late_stop_is_credited_only_with_what_is_still_to_save():
    rates = np.zeros((2, 1, 8))
    rates[0, 0, 0] = 30  # every pickup is in the first hour
    _, problem = overnight(rates, np.array([10]), np.array([0]), np.ones((2, 2)), Vans(1, shift_hours=2))
    assert problem.gains[0, 0, 10] > 9 and problem.gains[1, 0, 10] <= 0


def line(*distances):
    places = np.cumsum([0, *distances])
    return abs(places[:, None] - places)


def test_a_van_passes_a_station_that_riders_will_have_refilled():
    pickups, returns = np.array([[0, 0], [0, 8], [0, 7]]), np.array([[0, 0], [60, 0], [0, 0]])
    routes = next_stops(pickups, returns, [1, 10, 10], [0, 0, 0], line(20, 5), [Crew(0, 10)], Vans(1))
    assert routes[0].stations[1] == 2


def test_two_vans_do_not_both_fill_one_station():
    pickups = np.array([[0], [12], [10]]).repeat(4, axis=1)
    crews = [Crew(0, 10), Crew(0, 10)]
    routes = next_stops(pickups, 0 * pickups, [0, 10, 10], [0, 0, 0], line(5, 3), crews, Vans(2))
    assert sum(np.bincount(stations, moves, 3) for stations, moves in routes).tolist() == [0, 10, 10]


def test_a_station_goes_to_the_van_beside_it_though_another_is_free_first():
    pickups = np.array([[0], [12], [0], [9]]).repeat(4, axis=1)
    minutes = np.array([[0, 10, 11, 10], [10, 0, 1, 20], [11, 1, 0, 21], [10, 20, 21, 0]])
    crews = [Crew(0, 10), Crew(2, 10, arrives_in=1)]
    routes = next_stops(pickups, 0 * pickups, [0, 10, 0, 10], [0] * 4, minutes, crews, Vans(2))
    assert [route.stations[1] for route in routes] == [3, 1]


@pytest.mark.parametrize(("rival", "goal"), [(2.1, 1), (6, 2)])
def test_a_planned_stop_gives_way_only_to_a_clearly_better_one(rival, goal):
    pickups = np.array([[0], [2], [rival]]).repeat(2, axis=1)
    minutes, crews = 30 * (1 - np.eye(3)), [Crew(0, 10, minutes_left=45, planned=(1,))]
    assert next_stops(pickups, 0 * pickups, [0, 10, 10], [0] * 3, minutes, crews, Vans(1))[0].stations[1] == goal


def test_priority_decides_between_equal_stations():
    pickups, minutes = np.array([[0], [9], [9]]), 5 * (1 - np.eye(3))
    for favoured in (1, 2):
        rules = StationRules(priority=1 + (np.arange(3) == favoured))
        routes = next_stops(pickups, 0 * pickups, [0, 9, 9], 0, minutes, [Crew(0, 3)], Vans(1), rules=rules)
        assert routes[0].stations[1] == favoured


def test_with_no_riders_the_vans_stay():
    routes = next_stops(np.zeros((3, 5)), np.zeros((3, 5)), 10, [0, 5, 10], line(1, 1), [Crew(1, 4)], Vans(1))
    assert [part.tolist() for part in routes[0]] == [[1], [0]]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"crews": [Crew(0, 21)]}, "Crew 0 is overloaded"),
        ({"crews": [Crew(0, 1), Crew(2, 1)]}, "Crew 1 has the unknown station 2"),
        ({"crews": [Crew(-1, 1)]}, "unknown station -1"),
        ({"crews": [Crew(0, 1, minutes_left=-5)]}, "shift is over"),
        ({"minutes": [[0, np.nan], [1, 0]]}, "from station 0 to station 1 is nan"),
        ({"minutes": np.ones((3, 3))}, r"shape \(3, 3\)"),
        ({"pickups": [[1], [np.nan]]}, "Station 1 has nan pickups in hour 0"),
        ({"bikes": [1, -1]}, "is -1 at station 1"),
        ({"minute": 75}, "is 75"),
    ],
)
def test_bad_arrays_are_named(change, words):
    arrays = {"minutes": np.ones((2, 2))}
    arrays |= {"pickups": [[1], [1]], "returns": [[1], [1]], "capacity": 5, "bikes": 2, "crews": [Crew(0, 1)]}
    with pytest.raises(DockcastError, match=words):
        next_stops(**arrays | change, vans=Vans(1))


@pytest.mark.parametrize(("neighbours_bikes", "goal"), [(0, 1), (15, 2)])
def test_a_station_waits_only_if_its_neighbour_has_bikes_to_spare(neighbours_bikes, goal):
    pickups, minutes, walkable = np.array([[0], [9], [9], [0]]), 5 * (1 - np.eye(4)), np.zeros((4, 4), bool)
    minutes[0, 2], walkable[1, 3] = 6, True
    bikes, crews, rules = [0, 0, 0, neighbours_bikes], [Crew(0, 3, minutes_left=14)], StationRules(walkable=walkable)
    routes = next_stops(pickups, 0 * pickups, [0, 9, 9, 20], bikes, minutes, crews, Vans(1), rules=rules)
    assert routes[0].stations[1] == goal
