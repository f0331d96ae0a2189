"""System-wide hourly demand: the models of Sachdeva and Sarvanan (2017), and dockcast's own."""

from typing import TYPE_CHECKING

from dockcast.core.lazy import lazy_names

if TYPE_CHECKING:
    from dockcast.demand.additive import AdditiveSettings as AdditiveSettings
    from dockcast.demand.base import DemandModel as DemandModel
    from dockcast.demand.default import DefaultDemand as DefaultDemand
    from dockcast.demand.features import FeatureSettings as FeatureSettings
    from dockcast.demand.learners import TreeSettings as TreeSettings
    from dockcast.demand.level import LevelPrior as LevelPrior
    from dockcast.demand.models import HourOfWeek as HourOfWeek
    from dockcast.demand.models import load_model as load_model
    from dockcast.demand.models import save_model as save_model
    from dockcast.demand.networks import NetworkSettings as NetworkSettings
    from dockcast.demand.paper import SVM as SVM
    from dockcast.demand.paper import DiscriminatingLinearCombination as DiscriminatingLinearCombination
    from dockcast.demand.paper import ExtraTrees as ExtraTrees
    from dockcast.demand.paper import GradientBoosting as GradientBoosting
    from dockcast.demand.paper import HourSliced as HourSliced
    from dockcast.demand.paper import LinearCombination as LinearCombination
    from dockcast.demand.paper import NeuralNetwork as NeuralNetwork
    from dockcast.demand.paper import PoissonRegression as PoissonRegression
    from dockcast.demand.paper import RandomForest as RandomForest
    from dockcast.demand.priors import HolidayPriors as HolidayPriors
    from dockcast.demand.reading import hourly_table as hourly_table
    from dockcast.demand.search import search_settings as search_settings
    from dockcast.demand.tasks import compare as compare
    from dockcast.demand.tasks import fit as fit
    from dockcast.demand.tasks import notices as notices
    from dockcast.demand.tasks import predict as predict

__all__, __getattr__ = lazy_names(
    __name__,
    {
        "additive": ["AdditiveSettings"],
        "base": ["DemandModel"],
        "default": ["DefaultDemand"],
        "features": ["FeatureSettings"],
        "learners": ["TreeSettings"],
        "level": ["LevelPrior"],
        "models": ["HourOfWeek", "load_model", "save_model"],
        "networks": ["NetworkSettings"],
        "paper": [
            "SVM",
            "NeuralNetwork",
            "PoissonRegression",
            "RandomForest",
            "ExtraTrees",
            "GradientBoosting",
            "LinearCombination",
            "DiscriminatingLinearCombination",
            "HourSliced",
        ],
        "priors": ["HolidayPriors"],
        "reading": ["hourly_table"],
        "search": ["search_settings"],
        "tasks": ["compare", "fit", "notices", "predict"],
    },
)
