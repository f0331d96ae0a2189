"""Fit, predict and compare, on a file, a frame or a city."""

import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from dockcast.city.catalog import Folder
from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.core.parallel import run_all
from dockcast.core.progress import log
from dockcast.core.scores import mae, rmsle
from dockcast.core.splits import held_out
from dockcast.demand.base import MIN_DAYS, DemandModel
from dockcast.demand.city import city_table
from dockcast.demand.closures import without_closures
from dockcast.demand.days_off import with_holiday
from dockcast.demand.default import DefaultDemand
from dockcast.demand.models import MODELS, check_settings, load_model, make_model
from dockcast.demand.reading import hourly_table
from dockcast.demand.search import search_settings
from dockcast.demand.table import Hourly

BASELINE = "hour-of-week"


def _table(source: Any, *, to_predict: bool = False, **reading: Any) -> Hourly:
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
    columns: Mapping[str, str] | None = None,
    country: str | None = None,
    date_order: str | None = None,
) -> DemandModel:
    """Fit a model on a whole table.

    Args:
        table: An hourly file, a Polars or pandas frame, a `City` or a city's folder.
        model: The model's name, such as `default` or `linear-combination`.
        seed: The seed of whatever is random.
        settings: Parameters of the model's class, such as `{"split_days": True}`.
        search: Whether to choose the paper's settings by its searches, within the training hours.
        columns: For a role such as `time` or `count`, the header that plays it.
        country: An ISO code such as `US` or `GB-ENG`, for a table's holidays and weekend. A city has its own.
        date_order: `dmy` or `mdy`, for dates that could be either way round.

    Returns:
        The fitted model, which remembers `columns` and `country`.

    Example:
        >>> from datetime import datetime
        >>> time = pl.datetime_range(datetime(2024, 5, 1), datetime(2024, 5, 21, 23), "1h", eager=True)
        >>> model = fit(pl.DataFrame({"time": time, "count": time.dt.hour()}), "hour-of-week")
        >>> predict(model, pl.DataFrame({"time": ["2024-06-13 08:00"]})).rows()
        [('2024-06-13 08:00', 8.0)]
    """
    check_settings([model], settings or {})
    hourly = _table(table, columns=columns, country=country, date_order=date_order)
    frame = _enough(hourly.for_training(), hourly.name)
    found = search_settings(frame, seed).settings if search else {}
    fitted = _fitted(model, frame, seed, found | dict(settings or {}))
    fitted.reading_ = {"columns": dict(columns or {}), "country": country}
    _warn(fitted.notices_)
    return fitted


def predict(
    model: DemandModel | str | Path,
    table: Any,
    *,
    intervals: bool = False,
    columns: Mapping[str, str] | None = None,
    country: str | None = None,
    date_order: str | None = None,
) -> pl.DataFrame:
    """Predict a table's hours. What `notices` would return is logged as warnings.

    Args:
        model: A fitted model, or its file. The `columns` and `country` given to `fit` still hold.
        table: An hourly file or frame with the columns that the model was fitted on, or a city.
        intervals: Whether to add `count_p10` and `count_p90`. Only the default model has them.
        columns: For a role such as `time` or `count`, the header that plays it.
        country: An ISO code such as `US` or `GB-ENG`, for a table's holidays and weekend. A city has its own.
        date_order: `dmy` or `mdy`, for dates that could be either way round.

    Returns:
        `datetime` as the table spelt it, and `count`, in the table's order. See `fit` for an example.
    """
    model = model if isinstance(model, DemandModel) else load_model(model)
    if intervals and not isinstance(model, DefaultDemand):
        raise DockcastError("Only the default model has intervals. Fit that one, or leave out `intervals=`.")
    hourly = _to_predict(model, table, columns, country, date_order)
    result = pl.DataFrame({"datetime": hourly.spelt, "count": model.predict(hourly.frame).round(3)})
    if isinstance(model, DefaultDemand) and intervals:
        result = result.hstack(
            pl.DataFrame(model.predict_quantiles(hourly.frame).round(3), ["count_p10", "count_p90"], orient="row")
        )
    _warn(model.notices(hourly.frame))
    return result


