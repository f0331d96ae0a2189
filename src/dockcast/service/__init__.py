"""How well stations served: minutes empty and full, trips turned away, vans' moves, outages and penalties."""

from dockcast.service.now import ServiceNow, service_now
from dockcast.service.report import ServiceReport, service_report
from dockcast.service.rule import Rule, Window, load_rule

__all__ = ["Rule", "ServiceNow", "ServiceReport", "Window", "load_rule", "service_now", "service_report"]
