"""The two papers' experiments, with the published figures beside ours."""

from dockcast.core.lazy import lazy_names

__all__, __getattr__ = lazy_names(__name__, {"sachdeva": ["demand"], "sato": ["days"], "london": ["london_features"]})
