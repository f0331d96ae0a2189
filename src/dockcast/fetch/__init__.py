"""Downloading operators' trips, stations and live status, and the weather."""

from dockcast.fetch.poll import Poll, Poller
from dockcast.fetch.systems import known_systems

__all__ = ["Poll", "Poller", "known_systems"]
