"""Choosing which column plays which role, from what headers suggest and what values show.

Headers choose among the columns whose values fit. Where the values contradict a header, or nothing tells two
readings apart, the user is asked.
"""
