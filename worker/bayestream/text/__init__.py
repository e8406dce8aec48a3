"""Documents to words and features. Nothing here does I/O."""
