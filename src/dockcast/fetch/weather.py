"""Past weather and forecasts from Open-Meteo."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from dockcast.core.errors import DockcastError
from dockcast.fetch.web import Downloads, NotFoundError, TransientError, stated_reason

HOURLY = "temperature_2m,relative_humidity_2m,precipitation,weather_code,cloud_cover,wind_speed_10m"
ARCHIVE_DELAY = timedelta(6)
RECENT = timedelta(90)
FORECAST_DAYS = 16
FORECAST_PAST_DAYS = 14


@dataclass(frozen=True)
class OpenMeteo:
    """The weather at one system's `centre`. What will not change is cached, and the rest goes to `scratch`."""

    web: Downloads
    addresses: Mapping[str, Any]
    system: str
    centre: Sequence[float]
    api_key: str | None
    scratch: Path

    def past(self, first: date, last: date) -> Iterator[Path]:
        """A year at a time, with a day's margin for the time zone. A recent period runs on as far as the archive."""
        newest = date.today() - ARCHIVE_DELAY
        first, last = first - timedelta(1), newest if is_recent(last) else last + timedelta(1)
        for year in range(first.year, last.year + 1) if first <= last else ():
            start, end = max(first, date(year, 1, 1)), min(last, date(year, 12, 31))
            name = f"open-meteo-{start}-{end}.json"
            path = self.scratch / name if end == newest else self.web.path(self.system, name)
            query = self._query(start_date=start.isoformat(), end_date=end.isoformat())
            try:
                yield self.web.file(
                    self._address("archive"), path, lambda file: self._reply(file.read_bytes()), query, reuse=True
                )
            except NotFoundError as error:
                hint = " Open-Meteo's Standard plan does not include past weather." if self.api_key else ""
                raise DockcastError(f"{error}{hint}") from None

    def forecast(self) -> Path:
        """The forecast, with the time that it was fetched: a reply does not say when it was issued."""
        query = self._query(forecast_days=FORECAST_DAYS, past_days=FORECAST_PAST_DAYS)
        reply, now = self.web.document(self._address("forecast"), self._reply, query), datetime.now(UTC)
        path = self.scratch / f"open-meteo-forecast-{now:%Y%m%dT%H%M%S}.json"
        path.write_text(json.dumps(reply | {"issued": now.isoformat(timespec="seconds")}), encoding="utf-8")
        return path

    def _address(self, api: str) -> str:
        return str(self.addresses[f"paid_{api}" if self.api_key else api])

    def _query(self, **period: object) -> dict[str, Any]:
        # In GMT, because a reply applies one offset to winter and summer alike.
        query = {"latitude": self.centre[0], "longitude": self.centre[1], "hourly": HOURLY, "timezone": "GMT"}
        return query | period | ({"apikey": self.api_key} if self.api_key else {})

    def _reply(self, body: bytes) -> dict[str, Any]:
        """Open-Meteo sends status 200 before it has the data, so an error can follow it."""
        try:
            reply = dict(json.loads(body))
            if reply["hourly"]["time"] and len({len(values) for values in reply["hourly"].values()}) == 1:
                return reply
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        reason = stated_reason(body) or "its reply is cut short, or holds no weather"
        raise TransientError(reason.replace(self.api_key, "…") if self.api_key else reason)


def is_recent(day: date) -> bool:
    return day > date.today() - RECENT
