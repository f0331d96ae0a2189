"""Commands that say where docks, bikes and vans pay."""

from typer import Typer

app = Typer()
