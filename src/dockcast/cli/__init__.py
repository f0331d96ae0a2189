"""The command line: arguments in, tables and progress out. Commands import what they need when they run."""

import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, NoReturn

import typer

from dockcast.cli import (
    availability,
    data,
    days,
    demand,
    fetching,
    forecasting,
    investing,
    papers,
    planning,
    reporting,
    service,
    simulated,
)
from dockcast.cli.common import FLAGS, flags_of
from dockcast.cli.guard import guarded
from dockcast.cli.help import GroupedCommands
from dockcast.core.errors import DockcastError
from dockcast.core.options import with_flags

GRACE_SECONDS = 1.5

app = typer.Typer(
    cls=GroupedCommands,
    help="Forecasts, service levels and rebalancing for a bike-share system, from its operator's files and feeds.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(simulated.app)
app.add_typer(data.app)
app.add_typer(fetching.app)
app.add_typer(service.app)
app.add_typer(availability.app)
app.add_typer(forecasting.app)
app.add_typer(planning.app)
app.add_typer(investing.app)
app.add_typer(reporting.app)
app.add_typer(demand.app, name="demand")
app.add_typer(days.app, name="days")
app.add_typer(papers.app, name="reproduce")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"dockcast {version('dockcast')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    pass


def leaves(command: Any) -> Iterator[Any]:
    """Every command that does something, however deep in groups."""
    if not hasattr(command, "commands"):
        yield command
    for inner in getattr(command, "commands", {}).values():
        yield from leaves(inner)


class _WithFlags(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return with_flags(super().format(record), FLAGS)


def _command_line() -> Any:
    root = typer.main.get_command(app)
    for command in leaves(root):
        command.callback = guarded(command)
        FLAGS.update(flags_of(command) | FLAGS)  # a message may name another command's option
    return root


def main() -> None:
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # spinning threads crawl when another program needs the cores
    progress = logging.StreamHandler()
    progress.setFormatter(_WithFlags())
    logging.getLogger("dockcast").addHandler(progress)
    logging.getLogger("dockcast").setLevel(logging.INFO)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    _watch_for_ctrl_c()
    try:
        _command_line()(prog_name="dockcast")
    except DockcastError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory for this. Try a shorter period, or a larger machine.")
    except OSError as error:
        _fail(f"{error.filename or 'A file'} cannot be used: {error.strerror or error}.")


def _watch_for_ctrl_c() -> None:
    """Python only sees a signal once a library's long call returns, so give the command a moment and then leave."""
    ours, pythons = socket.socketpair()
    pythons.setblocking(False)
    signal.set_wakeup_fd(pythons.detach(), warn_on_full_buffer=False)

    def leave() -> None:
        while ours.recv(1)[0] != signal.SIGINT:
            pass
        time.sleep(GRACE_SECONDS)
        os._exit(130)

    threading.Thread(target=leave, daemon=True).start()


def _fail(message: str) -> NoReturn:
    print(f"dockcast: {with_flags(message, FLAGS)}", file=sys.stderr)
    sys.exit(2)
