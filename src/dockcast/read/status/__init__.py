"""Station status, from one snapshot to a history of years."""

from dockcast.read.status.columns import recognise
from dockcast.read.status.headers import ROLES, count_known
from dockcast.read.status.rows import Sink, read_status

__all__ = ["ROLES", "Sink", "count_known", "read_status", "recognise"]
