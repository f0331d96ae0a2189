"""Forecasts, service levels and rebalancing for a bike-share system, from its operator's files and feeds.

`City` is the way in. The names in `__init__.pyi` are imported on first use, so no command pays for another's libraries.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
