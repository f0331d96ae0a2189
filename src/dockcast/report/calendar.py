"""A year of days at a glance."""

from datetime import timedelta

import polars as pl

from dockcast.web.style import BLUE, GREEN, GREY, PALE, SILVER, VERMILION, YELLOW, Figure, Trace, chart, dots

WEATHERS = {"sunny": YELLOW, "cloudy": SILVER, "rainy": BLUE, "dry": GREEN, "weather unknown": PALE}
SHAPES = {"weekday": "square", "day-off": "circle"}
WEEKDAYS_UPWARDS = ["Sun", "Sat", "Fri", "Thu", "Wed", "Tue", "Mon"]


def calendar_chart(days: pl.DataFrame) -> Figure:
    """The last year. Colour is a day's `weather`, shape its `day_type`, and a ring marks the `unusual` ones."""
    days = days.filter(pl.col("date") > pl.max("date") - timedelta(364))
    days = days.with_columns(pl.col("weather").cast(pl.String).fill_null("weather unknown"))
    date = pl.col("date").dt
    looked = pl.format(
        "{}: {}, like a {}",
        date.strftime("%a %-d %b %Y"),
        "weather",
        pl.col("day_type").cast(pl.String).str.replace("-", " "),
    )
    days = days.with_columns(week=date.truncate("1w"), weekday=date.strftime("%a"), hover=looked)

    def marks(rows: pl.DataFrame, name: str, **marker: object) -> Trace:
        # A trace needs a point to appear in the legend.
        return dots(
            rows["week"].to_list() or [None],
            rows["weekday"].to_list() or [None],
            rows["hover"],
            name,
            **{"size": 12} | marker,
        )

    traces = [
        marks(days.filter(weather=weather, day_type=day_type), weather.capitalize(), color=colour, symbol=shape)
        | {"showlegend": day_type == "weekday"}
        for weather, colour in WEATHERS.items()
        for day_type, shape in SHAPES.items()
        if weather in days["weather"]
    ]
    traces += [
        marks(days.clear(), "Round: like a day off", color="white", line={"color": GREY, "width": 1}),
        marks(days.filter("unusual"), "Unusual", symbol="circle-open", color=VERMILION, size=17, line={"width": 2}),
    ]
    weekdays = {"type": "category", "categoryorder": "array", "categoryarray": WEEKDAYS_UPWARDS, "showgrid": False}
    figure = chart(
        traces, {"type": "date", "tickformat": "%b<br>%Y", "dtick": "M1"}, weekdays, hovermode="closest", height=240
    )
    figure["layout"]["legend"] |= {"itemclick": False, "itemdoubleclick": False}
    return figure
