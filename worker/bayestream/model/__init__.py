"""The kinds of model, and how they learn and answer. Nothing here does I/O."""
