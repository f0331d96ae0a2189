"""The parts that the report and the live page share: the look, the map, and the scripts that draw them."""
