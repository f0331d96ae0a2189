"""The optional libraries of the graph networks."""

from importlib import import_module

from dockcast.core.errors import DockcastError

HOW_TO_GET = "install dockcast with its `networks` extra, as in pip install 'dockcast[networks]'"


def has_networks(library: str = "torch") -> bool:
    """Whether a library of the `networks` extra can be imported. Finding out takes seconds if it can."""
    try:
        import_module(library)
    except ImportError:
        return False
    return True


def require_networks(purpose: str, library: str = "torch") -> None:
    """Say how to get the `networks` extra, if `purpose` needs a library of it that is missing."""
    if not has_networks(library):
        raise DockcastError(f"{purpose} needs PyTorch, PyTorch Geometric and safetensors: {HOW_TO_GET}.")
