"""Commands that say which stations will be empty or full."""

from typer import Typer

app = Typer()
