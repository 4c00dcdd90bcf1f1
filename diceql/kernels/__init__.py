"""Pure functions on weights, shared by both dialects. Each estimates its size before it allocates."""
