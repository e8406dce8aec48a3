"""A model in Redis or in memory: its keys, its format, and atomic changes to it."""
