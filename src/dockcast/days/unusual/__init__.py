"""Days that their calendar and weather do not explain, and why.

`record` gathers each day's counts, and `design` what is known to move them. `regression` gives every day an expectation
that did not learn from it. `volume`, `rhythm` and `places` are the three tests, and `search` runs them.
"""
