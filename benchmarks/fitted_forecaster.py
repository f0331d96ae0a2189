"""The time of a forecast from a fitted model, against that of the fit. Libraries are imported beforehand.

Usage: fitted_forecaster.py CITY UNTIL START...
"""

import sys
import time

import lightgbm  # noqa: F401
import sklearn.linear_model  # noqa: F401

from dockcast import City
from dockcast.forecast import FittedForecaster
from dockcast.forecast.known import CityReader

path, until, *starts = sys.argv[1:]
began = time.perf_counter()
model = City(path).fit_forecaster(until)
fit = time.perf_counter() - began
print(f"fit: {fit:.2f} s")
for start in starts:
    model.forecast(until, hours=1)  # so that the next must learn all the days since the fit
    began = time.perf_counter()
    model.forecast(start)
    seconds = time.perf_counter() - began
    print(f"forecast from {start}: {seconds:.3f} s, 1/{fit / seconds:.0f} of the fit")

model = model.update(starts[-1])
began = time.perf_counter()
FittedForecaster(model.model, CityReader(City(path).snapshot())).rates(starts[-1])
print(f"rates from an updated model, reading the city afresh: {time.perf_counter() - began:.3f} s")
