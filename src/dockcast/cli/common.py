"""Options that several commands share, and showing results."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dockcast.core.errors import DockcastError
from dockcast.core.options import with_flags

if TYPE_CHECKING:
    from dockcast.api import City
    from dockcast.plan import Vans

WRITTEN = "OUTFILE"  # marks the options that name a file to write
FLAGS: dict[str, str] = {}  # by parameter name; filled in when the command line starts


def flags_of(command: Any) -> dict[str, str]:
    return {option.name: option.opts[-1] for option in command.params if option.opts[-1].startswith("--")}


def _destination(path: str | None) -> str | None:
    if path is not None:
        from dockcast.core.tables import check_destination

        check_destination(path)
    return path


def table_option(*names: str, help: str) -> Any:
    """An option that names a table to write."""
    return Option(*names, metavar=WRITTEN, callback=_destination, help=help)


def file_option(*names: str, help: str) -> Any:
    """An option that names any other file to write."""
    return Option(*names, metavar=WRITTEN, help=help)


CityPath = Annotated[Path, Argument(metavar="CITY", help="The city's folder.")]
Output = Annotated[
    str | None,
    table_option(
        "-o", "--output", help="Write the table: .csv, .parquet, .json, .xlsx, or - for CSV on standard output."
    ),
]
ModelOutput = Annotated[Path, file_option("-o", "--output", help="The model file to write.")]
Seed = Annotated[int, Option(min=0, max=2**28, help="The seed of whatever is random.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run independent work on this Dask scheduler.")]
Columns = Annotated[
    list[str] | None, Option("--column", metavar="ROLE=HEADER", help="Say what a column means. Repeatable.")
]
Country = Annotated[str | None, Option(help="Whose public holidays apply, such as US or GB-ENG.")]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy", help="For dates that could be either way round.")]
Models = Annotated[str | None, Option(metavar="A,B", help="The models to run.")]
Start = Annotated[
    str | None,
    Option("--from", metavar="TIME", help="A date, a time or `now`. By default, the midnight after the data."),
]
Zones = Annotated[int | None, Option(help="By default 32, or fewer for a small system.")]
FirstDay = Annotated[str, Option("--from", metavar="DATE", help="The first day.")]
DayCount = Annotated[int, Option("--days", help="How many days.")]
Status = Annotated[
    Path | None, Option(metavar="FILE", help="Current stock: GBFS station_status, or a table with station and bikes.")
]
VanCount = Annotated[int | None, Option("--vans", help="Route this many vans.")]


def usual_vans(count: int | None) -> "Vans | None":
    from dockcast.plan import Vans

    return None if count is None else Vans(count)


def pairs(items: list[str] | None, option: str) -> dict[str, str]:
    if wrong := [item for item in items or () if "=" not in item]:
        raise DockcastError(f"{option} {wrong[0]} lacks an equals sign. Write it as {option} NAME=VALUE.")
    return {name.strip().lower(): value.strip() for name, _, value in (item.partition("=") for item in items or ())}


def names(text: str | None) -> list[str] | None:
    return [name.strip() for name in text.split(",") if name.strip()] if text else None


def numbers(text: str, option: str, example: str, separator: str = ",", count: int | None = None) -> list[float]:
    try:
        values = [float(part) for part in text.split(separator)]
    except ValueError:
        values = []
    if not values or len(values) != (count or len(values)):
        raise DockcastError(f"Cannot read {option} {text}. Write it like {example}.")
    return values


@contextmanager
def executor_at(address: str | None) -> Iterator[Executor | None]:
    from dockcast.core.parallel import cluster

    with cluster(address) if address else nullcontext() as executor:
        yield executor


@contextmanager
def open_city(path: Path, cluster: str | None = None) -> Iterator["City"]:
    from dockcast.api import City

    with executor_at(cluster) as executor:
        yield City(path, executor)


def show(result: Any, table: Any = None, output: str | None = None) -> None:
    """Print a result and write its table.

    With `-o -` standard output is the table alone, and the result goes to standard error.
    """
    import sys

    from dockcast.core.summary import Summary, as_text
    from dockcast.core.tables import write_table

    if output is not None:
        write_table(result if table is None else table, output)
    if output != "-" or isinstance(result, Summary):
        print(
            with_flags(str(result) if isinstance(result, Summary) else as_text(result), FLAGS),
            file=sys.stderr if output == "-" else sys.stdout,
            flush=True,
        )
