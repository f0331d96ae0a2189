"""`dockcast --help`, with the commands under the questions that they answer."""

from typing import Any

from typer.core import TyperGroup

SECTIONS = {
    "Make a city, and look into it": ("demo", "add", "fetch", "info", "export", "remove"),
    "The past: what happened, and how well did we serve?": ("service", "days"),
    "The next hours: which stations will fail, and where should the vans go?": ("availability", "dispatch", "serve"),
    "Tomorrow: how many trips, and which bikes to move tonight?": (
        "forecast",
        "explain",
        "forecaster",
        "demand",
        "plan",
        "report",
    ),
    "Next year: where do docks, bikes and vans pay?": ("docks", "fleet"),
    "Check the answers on past days": ("backtest", "replay"),
}
OTHERS = "Research"
LONGEST_LINE = 120


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        placed = {name for names in SECTIONS.values() for name in names}
        sections = SECTIONS | {OTHERS: tuple(name for name in self.commands if name not in placed)}
        width = max(map(len, self.commands))
        for title, names in sections.items():
            rows = [(name.ljust(width), self.commands[name].get_short_help_str(LONGEST_LINE)) for name in names]
            formatter.write(f"\n{title}\n")
            with formatter.indentation():
                formatter.write_dl(rows)
