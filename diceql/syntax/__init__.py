"""Text to an immutable syntax tree with spans, and the refusals on the way."""
