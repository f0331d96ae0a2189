"""Commands that measure past service."""

from typer import Typer

app = Typer()
