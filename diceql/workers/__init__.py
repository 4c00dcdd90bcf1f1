"""Other processes: how they are started, supervised and given work."""
