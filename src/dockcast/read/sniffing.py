"""Telling from its first bytes that a file is probably one of a feed's many snapshots."""

import re

# The key or header of a station's bikes, as feeds and their loggers spell it.
BIKES_KEY = re.compile(
    r"(?i)(bikes?|vehicles|velos)_? ?(avail|dispo)|(avail(able)?(_rent)?|avl|free|nb|dock(ed)?|num)_? ?(bikes|velos)"
    r"|parkingbiketotcnt|available_mechanical|bicis_?dispo|(?<![\w ])(bikes|sbi)(?![\w ])"
)
STATION_LIST = "stations"  # the layout of a feed of stations without their status
_LISTS_STATIONS = re.compile(r'"stations"\s*:\s*\[.*"lat', re.DOTALL)
_SEARCHED_BYTES = 4_096


def feed_layout(start: bytes) -> str:
    """Text that snapshots of one layout share, or none if the file looks like neither status nor a station feed.

    >>> feed_layout(b"station_id,bikes\\n1,4\\n"), feed_layout(b'{"stations": [{"free_bikes": 4}]}')
    ('station_id,bikes', 'free_bikes')
    """
    if start.startswith(b"PAR1"):  # its columns are named at its end
        found = BIKES_KEY.search(start[-_SEARCHED_BYTES:].decode("latin-1"))
        return f"Parquet {found[0]}" if found else ""
    text = start[:_SEARCHED_BYTES].decode("latin-1").lstrip("\xef\xbb\xbf \r\n")
    if not text.startswith(("{", "[", "<")):
        header = text.partition("\n")[0].strip()
        return header if BIKES_KEY.search(header) else ""
    if found := BIKES_KEY.search(text):
        return re.sub("(?i)vehicles", "bikes", found[0])
    return STATION_LIST if _LISTS_STATIONS.search(text) else ""
