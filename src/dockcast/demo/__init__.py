"""Simulated cities that show dockcast at work, offline."""
