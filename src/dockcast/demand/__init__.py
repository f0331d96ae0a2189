"""System-wide hourly demand: the models of Sachdeva and Sarvanan (2017), and dockcast's own."""

from dockcast.core.lazy import lazy_names

_PAPER = [
    "SVM",
    "NeuralNetwork",
    "PoissonRegression",
    "RandomForest",
    "ExtraTrees",
    "GradientBoosting",
    "LinearCombination",
    "DiscriminatingLinearCombination",
    "HourSliced",
]
__all__, __getattr__ = lazy_names(
    __name__,
    {
        "tasks": ["compare", "fit", "predict"],
        "models": ["HourOfWeek", "load_model", "save_model"],
        "default": ["DefaultDemand"],
        "paper": _PAPER,
        "search": ["search_settings"],
        "table": ["hourly_table"],
    },
)
