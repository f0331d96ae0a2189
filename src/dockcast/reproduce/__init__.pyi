from .london import london_features as london_features
from .sachdeva import demand as demand
from .sato import days as days
