"""A game as one flat program of blocks, which the engine runs. `program` specifies it, and `lowering` makes it."""
