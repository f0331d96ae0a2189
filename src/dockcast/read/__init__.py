"""Files to tables. Nothing here knows a city's time zone or its other files."""
