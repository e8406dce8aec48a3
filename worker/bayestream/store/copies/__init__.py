"""Whole copies of a model: on this machine, in an export, and beside the live model in Redis."""
