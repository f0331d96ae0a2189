"""Unusual days, and each day's weather and day type from its trips: Sato et al. (2023), and dockcast's own model."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
