"""Simulation: the engine with another meaning for a roll, which picks one outcome for each world."""
