"""A module for each format, with `results_text` and `rolls_text`."""
