"""Classifying each day's weather and day type from its trip graph: Sato et al. (2023), and dockcast's own model."""

from dockcast.core.lazy import lazy_names

__all__, __getattr__ = lazy_names(
    __name__,
    {
        "base": ["Training"],
        "data": ["CLASSES", "Days"],
        "models": ["load_model", "save_model"],
        "network": ["DayNetwork"],
    },
)
