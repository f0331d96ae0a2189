"""The roles given so far, and the columns that are still free."""

from dataclasses import dataclass, field

from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.read.columns import Named, Roles, given_roles, match_roles, role_names
from dockcast.read.profiles import Profile

SIDES = ("start", "end")


@dataclass
class Casting:
    """One attempt to read a table as some kind.

    Attributes:
        columns: Every column of the table.
        roles: Each role's column. It starts with those that the user named.
        given: The columns that the user named, which are not questioned.
        notices: What was assumed, or is missing.
    """

    columns: list[Profile]
    roles: dict[str, Profile]
    given: list[Profile]
    notices: list[Notice] = field(default_factory=list)

    @classmethod
    def of(cls, columns: list[Profile], given: Roles) -> "Casting":
        roles = {role: columns[position] for role, position in given.items()}
        return cls(columns, roles, list(roles.values()))

    @classmethod
    def by_headers(cls, columns: list[Profile], named: Named, *tables: str) -> "Casting":
        """With the roles that the patterns of some `tables` in `columns.toml` suggest."""
        header = [column.header for column in columns]
        casting = cls.of(columns, given_roles(header, role_names(*tables), named))
        casting.roles |= {role: columns[position] for role, position in match_roles(header, tables, named).items()}
        return casting

    @property
    def free(self) -> list[Profile]:
        """The columns without a role, but for riders' own data, which never gets one."""
        taken = list(self.roles.values())
        return [column for column in self.columns if column not in taken and not column.meaning.says("personal")]

    @property
    def positions(self) -> Roles:
        return {role: column.position for role, column in sorted(self.roles.items(), key=lambda cast: cast[1].position)}

    def has(self, *any_of: str) -> bool:
        return not self.roles.keys().isdisjoint(any_of)

    def is_given(self, *any_of: str) -> bool:
        """Whether the user named the column of one of these roles."""
        return any(self.roles.get(role) in self.given for role in any_of)

    def give(self, role: str, column: Profile | None) -> None:
        if column is not None and role not in self.roles:
            self.roles[role] = column


def contradiction(fault: str) -> DockcastError:
    return DockcastError(
        f"its headers do not fit its values: {fault}. Check the header row, say what columns mean with "
        "`columns=` ROLE=HEADER, or leave one out with `ignore=` HEADER."
    )


def false_header(column: Profile) -> DockcastError:
    return contradiction(f"its column {column} holds values such as {column.examples[0][:40]!r}")


def question(doubt: str, role: str, likely: Profile | None = None) -> DockcastError:
    return DockcastError(
        f"{doubt}. Say what the columns mean, as in `columns={role}={likely.header if likely else 'HEADER'}`, "
        "or leave one out with `ignore=` HEADER."
    )
