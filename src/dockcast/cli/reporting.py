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
    from dockcast.live.server import LiveServer

app = Typer()
Host = Annotated[str, Option(help="The address to listen on. Any but loopback needs a token.")]
Port = Annotated[int, Option(help="With 0, any free one.")]
Token = Annotated[str | None, Option(envvar="DOCKCAST_TOKEN", help="What clients must present.")]
Title = Annotated[str | None, Option(help="By default, the city's folder name.")]


@app.command()
def report(
    city: CityPath,
    output: Annotated[Path, file_option("-o", "--output", help="The page to write.")] = Path("report.html"),
    start: Start = None,
    status: Status = None,
    vans: VanCount = None,
    title: Title = None,
    seed: Seed = 0,
) -> None:
    """Write one page that can be mailed, and opens offline."""
    with open_city(city) as opened:
        result = opened.report(start, status=status, vans=usual_vans(vans), title=title, seed=seed)
    result.save(output)
    show(result)
    print(f"\nWrote {output}.")


@app.command()
def serve(
    city: CityPath,
    gbfs: Annotated[str | None, Option(metavar="URL", help="A gbfs.json or BikePoint, to poll into the city.")] = None,
    vans: Annotated[int, Option(help="Dispatch this many vans.")] = 0,
    van_capacity: int = 20,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    poll_seconds: float = 60,
    token: Token = None,
    rule: Annotated[str | None, Option(metavar="NAME|FILE", help="The contract for outages, as for service.")] = None,
    rules: Annotated[
        Path | None, Option(metavar="FILE", help="Stations' minimums and priorities, as for dispatch.")
    ] = None,
    tiles: Annotated[
        str | None, Option(metavar="URL", help="Streets, with {z}, {x} and {y}. By default, OpenStreetMap.")
    ] = None,
    tiles_credit: Annotated[str | None, Option(help="Whom the map credits for them.")] = None,
    title: Title = None,
    seed: Seed = 0,
) -> None:
    """Poll a feed, and serve live pages for dispatchers and drivers."""
    from dockcast.plan import Vans

    with open_city(city) as opened:
        server = opened.serve(
            gbfs,
            vans=Vans(vans, van_capacity) if vans else None,
            host=host,
            port=port,
            poll_seconds=poll_seconds,
            token=token,
            rule=rule,
            rules=rules,
            tiles=tiles,
            tiles_credit=tiles_credit,
            title=title,
            seed=seed,
        )
    keep_serving(server)


def keep_serving(server: "LiveServer") -> None:
    with server:
        print(f"Serving at {server.url} until Ctrl-C.", flush=True)
        if server.desk.roster.crews.vans:
            print(f"The first driver's page is {server.url}van/1", flush=True)
        server.wait()
