"""Commands that make pages."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from dockcast.cli.common import (
    CityPath,
    Seed,
    Start,
    Status,
    VanCount,
    file_option,
    open_city,
    show,
    usual_vans,
)

if TYPE_CHECKING:
    pass

app = Typer()


@app.command()
def report(
    city: CityPath,
    output: Annotated[Path, file_option("-o", "--output", help="The page to write.")] = Path("report.html"),
    start: Start = None,
    status: Status = None,
    vans: VanCount = None,
    title: Annotated[str | None, Option(help="By default, the city's folder name.")] = None,
    seed: Seed = 0,
) -> None:
    """Write one page that can be mailed, and opens offline."""
    with open_city(city) as opened:
        result = opened.report(start, status=status, vans=usual_vans(vans), title=title, seed=seed)
    result.save(output)
    show(result)
    print(f"\nWrote {output}.")
