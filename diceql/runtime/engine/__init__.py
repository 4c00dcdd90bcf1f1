"""Runs a flat program on tables of worlds, and gives its graph of states. `exploring` is the way in. It loads numpy."""
