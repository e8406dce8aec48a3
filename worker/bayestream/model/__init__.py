"""Words, the two kinds of model and their statistics. Pure: nothing here does I/O."""
