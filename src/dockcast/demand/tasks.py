"""Fit, predict and compare, on a file, a frame or a city."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from dockcast.city.catalog import Folder
from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import DockcastError
from dockcast.core.parallel import run_all
from dockcast.core.progress import log
from dockcast.core.scores import mae, rmsle
from dockcast.core.splits import held_out
from dockcast.demand.base import MIN_DAYS, DemandModel, with_holiday
from dockcast.demand.city import city_table
from dockcast.demand.default import DefaultDemand
from dockcast.demand.models import MODELS, check_settings, load_model, make_model
from dockcast.demand.search import search_settings
from dockcast.demand.table import Hourly, hourly_table

BASELINE = "hour-of-week"


def _table(source: Any, reading: Mapping[str, Any], *, to_predict: bool = False) -> Hourly:
    path = getattr(source, "path", source)
    if isinstance(path, str | Path) and Path(path).is_dir():
        return city_table(Snapshot.of(Folder(Path(path))), to_predict=to_predict)
    return hourly_table(source, **reading)


def _enough(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    if (days := frame["time"].dt.date().n_unique()) < MIN_DAYS:
        raise DockcastError(
            f"Too little history: {name} leaves {days} days to learn from, and a model needs {MIN_DAYS}. Add more."
        )
    return with_holiday(frame)


def _fitted(name: str, frame: pl.DataFrame, seed: int, settings: Mapping[str, Any]) -> DemandModel:
    try:
        return make_model(name, seed, settings).fit(frame)
    except (ValueError, TypeError) as error:
        if isinstance(error, DockcastError) or not settings:
            raise
        raise DockcastError(f"{name} cannot use the settings {dict(settings)}: {error}") from error


def fit(
    table: Any,
    model: str = "default",
    *,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    search: bool = False,
    **reading: Any,
) -> DemandModel:
    """Fit a model by name.

    `reading` takes `columns`, `country` and `date_order`; `search` runs the paper's search first.
    """
    check_settings([model], settings or {})
    hourly = _table(table, reading)
    frame = _enough(hourly.for_training(), hourly.name)
    found = search_settings(frame, seed).settings if search else {}
    fitted = _fitted(model, frame, seed, found | dict(settings or {}))
    fitted.reading_ = {key: value for key, value in reading.items() if value and key != "date_order"}
    return fitted


def predict(model: DemandModel | str | Path, table: Any, *, intervals: bool = False, **reading: Any) -> pl.DataFrame:
    """`datetime` as the table spelt it, and `count`. The `columns` and `country` given to `fit` still hold."""
    model = model if isinstance(model, DemandModel) else load_model(model)
    if intervals and not isinstance(model, DefaultDemand):
        raise DockcastError("Only the default model has intervals. Fit that one, or drop --intervals.")
    given, told = {key: value for key, value in reading.items() if value}, getattr(model, "reading_", {})
    told = told | {"columns": told.get("columns", {}) | given.pop("columns", {})}
    hourly = _table(
        table, {"usual_columns": told.get("columns"), "country": told.get("country")} | given, to_predict=True
    )
    if model.has_holidays_ and "holiday" not in hourly.frame.columns:
        raise DockcastError(
            f"{hourly.name} lacks the column holiday, which the model was fitted on. Add it, or give --country."
        )
    frame = with_holiday(hourly.frame)
    result = pl.DataFrame({"datetime": hourly.spelt, "count": model.predict(frame).round(3)})
    if isinstance(model, DefaultDemand) and intervals:
        result = result.hstack(pl.DataFrame(model.predict_quantiles(frame).round(3), ["count_p10", "count_p90"]))
    return result


def compare(
    table: Any,
    models: Sequence[str] | None = None,
    *,
    split: str = "time",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    search: bool = False,
    executor: Executor | None = None,
    **reading: Any,
) -> pl.DataFrame:
    """Each model's RMSLE, MAE and fit time on held-out hours, beside the hour-of-week baseline."""
    check_settings(list(models or MODELS), settings or {})
    hourly = _table(table, reading)
    frame = hourly.for_training()
    test = held_out(frame["time"], split, seed)
    if not test.any():
        raise DockcastError(f"--split {split} leaves no hours of {hourly.name} to test on. Use --split time.")
    training = _enough(frame.filter(~test), hourly.name)
    names = list(
        models
        or (name for name in MODELS if "discriminating" not in name or {"casual", "registered"} <= set(frame.columns))
    )
    log.info("Training on %s hours and testing on %s (split: %s).", f"{training.height:,}", f"{test.sum():,}", split)
    found = search_settings(training, seed).settings if search else {}
    return score_models(
        list(dict.fromkeys([*names, BASELINE])),
        training,
        with_holiday(frame.filter(test)),
        seed,
        found | dict(settings or {}),
        executor,
    )


def score_models(
    names: list[str],
    training: pl.DataFrame,
    test: pl.DataFrame,
    seed: int,
    settings: Mapping[str, Any],
    executor: Executor | None,
) -> pl.DataFrame:
    return pl.DataFrame(run_all(partial(_score, training, test, seed, settings), names, executor, "Fitting models"))


def _score(
    training: pl.DataFrame, test: pl.DataFrame, seed: int, settings: Mapping[str, Any], name: str
) -> dict[str, Any]:
    started = time.perf_counter()
    model = _fitted(name, training, seed, settings)
    seconds = time.perf_counter() - started
    actual, predicted = test["count"].to_numpy(), model.predict(test)
    return {
        "model": name,
        "rmsle": round(rmsle(actual, predicted), 6),
        "mae": round(mae(actual, predicted), 6),
        "fit_seconds": round(seconds, 2),
    }