def notices(
    model: DemandModel | str | Path,
    table: Any,
    *,
    columns: Mapping[str, str] | None = None,
    country: str | None = None,
    date_order: str | None = None,
) -> list[Notice]:
    """The warnings that `predict` gives for the same arguments, as data.

    Returns:
        Notices with the codes `closed-days`, `christmas-assumed` and `long-weekend-assumed`, where they apply.
    """
    model = model if isinstance(model, DemandModel) else load_model(model)
    return model.notices(_to_predict(model, table, columns, country, date_order).frame)


def _to_predict(
    model: DemandModel, table: Any, columns: Mapping[str, str] | None, country: str | None, date_order: str | None
) -> Hourly:
    hourly = _table(
        table,
        to_predict=True,
        usual_columns={**model.reading_.get("columns", {}), **(columns or {})},
        country=country or model.reading_.get("country"),
        date_order=date_order,
    )
    if model.has_holidays_ and "holiday" not in hourly.frame.columns:
        raise DockcastError(
            f"{hourly.name} lacks the column holiday, which the model was fitted on. Add it, or give `country=`."
        )
    return replace(hourly, frame=with_holiday(hourly.frame))


def _warn(found: Iterable[Notice]) -> None:
    for notice in dict.fromkeys(found):
        log.warning("%s", notice)


def compare(
    table: Any,
    models: Sequence[str] | None = None,
    *,
    split: str = "time",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    search: bool = False,
    executor: Executor | None = None,
    columns: Mapping[str, str] | None = None,
    country: str | None = None,
    date_order: str | None = None,
) -> pl.DataFrame:
    """Score models on held-out hours, beside the hour-of-week baseline. Days of closure are left out.

    Args:
        table: An hourly file, a Polars or pandas frame, a `City` or a city's folder.
        models: The models' names. By default, all that the table suits.
        split: `time` tests on the last fifth of the days, `kaggle` on day 20 onwards of each month, and `random` on a
            random fifth of the hours.
        seed: The seed of whatever is random.
        settings: Parameters of the model's class, such as `{"split_days": True}`.
        search: Whether to choose the paper's settings by its searches, within the training hours.
        executor: Where to fit the models, side by side.
        columns: For a role such as `time` or `count`, the header that plays it.
        country: An ISO code such as `US` or `GB-ENG`, for a table's holidays and weekend. A city has its own.
        date_order: `dmy` or `mdy`, for dates that could be either way round.

    Returns:
        A row for each model: `model`, `rmsle`, `mae` and `fit_seconds`.
    """
    check_settings(list(models or MODELS), settings or {})
    hourly = _table(table, columns=columns, country=country, date_order=date_order)
    frame, closures = without_closures(hourly.for_training())
    _warn(closures)
    test = held_out(frame["time"], split, seed)
    if not test.any():
        raise DockcastError(f"`split={split}` leaves no hours of {hourly.name} to test on. Use `split=time`.")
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
    """Fit the named models on `training`, and return the table of `compare` for `test`."""
    results = run_all(partial(_score, training, test, seed, settings), names, executor, "Fitting models")
    _warn(notice for _, found in results for notice in found)
    return pl.DataFrame([scores for scores, _ in results])


def _score(
    training: pl.DataFrame, test: pl.DataFrame, seed: int, settings: Mapping[str, Any], name: str
) -> tuple[dict[str, Any], list[Notice]]:
    started = time.perf_counter()
    model = _fitted(name, training, seed, settings)
    seconds = time.perf_counter() - started
    actual, predicted = test["count"].to_numpy(), model.predict(test)
    scores = {
        "model": name,
        "rmsle": round(rmsle(actual, predicted), 6),
        "mae": round(mae(actual, predicted), 6),
        "fit_seconds": round(seconds, 2),
    }
    return scores, model.notices(test)
