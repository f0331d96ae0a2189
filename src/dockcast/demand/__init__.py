"""System-wide hourly demand: the models of Sachdeva and Sarvanan (2017), and dockcast's own."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
